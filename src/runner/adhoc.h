/* Services that a person adds to one run, and that atlas.yaml never gets. */
#ifndef ATLAS_RUNNER_ADHOC_H
#define ATLAS_RUNNER_ADHOC_H

#include "atlas/base/error.h"

struct runner;

/* Adds a stopped service for the command. The runner owns it. */
struct service *adhoc_add(struct runner *runner, const char *command,
                          struct error *err);

#endif
