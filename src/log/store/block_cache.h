/*
 * What earlier calls learnt about the blocks of a log. It is forgotten when the
 * log changes other than by growing, or when newer facts need the room.
 */
#ifndef ATLAS_LOG_BLOCK_CACHE_H
#define ATLAS_LOG_BLOCK_CACHE_H

#include "atlas/log/log_file.h"

/* facts has an item of item_size bytes for each block of the log. */

/* Fills in the items that are remembered under key, and leaves the rest. */
void memo_recall(struct log_file *log, struct span key, void *facts,
                 size_t item_size);

/* Remembers the items of the blocks that growing cannot change. */
void memo_keep(struct log_file *log, struct span key, const void *facts,
               size_t item_size);

#endif
