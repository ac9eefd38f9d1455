/*
 * The stack that the runner keeps: its services and actions, by name.
 *
 * An event changes only its own module's state, and calls runtime_changed().
 * Then runner_settle() has every part do whatever has become possible.
 */
#ifndef ATLAS_RUNNER_RUNNER_H
#define ATLAS_RUNNER_RUNNER_H

#include "atlas/base/error.h"
#include "runner/action.h"
#include "runner/definitions.h"
#include "runner/edits/edits.h"
#include "runner/prepare.h"
#include "runner/service.h"
#include "runner/tunnel.h"

struct runner {
	const struct runner_options *options;
	struct runtime runtime;
	struct definitions definitions;
	struct config_revision *revision; /* the present one of those */
	const struct config *config;      /* that of revision */
	struct config_revision *applied;  /* by the last reload */
	bool compared;                    /* difference is up to date */
	char *difference;                 /* see reconfigure_problem() */
	int64_t started_at;
	bool stopping;
	int64_t stopping_ms; /* since when, on clock_steady_ms() */
	int exit_status;

	struct prepare prepare;
	struct service **services; /* the enabled ones, dependencies first */
	size_t service_count;
	bool unsorted;           /* until it next settles */
	void *services_by_name;  /* a tsearch(3) tree */
	struct action **actions; /* those that have been run */
	size_t action_count;
	struct tunnel *tunnel; /* or NULL */
	bool tunnel_outdated;
	struct watcher *watcher;

	/* What the layer above keeps here. runner.c does not touch it. */
	struct edits edits;
	struct feed *feed;
	struct socket_server *server; /* or NULL */
	struct output audit;
	int status_fd;
	struct buf status_text; /* as that file has it */
	uint64_t pids_hash;
};

/* The caller has set options, runtime and definitions. */
void runner_init(struct runner *runner);
void runner_free(struct runner *runner);

/* Begins what comes before the services. */
void runner_begin(struct runner *runner);

/* Advances until nothing changes any more, and then gives NOTICE_SETTLED. */
void runner_settle(struct runner *runner);

/* Call each second. */
void runner_tick(struct runner *runner);

void runner_shutdown(struct runner *runner, int exit_status);

/* Whether a shutdown is complete. */
bool runner_has_ended(const struct runner *runner);

/* Each returns NULL if there is no such service, or if it is not enabled. */
struct service *runner_find(const struct runner *runner, const char *name);
struct service *runner_service(const struct runner *runner, const char *name,
                               struct error *err);

/* Makes a stopped service of the present revision, which the runner owns. */
struct service *runner_add_service(struct runner *runner,
                                   const struct service_config *config);

/* Stops it, and frees it once it has gone. */
void runner_remove_service(struct runner *runner, struct service *service);

/* Reads the files again if they have changed. That touches nothing that runs.
 */
void runner_refresh(struct runner *runner);

/* Call when the definitions have a new present revision. */
void runner_adopt_definitions(struct runner *runner);

/* Gives one that is about to start its present definition, if it may have it.
 */
void runner_update_service(struct runner *runner, struct service *service);

/* Applies the keys at the top, and does again what those named govern. */
void runner_apply(struct runner *runner, bool setup, bool infra, bool tunnel);

/* The action of that label, which is made when it is first asked for. */
struct action *runner_action(struct runner *runner, const char *label);

/* Suspends the services that an action in use pauses. True once all are gone.
 */
bool runner_pause_services(struct runner *runner, const struct action *action);

/* Adds a stopped service for a command, which atlas.yaml never gets. */
struct service *runner_add_adhoc(struct runner *runner, const char *command,
                                 struct error *err);

#endif
