/* The tools that read logs. Their replies are masked unless call->unmasked. */
#ifndef ATLAS_READER_LOG_CALLS_H
#define ATLAS_READER_LOG_CALLS_H

#include "atlas/log/query.h"
#include "atlas/tools/call.h"

/* What tools and commands show unless they are asked for another number. */
#define LOGS_DEFAULT_LINES 100
#define LOGS_FOLLOW_LINES 20

call_fn tool_logs;
call_fn tool_logs_search;
call_fn tool_logs_follow;
call_fn tool_errors;

/* log_follow_read(), which waits up to that long for something to report. */
bool logs_await(struct call *call, const struct log_query *query,
                struct log_follower *follower, int64_t timeout_s,
                struct log_records *records, struct error *err);

/*
 * Appends the last lines of a log. If its process failed, its last errors come
 * first, and stand alone if the log ends with one.
 */
void logs_write_ending(const struct call *call, const char *service,
                       bool failed, struct buf *out);

#endif
