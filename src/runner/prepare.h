/* What comes before the services: orphans, pre_command, and compose. */
#ifndef ATLAS_RUNNER_PREPARE_H
#define ATLAS_RUNNER_PREPARE_H

#include "runner/process/containers.h"
#include "runner/process/orphans.h"
#include "runner/revision.h"
#include "runner/runtime.h"

enum stage {
	STAGE_ORPHANS,
	STAGE_SETUP,
	STAGE_COMPOSE,
	STAGE_PORTS, /* until prepare_finish() */
	STAGE_DONE,
};

struct prepare {
	struct runtime *runtime;
	struct config_revision *revision;
	bool wants_containers;
	struct config_revision *next; /* to go through it again with; or NULL */
	bool setup_due;
	bool containers_due;
	bool strict; /* a failed pre_command is the end */
	enum stage stage;
	int64_t entered_ms; /* on clock_steady_ms() */
	struct callback timer;
	struct eviction orphans;
	struct job setup;
	struct job compose;
	const char *command;
	bool marks_install;
	int64_t setup_started_at;
	struct containers containers;
	char *setup_failure; /* or NULL */
	char *infra_failure; /* or NULL; for the caller to take */
};

void prepare_init(struct prepare *prepare, struct runtime *runtime);
void prepare_free(struct prepare *prepare);

void prepare_begin(struct prepare *prepare, struct config_revision *revision,
                   bool containers, bool strict);

/* Runs pre_command or brings up the containers again, once it is free to. */
void prepare_again(struct prepare *prepare, struct config_revision *revision,
                   bool setup, bool containers);

void prepare_advance(struct prepare *prepare);
void prepare_finish(struct prepare *prepare);
void prepare_cancel(struct prepare *prepare);

/* "setup", "infra" and so on; NULL once services are queued. */
const char *prepare_label(const struct prepare *prepare);

#endif
