/*
 * The index of a log: a side file that says which blocks need not be read.
 *
 * It is a header and then a chunk for each 64 blocks. A chunk holds the blocks'
 * filters, their summaries, and their errors. The filters are bit-sliced: a row
 * has one bit of each block, so a query reads a few rows and no whole filter.
 *
 * Each piece that is read alone ends in a checksum, and one that fails it says
 * nothing. Numbers are in the machine's own byte order.
 */
#ifndef ATLAS_LOG_INDEX_FILE_H
#define ATLAS_LOG_INDEX_FILE_H

#include "log/index/grams.h"
#include "log/search/findings.h"
#include "log/store/block_index.h"

#define CHUNK_BLOCKS ((size_t)64)
#define CHUNK_BYTES (CHUNK_BLOCKS * LOG_BLOCK)
#define CHUNKS_MAX ((size_t)64)
#define PAGE_ROWS ((size_t)64)

/* A hash of the source code that decides what an index holds. Tests change it.
 */
extern uint64_t index_rules;

struct index_header {
	char magic[8];
	uint64_t id; /* part of each checksum, so that old pieces fail theirs */

	/* The log as the writer last saw it. */
	uint64_t size;
	int64_t modified_ns;
	uint64_t sample;
	uint32_t closed; /* it is not expected to grow */

	uint32_t blocks;                 /* how many are indexed */
	uint64_t starts[CHUNKS_MAX + 1]; /* of each chunk, and then their end */
	uint64_t lines_to, lines; /* an offset, and the newlines before it */
};

struct index_file {
	int fd;
	struct index_header header;
};

/* The errors of one block that have one signature. */
struct index_error {
	uint64_t signature;
	uint32_t first, head; /* the oldest and the newest, in the chunk */
	int32_t start, end, cause, origin; /* of the newest, from its head */
	uint32_t count, stream;
};

/* A chunk in memory, to be written. */
struct chunk_content {
	size_t blocks;
	uint64_t rows[ROW_COUNT];
	struct block summaries[CHUNK_BLOCKS];
	struct buf errors; /* struct index_error, by block */
};

/* A chunk that one thread reads, piece by piece. */
struct chunk_reader {
	const struct index_file *file;
	size_t number, blocks;
	bool damaged;
	struct buf pages;
	uint16_t slots[ROW_COUNT / PAGE_ROWS]; /* of each in pages, from 1 */
};

/* Reads the header. False unless it is whole, and fits the log. */
bool index_file_load(struct index_file *file, struct log_file *log);

/* Starts an index with no blocks. */
bool index_file_reset(struct index_file *file, const struct log_file *log);

/* Writes the last chunk, unless content is NULL, and then the header. */
bool index_file_save(struct index_file *file, struct log_file *log,
                     size_t number, const struct chunk_content *content);

/* With file NULL, or past its end, the chunk has no blocks. */
struct chunk_reader chunk_open(const struct index_file *file, size_t number);
void chunk_close(struct chunk_reader *chunk);

/* A gram_row_fn for a chunk_reader. A block of which nothing is known has its
 * bit set. */
uint64_t chunk_row(size_t row, void *arg);

/* Both fill in nothing unless they succeed. */
bool chunk_summaries(struct chunk_reader *chunk, struct block *summaries);
bool chunk_errors(struct chunk_reader *chunk, struct buf *errors);

struct index_error index_error_of(const struct log_finding *finding);
struct log_finding index_error_finding(const struct index_error *error,
                                       size_t chunk);

#endif
