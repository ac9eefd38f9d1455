/* Runs of the project's actions. */
#ifndef ATLAS_RUNNER_ACTION_H
#define ATLAS_RUNNER_ACTION_H

#include "atlas/config/model.h"
#include "runner/process/job.h"

struct runner;
struct service;

enum action_state {
	ACTION_UNUSED,
	ACTION_WAITING, /* for services to stop, or for the tunnel */
	ACTION_RUNNING,
	ACTION_OK,
	ACTION_FAILED,
};

struct action {
	struct runner *runner;
	const struct action_config *config;
	char *name; /* "action:LABEL" */
	enum action_state state;
	int exit_code; /* or -1 */
	int64_t started_at;
	int64_t finished_at;
	char *note;
	struct callback tunnel_deadline;
	struct logfile log;
	struct job job;
};

void action_init(struct action *action, struct runner *runner,
                 const struct action_config *config);
void action_free(struct action *action);

bool action_busy(const struct action *action);
bool action_begin(struct action *action, struct error *err);
void action_advance(struct action *action);
void action_cancel(struct action *action);

/* A busy action that pauses the service, or NULL. */
const struct action *action_pausing(const struct service *service);

/* Its entry in the status file, as a new reference. */
json_t *action_describe(const struct action *action);

#endif
