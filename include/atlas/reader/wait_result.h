/* The words with which a wait for services or an action ends. */
#ifndef ATLAS_READER_WAIT_RESULT_H
#define ATLAS_READER_WAIT_RESULT_H

#include "atlas/reader/wait.h"

/* How long a runner that is not prompt may take to show a request's effect. */
#define VERDICT_SETTLE_MS 1500

/* The live status as a new reference, or NULL with the not-running error. */
json_t *verdict_status(const struct call *call, struct error *err);

/* Whether the service is running, or has run to a good end. */
bool verdict_is_ready(const json_t *row);

/* Appends "api=running web=failed". */
void verdict_states(json_t *services, struct buf *out);

/* Appends the seconds since the wait began, as "3.2s". */
void verdict_elapsed(const struct wait *wait, struct buf *out);

/*
 * Appends the last lines of a log. If its process failed, its last errors come
 * first, and stand alone if the log ends with one.
 */
void verdict_log(const struct call *call, const char *log, bool failed,
                 struct buf *out);

/* Appends a line with the runner's own problem, if it has one. */
void verdict_problem(const struct call *call, const json_t *status,
                     struct buf *out);

/* Each returns what the tool does. */
bool verdict_ready(const struct wait *wait, json_t *services, struct buf *out);
bool verdict_failed(const struct wait *wait, json_t *status, const char *name,
                    struct error *err);

/* late has the names of the services that are not ready as its keys. */
bool verdict_timeout(const struct wait *wait, json_t *status, json_t *late,
                     struct error *err);

#endif
