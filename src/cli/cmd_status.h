#ifndef ATLAS_CLI_CMD_STATUS_H
#define ATLAS_CLI_CMD_STATUS_H

#include "atlas/project/project.h"

/* atlas dev --status. Returns the exit status. */
int dev_status_print(const struct project *project);

#endif
