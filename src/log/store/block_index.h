/*
 * A summary of each block of a log, made when first needed and remembered. It
 * gives line numbers and dates without reading the blocks again.
 */
#ifndef ATLAS_LOG_BLOCK_INDEX_H
#define ATLAS_LOG_BLOCK_INDEX_H

#include "atlas/log/log_file.h"

#define BLOCK_UNSTAMPED (-1)

struct block {
	uint32_t newlines;
	int32_t first, last; /* its first and last lines' stamps, if steady */
	bool known;
	bool steady; /* no long pause in it, or no stamps: no day to miss */
};

static inline size_t
index_block_count(const struct log_file *log)
{
	return (log->size + LOG_BLOCK - 1) / LOG_BLOCK;
}

/* All of the log's blocks. Only the thread that opened it may ask. */
struct block *index_blocks(struct log_file *log);

/* Sums up a block from the whole lines that start in it. */
struct block index_summary(struct span lines, size_t newlines);

/* The number of newlines before an offset. */
size_t index_lines_before(struct log_file *log, size_t offset);

/* The offset past that many newlines; false if there are fewer. */
bool index_offset_after(struct log_file *log, size_t lines, size_t *offset);

/* For log_file_close(). */
void index_close(struct log_file *log);

#endif
