/*
 * The runner: one thread, one event loop, and nothing that blocks it.
 *
 * An event changes only its own module's state, and calls runner_changed().
 * Then every module's *_advance() does whatever has become possible, and the
 * status file is written.
 */
#ifndef ATLAS_RUNNER_RUNNER_H
#define ATLAS_RUNNER_RUNNER_H

#include "atlas/config/dotenv.h"
#include "runner/action.h"
#include "runner/config_watch.h"
#include "runner/prepare.h"
#include "runner/schedule.h"
#include "runner/server/events.h"
#include "runner/service.h"
#include "runner/tunnel.h"

struct runner {
	const struct runner_options *options;
	const struct project *project;
	const struct config *config;
	struct dotenv dotenv;
	struct sources sources;
	struct secrets *secrets;
	int64_t started_at;
	char *session;

	struct event_base *loop;
	struct callback signals[4];
	struct callback settle;
	struct callback tick;
	uint64_t ticks;
	uint64_t changes;
	uint64_t reported; /* how many of them the status file has */
	bool heartbeat_due;
	bool stopping;
	int exit_status;

	struct logdir dir;
	int status_fd;
	uint64_t pids_hash;
	struct logfile audit;
	struct jobs jobs;
	struct feed feed;
	struct prepare prepare;
	struct service **services; /* the enabled ones, dependencies first */
	size_t service_count;
	struct service **by_index; /* as in config; NULL if not enabled */
	size_t booting;            /* how many are in PHASE_BOOTING */
	struct action *actions;    /* as in config */
	struct tunnel *tunnel;     /* this and the next two may be NULL */
	struct watcher *watcher;
	struct server *server;
};

/* Has runner_settle() called before the loop next waits. */
void runner_changed(struct runner *runner);
void runner_settle(struct runner *runner);

/* The same when the status file need not change. It takes the runner. */
callback_fn runner_wake;

void runner_shutdown(struct runner *runner, int exit_status);

/* Makes a stopped service, which the runner owns. */
struct service *runner_add_service(struct runner *runner,
                                   const struct service_config *config);

/* NULL if there is no such service, or if it is not enabled. */
struct service *runner_service(const struct runner *runner, const char *name,
                               struct error *err);

#endif
