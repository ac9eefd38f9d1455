/* Reading logs forwards, a reply at a time. */
#ifndef ATLAS_READER_LOG_PAGE_H
#define ATLAS_READER_LOG_PAGE_H

#include "log/query/log_set.h"

/*
 * Appends the oldest lines in the set's ranges that pass the call's level and
 * query, each with a newline, and moves the ranges' starts past them. It stops
 * before max_bytes, but not before one line.
 */
bool log_page_read(struct log_set *set, struct call *call, size_t max_bytes,
                   struct buf *out, struct error *err);

#endif
