/* Starting the runner in the background. */
#ifndef ATLAS_CLI_DETACH_H
#define ATLAS_CLI_DETACH_H

#include "atlas/project/project.h"
#include "atlas/runner/runner_entry.h"

#include <sys/types.h>

/* How "atlas dev --runner" exits if another runner got the lock first. */
#define DETACH_LOCKED 75

struct detached {
	pid_t pid;
	bool started; /* false if it was running already */
};

/* Returns once a runner serves the project, and has written its status. */
bool detach_runner(const struct project *project,
                   const struct selection *selection, struct detached *runner,
                   struct error *err);

#endif
