/*
 * A stretch of a log in memory, without the copy that reading makes. That copy
 * alone takes as long as ripgrep's whole search.
 *
 * The bytes change if the log does, so only code that is safe on such memory
 * may see them. If the log is cut they become zeros, and it counts as changed.
 */
#ifndef ATLAS_LOG_LOG_MAP_H
#define ATLAS_LOG_LOG_MAP_H

#include "atlas/log/log_file.h"

/* Lets an empty view show the range, if it can. One for each thread at a time.
 */
void log_map(struct log_file *log, struct log_view *view, size_t from,
             size_t to);

/* Empties the view again. */
void log_unmap(struct log_view *view);

#endif
