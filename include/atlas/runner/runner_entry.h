/* What the commands call to run a stack, and to clean up after a runner. */
#ifndef ATLAS_RUNNER_RUNNER_ENTRY_H
#define ATLAS_RUNNER_RUNNER_ENTRY_H

#include "atlas/config/model.h"
#include "atlas/project/project.h"

#include <sys/types.h>

#define LOGDIR_HELD                                               \
	PROGRAM " dev is already running (pid %d); use '" PROGRAM \
		" dev --status'"

struct selection {
	struct text_list services;
	struct text_list profiles;
	bool no_deps;
};

enum runner_mode {
	MODE_DETACHED, /* moves its output to runner.log once it serves */
	MODE_HEADLESS,
	MODE_CI,
};

struct runner_options {
	enum runner_mode mode;
	struct selection selection;
	int64_t ci_timeout_s;
	int64_t ci_min_wait_s;
};

/* Runs the project until it is told to stop. Returns the exit status. */
int runner_run(const struct project *project,
               const struct runner_options *options, struct error *err);

/*
 * The pid of the runner that holds the lock, or 0. If a runner may be about to
 * make a deleted .logs again, this waits for it.
 */
pid_t logdir_holder(const struct project *project);

/* Stops what a killed runner has left, and removes its socket. */
void runner_sweep(const struct project *project);

#endif
