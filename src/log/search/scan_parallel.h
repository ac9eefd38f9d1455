/* A pass over many blocks of logs at once, on several processors. */
#ifndef ATLAS_LOG_SCAN_PARALLEL_H
#define ATLAS_LOG_SCAN_PARALLEL_H

#include "atlas/log/filter.h"

/* What a filter makes of a block; kept in one byte. */
enum {
	BLOCK_UNJUDGED,
	BLOCK_CLEAR,
	BLOCK_LIKELY, /* plus the number of its first parts that are clear */
};

#define BLOCK_PART (LOG_BLOCK / 128)

struct block_range {
	struct log_file *log;
	size_t first, end; /* blocks */
	uint8_t *verdicts; /* of all the log's blocks; NULL without a filter */
};

/*
 * Gives each of those blocks a summary in its log's index, and a verdict, if it
 * lacks them. Only a filter can make it fail.
 */
bool scan_parallel(const struct block_range *jobs, size_t count,
                   const struct filter *filter, struct error *err);

#endif
