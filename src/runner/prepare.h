/* What comes before the services: orphans, pre_command, and compose. */
#ifndef ATLAS_RUNNER_PREPARE_H
#define ATLAS_RUNNER_PREPARE_H

#include "runner/process/job.h"
#include "runner/process/orphans.h"

struct runner;

enum stage {
	STAGE_ORPHANS,
	STAGE_SETUP,
	STAGE_DOCKER,
	STAGE_COMPOSE,
	STAGE_PORTS,
	STAGE_DONE,
};

struct prepare {
	enum stage stage;
	int64_t entered_ms; /* on clock_steady_ms() */
	struct callback timer;
	struct eviction orphans;
	struct logfile log;
	struct job setup;
	struct job docker; /* "docker info", whose output is not logged */
	struct job compose;
	const char *command;
	bool marks_install;
	int64_t setup_started_at;
	int compose_attempts;
	char *setup_failure; /* or NULL */
};

void prepare_init(struct runner *runner);
void prepare_free(struct prepare *prepare);

void prepare_begin(struct runner *runner);
void prepare_advance(struct runner *runner);
void prepare_cancel(struct runner *runner);

/* "setup", "infra" and so on; NULL once services are queued. */
const char *prepare_label(const struct prepare *prepare);

#endif
