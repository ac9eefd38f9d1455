/*
 * A cache of what earlier calls found in the blocks of a log. It is dropped
 * when the log changes other than by growing, or when newer items need the
 * room.
 */
#ifndef ATLAS_LOG_BLOCK_CACHE_H
#define ATLAS_LOG_BLOCK_CACHE_H

#include "atlas/log/log_file.h"

/* items has an item of item_size bytes for each block of the log. */

/* Fills in the items that are cached under key, and leaves the rest. */
void block_cache_get(struct log_file *log, struct span key, void *items,
                     size_t item_size);

/* Caches the items of the blocks that growing cannot change. */
void block_cache_put(struct log_file *log, struct span key, const void *items,
                     size_t item_size);

#endif
