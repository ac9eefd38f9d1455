#ifndef ATLAS_CLI_CMD_SANDBOX_H
#define ATLAS_CLI_CMD_SANDBOX_H

#include "atlas/project/project.h"

/* If wider rights wait for approval, asks for it, or says so. */
void allow_offer(const struct project *project);

#endif
