/* One service: carries out what its lifecycle decides, and feeds it events. */
#ifndef ATLAS_RUNNER_SERVICE_H
#define ATLAS_RUNNER_SERVICE_H

#include "runner/edits/tracker.h"
#include "runner/health/prober.h"
#include "runner/health/usage.h"
#include "runner/lifecycle.h"
#include "runner/process/log_files.h"
#include "runner/process/orphans.h"
#include "runner/process/stopper.h"
#include "runner/revision.h"
#include "runner/watch.h"

struct service {
	char *name; /* first, as the key of the runner's index */
	struct runtime *runtime;
	struct config_revision *revision;
	const struct service_config *config; /* in revision, or in adhoc */
	struct config
		*adhoc; /* or NULL; for one that atlas.yaml does not have */
	struct lifecycle life;
	int64_t started_at; /* the last spawn, in unix seconds; or 0 */
	bool removed; /* from the configuration: it goes once it has stopped */
	bool lock_cleared;
	struct callback timer;
	struct eviction eviction;
	struct job job;
	struct log_files *log_files; /* or NULL */
	struct stopper stopper;
	struct prober prober;
	struct tracker tracker;
	struct usage usage;
	struct watch *watch; /* or NULL */
};

/* A stopped service. Give it its definition next. */
struct service *service_new(struct runtime *runtime, const char *name);
void service_free(struct service *service);

/* While it is probed, only live keys may change. It holds the revision. */
void service_define(struct service *service, struct config_revision *revision,
                    const struct service_config *config,
                    struct watcher *watcher);

void service_handle(struct service *service, struct life_event event);

/* The same for an event that has nothing but its kind. */
void service_send(struct service *service, enum life_event_kind kind);

/* Goes on with stopping its last copy, if that has begun. */
void service_advance_stop(struct service *service);

/* Spawns a new copy, if one is due and the last one is out of the way. */
void service_advance(struct service *service);

/* Whether no process is left that it has started. */
bool service_is_gone(const struct service *service);

/* Call every USAGE_INTERVAL_S. It also enforces the memory limits. */
void service_sample(struct service *service);

#endif
