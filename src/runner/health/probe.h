/*
 * The state machine that decides when to check a service, and what the results
 * mean. It does no I/O and reads no clock; prober.c carries out its decisions.
 *
 * A round runs the live check (health or port) and, if that passes, the "ready"
 * check. With ready_log, the matching line takes the place of the first.
 *
 * A service with no check is judged by any listener that it is known to have.
 *
 * Each round leaves a line in many services' logs, so those of a ready service
 * are rare. Its listener is looked at each second instead, and any change to
 * that brings the next round forward.
 */
#ifndef ATLAS_RUNNER_PROBE_H
#define ATLAS_RUNNER_PROBE_H

#include "atlas/config/model.h"

/* A service with no check at all is ready once it has lived this long. */
#define UNPROBED_READY_MS 2000

enum check_result {
	CHECK_PASSED,
	CHECK_REFUSED, /* nothing listens */
	CHECK_FAILED,
	CHECK_UNKNOWN, /* the runner itself could not try */
};

/* Times are on clock_steady_ms(). Set the first five, and zero the rest. */
struct probe {
	const struct service_config *config;
	bool costly;      /* a check takes a process */
	bool watchable;   /* it has a listener to look at */
	bool learns;      /* it has no check, but may turn out to listen */
	bool by_listener; /* it is judged by whether it does */
	bool active;      /* from PROBE_BEGIN to PROBE_END */
	bool awaited;     /* it is starting, so rounds come quickly */
	bool live_busy;
	bool ready_busy;
	bool log_matched;
	bool launched;      /* the command has exited 0 */
	bool exit_in_doubt; /* that came after readiness: an end, or a daemon?
	                     */
	bool was_ready;     /* since the spawn */
	bool ready_passed;  /* the standing verdict of the "ready" check */
	bool lost;
	int64_t due_ms;   /* when to send PROBE_DUE; 0 for never */
	int64_t round_ms; /* the next round, unless something changes */
	int64_t begun_ms;
	int64_t answered_ms; /* when a check first cost the service work */
	int64_t hurry_until_ms;
	uint32_t misses; /* in a row */
	uint32_t ready_misses;
	char *error; /* of the last miss */
};

enum probe_event_kind {
	PROBE_BEGIN,
	PROBE_END,
	PROBE_HURRY,     /* somebody may be waiting for the verdict */
	PROBE_SLOW_DOWN, /* it has failed to start, but may yet recover */
	PROBE_LAUNCHED,
	PROBE_LOG_MATCHED,
	PROBE_DUE,
	PROBE_RECHECK, /* a round now, if it is past starting */
	PROBE_AFRESH,  /* a new round now, in place of any that is under way */
	PROBE_LIVE_RESULT,
	PROBE_READY_RESULT,
	PROBE_PORT_CONFLICT, /* another process has its port */
};

struct probe_event {
	enum probe_event_kind kind;
	enum check_result result;
	const char *why;      /* a check missed */
	int64_t min_pause_ms; /* between rounds, to share out the runner */
};

enum probe_verdict {
	PROBE_UNDECIDED,
	PROBE_READY,
	PROBE_UNREADY, /* it answers, but its "ready" check fails */
	PROBE_LOST,
	PROBE_NO_DAEMON,
};

/* A check that is no longer busy is to be cancelled. */
struct probe_decisions {
	bool run_live;
	bool run_ready;
	enum probe_verdict verdict;
};

struct probe_decisions probe_step(struct probe *probe, struct probe_event event,
                                  int64_t now_ms);

/* Whether ready_log stands in for the live check. */
bool probe_goes_by_log(const struct probe *probe);

#endif
