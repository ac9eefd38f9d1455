/* Waits for services and actions, and the words with which they end. */
#ifndef ATLAS_READER_WAIT_RESULT_H
#define ATLAS_READER_WAIT_RESULT_H

#include "atlas/reader/wait.h"
#include "atlas/status/status.h"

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
