/* Makes the index of a log, from what is already on disk. */
#ifndef ATLAS_LOG_INDEXER_H
#define ATLAS_LOG_INDEXER_H

#include "atlas/log/log_file.h"

/* A shorter log is read as quickly as an index is opened, and gets none. */
#define INDEX_MIN_BYTES (4 * LOG_BLOCK)

/*
 * Brings an index nearer to its log, for a few milliseconds at most. One that
 * does not fit is begun anew. closed says that the log will not grow. Returns
 * whether another call has more to do. Both descriptors must allow reading.
 */
bool indexer_step(int log_fd, int index_fd, bool closed);

#endif
