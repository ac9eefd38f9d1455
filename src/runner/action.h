/* The runs of one action, which is known by its label. */
#ifndef ATLAS_RUNNER_ACTION_H
#define ATLAS_RUNNER_ACTION_H

#include "runner/revision.h"
#include "runner/runtime.h"

enum action_state {
	ACTION_UNUSED,  /* the runner itself has not run it */
	ACTION_WAITING, /* for services to stop, or for the tunnel */
	ACTION_RUNNING,
	ACTION_STOPPING, /* note says why */
	ACTION_OK,
	ACTION_FAILED,
};

struct action {
	struct runtime *runtime;
	struct config_revision *revision;
	const struct action_config *config; /* of the last run, in revision */
	char *name;                         /* "action:LABEL" */
	const char *label;
	enum action_state state;
	int exit_code; /* or -1 */
	int64_t started_at;
	int64_t finished_at;
	char *note;
	json_t *args;    /* an array of strings, or NULL */
	size_t sessions; /* runs on people's own terminals */
	struct callback tunnel_deadline;
	struct callback timeout;
	struct job job;
};

struct action *action_new(struct runtime *runtime, const char *label);
void action_free(struct action *action);

/* Whether the runner runs it, or is about to. */
bool action_busy(const struct action *action);

/* The same, or a session does: it has need of its pauses and its tunnel. */
bool action_in_use(const struct action *action);

/* Queues a run. It holds a reference to the revision. */
bool action_begin(struct action *action, struct config_revision *revision,
                  const struct action_config *config, json_t *args,
                  struct error *err);

/* Starts the queued run, unless what the last one left is still stopping. */
void action_launch(struct action *action);

/* Its services stay paused until it has gone. False if nothing of it runs. */
bool action_stop(struct action *action, const char *why);

void action_cancel(struct action *action);

/* Bracket a run that atlas run carries out on its own terminal. */
void action_open_session(struct action *action,
                         struct config_revision *revision,
                         const struct action_config *config);
void action_close_session(struct action *action);

#endif
