/*
 * Shows the sandbox at work. Each process of atlas mcp is started under its
 * real policy in a scratch project, and tries what it may not do there.
 */
#ifndef ATLAS_CLI_TRIAL_H
#define ATLAS_CLI_TRIAL_H

#include "base/error.h"

/* Prints what the kernel answered. False if anything got through. */
bool trial_run(struct error *err);

#endif
