/* The life of one service. */
#ifndef ATLAS_RUNNER_SERVICE_H
#define ATLAS_RUNNER_SERVICE_H

#include "atlas/config/model.h"
#include "atlas/status/service_status.h"
#include "runner/health/probe.h"
#include "runner/health/usage.h"
#include "runner/process/orphans.h"

struct action;

struct service {
	struct runner *runner;
	const struct service_config *config;
	struct config *adhoc; /* holds config, if atlas.yaml does not */
	enum phase phase;
	int64_t entered_ms; /* on clock_steady_ms(), as the next */
	int64_t due_ms;     /* the end of PHASE_BACKOFF */
	int64_t started_at; /* the last spawn, in unix seconds; or 0 */
	char *note;
	bool deselected;
	bool lock_cleared;
	bool resuming; /* after an action, and not ready yet */
	bool overdue;  /* past start_timeout */
	int exit_code; /* or -1 */
	uint32_t restarts;
	uint32_t spawns;
	struct buf row;     /* in the status file, but for its uptime */
	uint64_t row_as_of; /* runner->changes when that was made, or 0 */
	struct callback timer;
	struct eviction eviction;
	struct logfile log;
	struct job job;
	struct probe probe;
	struct usage usage;
};

struct service *service_new(struct runner *runner,
                            const struct service_config *config);
void service_free(struct service *service);

const char *service_state(const struct service *service);

/* Whether it has no process, and only its port is watched. */
bool service_is_infra(const struct service *service);

/* Whether it runs, or is on its way to. */
bool service_is_active(const struct service *service);

/* Whether its present copy is wanted, and so probed. */
bool service_is_probed(const struct service *service);

bool service_has_failed(const struct service *service);

/* Moves to a phase, and tells everybody. A NULL format is no note. */
void service_enter(struct service *service, enum phase phase,
                   const char *format, ...) PRINTF_LIKE(3);

/* Stops the present copy, if any, and then spawns a new one. */
void service_launch(struct service *service);

/* What a person or an agent can ask for. */
void service_start(struct service *service);
void service_restart(struct service *service);
void service_stop(struct service *service);

/* Until the action has ended. */
void service_suspend(struct service *service, const struct action *action);

void service_shut_down(struct service *service);

/* Does whatever has become possible. */
void service_advance(struct service *service);
void service_tick(struct service *service);

/* The probe's verdicts. */
void service_ready(struct service *service);
void service_unready(struct service *service);
void service_lost(struct service *service);
void service_ended(struct service *service, int wait_status);

#endif
