/* atlas reload: brings the running stack in line with the files. */
#ifndef ATLAS_RUNNER_RECONFIGURE_H
#define ATLAS_RUNNER_RECONFIGURE_H

#include "runner/runner.h"

/*
 * Applies the difference, unless dry_run is set, and returns it as
 * atlas-protocol(7) describes. An agent's reload leaves what it may not change
 * to a person.
 */
json_t *reconfigure(struct runner *runner, bool agent, bool dry_run,
                    struct error *err);

/* A sentence on how the running stack differs from the files, or NULL. */
const char *reconfigure_problem(struct runner *runner);

#endif
