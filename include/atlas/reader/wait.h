/*
 * The loop of a call that waits for something in .logs:
 *
 *	struct wait wait = wait_begin(call, CHANGE_LOGS, timeout_s);
 *	do {
 *		if (found())
 *			return true;
 *	} while (wait_next(&wait, "waiting for a line"));
 */
#ifndef ATLAS_READER_WAIT_H
#define ATLAS_READER_WAIT_H

#include "atlas/status/status.h"
#include "atlas/tools/call.h"

enum change {
	CHANGE_STATUS,
	CHANGE_LOGS,
};

struct wait {
	struct call *call;
	enum change change;
	uint64_t seen;
	int64_t started_ms; /* on clock_steady_ms(), as the others */
	int64_t deadline_ms;
	int64_t reported_ms;
};

/* The call's project must last as long as the process. */
struct wait wait_begin(struct call *call, enum change change,
                       int64_t timeout_s);

/* Does what status_require() does. */
bool wait_look(const struct wait *wait, struct stack_status *status,
               struct error *err);

/*
 * Sleeps until something has changed since the last look, for half a second at
 * most, and reports message, unless NULL, as progress. False if the time was
 * already up, or if the call is cancelled.
 */
bool wait_next(struct wait *wait, const char *message);

/* How long a runner that is not prompt may take to show a request's effect. */
#define WAIT_SETTLE_MS 1500

/* Waits for the outcome of a start or restart, asked for in the second since.
 */
bool wait_for_service(struct wait *wait, const char *name, bool restart,
                      int64_t since, struct buf *out, struct error *err);

/* name may also be "action:LABEL". */
bool wait_for_stop(struct wait *wait, const char *name, struct error *err);

/* Appends a line if the service's last stop came to SIGKILL. */
void wait_add_kill(const struct service_status *service, struct buf *out);

/* Appends the seconds since the wait began, as "3.2s". */
void wait_add_elapsed(const struct wait *wait, struct buf *out);

/* Appends a line with the runner's own problem, if it has one. */
void wait_add_problem(const struct call *call,
                      const struct stack_status *status, struct buf *out);

/* Whether a wait for only, or with NULL for the whole stack, covers it. */
bool wait_covers(const char *only, const struct service_status *service);

/* Each returns what the tool does. */
bool wait_ready(const struct wait *wait, const struct stack_status *status,
                struct buf *out);
bool wait_failed(const struct wait *wait, const struct stack_status *status,
                 const struct service_status *service, struct error *err);
bool wait_timed_out(const struct wait *wait, const struct stack_status *status,
                    const char *only, struct error *err);

#endif
