/*
 * A summary of each block of a log, which gives line numbers and dates without
 * reading the block. It comes from the log's index, or is made and cached.
 */
#ifndef ATLAS_LOG_BLOCK_INDEX_H
#define ATLAS_LOG_BLOCK_INDEX_H

#include "atlas/log/log_file.h"

#define BLOCK_UNSTAMPED (-1)

struct block {
	uint32_t newlines;
	int32_t first, last; /* its first and last lines' stamps, if steady */
	uint16_t known;
	uint16_t steady; /* no long pause in it, or no stamps: no day to miss */
};

static inline size_t
index_block_count(const struct log_file *log)
{
	return (log->size + LOG_BLOCK - 1) / LOG_BLOCK;
}

/* All of the log's blocks. Only the thread that opened it may ask. */
struct block *index_blocks(struct log_file *log);

/* Takes a descriptor, or -1, to use in place of the log's own index. */
void index_attach(struct log_file *log, int fd);

/* The log's index, or NULL. Only the thread that opened the log may ask. */
const struct index_file *index_of(struct log_file *log);

/* Reads a block and sums it up. */
struct block index_summary(struct log_file *log, struct log_view *view,
                           size_t number);

/* The number of newlines before an offset. */
size_t index_lines_before(struct log_file *log, size_t offset);

/* The offset past that many newlines; false if there are fewer. */
bool index_offset_after(struct log_file *log, size_t lines, size_t *offset);

/* For log_file_close(). */
void index_close(struct log_file *log);

#endif
