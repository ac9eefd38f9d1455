/*
 * The block summaries that earlier calls made of logs that have no index. They
 * are dropped when a log changes other than by growing, or for lack of room.
 */
#ifndef ATLAS_LOG_BLOCK_CACHE_H
#define ATLAS_LOG_BLOCK_CACHE_H

#include "log/store/block_index.h"

/* Fills in those of the log's blocks that are cached, and leaves the rest. */
void block_cache_get(struct log_file *log, struct block *blocks);

/* Caches the blocks that growing cannot change. */
void block_cache_put(struct log_file *log, const struct block *blocks);

#endif
