/* Reading logs forwards, a reply at a time. */
#ifndef ATLAS_LOG_QUERY_LOG_PAGE_H
#define ATLAS_LOG_QUERY_LOG_PAGE_H

#include "log/query/log_set.h"

/*
 * Adds the oldest lines in the set's ranges that pass the query, and moves the
 * ranges' starts past them. It stops before the query's max_bytes, but not
 * before one line.
 */
bool log_page_read(struct log_set *set, const struct log_query *query,
                   struct log_records *records, struct error *err);

#endif
