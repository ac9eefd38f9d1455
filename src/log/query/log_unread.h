/* Between a cursor and the ranges of a set of logs that lie after it. */
#ifndef ATLAS_LOG_QUERY_LOG_UNREAD_H
#define ATLAS_LOG_QUERY_LOG_UNREAD_H

#include "log/query/log_set.h"

/* Chooses the segments that may be unread. arg is the cursor. */
log_chooser log_unread_choose;

/* Ends each log at its last finished line: the rest is yet to be written. */
void log_unread_trim(struct log_set *set);

/*
 * Starts each range of a trimmed set at the cursor. Appends a line to notes for
 * each log that has lost lines.
 */
void log_unread_seek(struct log_set *set, const struct cursor *cursor,
                     struct buf *notes);

/* Replaces the cursor's marks with where the ranges start. */
void log_unread_mark(const struct log_set *set, struct cursor *cursor);

/* Makes a cursor for all logs one for a single stem. */
void log_unread_narrow(struct cursor *cursor, const char *stem);

bool log_unread_any(const struct log_set *set);

#endif
