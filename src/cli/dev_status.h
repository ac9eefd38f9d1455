/* The table that atlas dev --status prints. */
#ifndef ATLAS_CLI_DEV_STATUS_H
#define ATLAS_CLI_DEV_STATUS_H

#include "atlas/project/project.h"

/* Returns the exit status. */
int dev_status_print(const struct project *project);

#endif
