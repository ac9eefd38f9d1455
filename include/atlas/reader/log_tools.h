/* The tools that read logs. Their replies are masked unless call->unmasked. */
#ifndef ATLAS_READER_LOG_TOOLS_H
#define ATLAS_READER_LOG_TOOLS_H

#include "atlas/tools/call.h"

/* service, lines, since_minutes, level, max_bytes */
call_fn tool_logs;

/* query, service, limit, include_previous, context, max_bytes */
call_fn tool_logs_search;

/*
 * service, cursor, until, timeout_s, max_bytes; level and query to filter what
 * is shown; lines for how many to show without a cursor
 */
call_fn tool_logs_follow;

/* service, since_minutes, limit, max_bytes */
call_fn tool_errors;

/* Adds the stem of every current log to a JSON array, sorted. */
void log_tools_stems(const struct project *project, json_t *stems);

#endif
