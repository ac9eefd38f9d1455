#include "log/store/block_index.h"
#include "atlas/base/alloc.h"
#include "log/search/prefilter.h"
#include "log/search/scan_parallel.h"
#include "log/store/block_cache.h"

#define CACHE_KEY SPAN("blocks")

/* A block is steady if this many evenly spread stamps are this close. */
#define SAMPLES 8
#define PAUSE_MAX_S 600

struct log_index {
	size_t offset, lines; /* the last answer: the next is usually near */
	struct block blocks[];
};

struct block *
index_blocks(struct log_file *log)
{
	if (log->index == NULL) {
		log->index = xcalloc(1, sizeof(*log->index) +
		                                index_block_count(log) *
		                                        sizeof(struct block));
		block_cache_get(log, CACHE_KEY, log->index->blocks,
		                sizeof(struct block));
	}
	return log->index->blocks;
}

void
index_close(struct log_file *log)
{
	if (log->index != NULL)
		block_cache_put(log, CACHE_KEY, log->index->blocks,
		                sizeof(struct block));
	free(steal(&log->index));
}

/* The stamp of the line that holds a byte. */
static int
stamp_at(struct span lines, size_t at)
{
	const char *end = memrchr(lines.data, '\n', at);

	return log_stamp(end != NULL ? span_between(end + 1, span_end(lines))
	                             : lines);
}

struct block
index_summary(struct span lines, size_t newlines)
{
	struct block block = {.newlines = (uint32_t)newlines,
	                      .known = true,
	                      .steady = lines.len < 2 * LOG_BLOCK};

	block.first = block.last = stamp_at(lines, 0);
	for (size_t i = 1; i <= SAMPLES && block.steady && lines.len > 0; i++) {
		int stamp = stamp_at(lines, (lines.len - 1) * i / SAMPLES);

		block.steady = (stamp < 0) == (block.last < 0) &&
		               stamp >= block.last &&
		               stamp - block.last <= PAUSE_MAX_S;
		block.last = stamp;
	}
	return block;
}

static const struct block *
count_blocks(struct log_file *log, size_t count)
{
	struct block_range job = {.log = log, .end = count};
	auto_error struct error unused = {0};

	scan_parallel(&job, 1, NULL, &unused);
	return index_blocks(log);
}

static size_t
count_between(struct log_file *log, size_t from, size_t to)
{
	return count_newlines(log_read(log, &log->view, from, to));
}

static size_t
distance(size_t a, size_t b)
{
	return a > b ? a - b : b - a;
}

size_t
index_lines_before(struct log_file *log, size_t offset)
{
	index_blocks(log);

	struct log_index *index = log->index;
	size_t rounded = offset + LOG_BLOCK / 2;
	size_t block = (rounded < log->size ? rounded : offset) / LOG_BLOCK;

	/* Counts from a block's edge or the last answer, as is nearer. */
	if (distance(offset, block * LOG_BLOCK) <
	    distance(offset, index->offset)) {
		const struct block *blocks = count_blocks(log, block);

		index->offset = block * LOG_BLOCK;
		index->lines = 0;
		for (size_t i = 0; i < block; i++)
			index->lines += blocks[i].newlines;
	}
	if (offset > index->offset)
		index->lines += count_between(log, index->offset, offset);
	else
		index->lines -= count_between(log, offset, index->offset);
	index->offset = offset;
	return index->lines;
}

bool
index_offset_after(struct log_file *log, size_t lines, size_t *offset)
{
	size_t count = index_block_count(log), block = 0;

	*offset = 0;
	if (lines == 0)
		return true;

	const struct block *blocks = count_blocks(log, count);
	for (; block < count && blocks[block].newlines < lines; block++)
		lines -= blocks[block].newlines;

	struct span rest = log_read(log, &log->view, block * LOG_BLOCK,
	                            (block + 1) * LOG_BLOCK);
	for (; lines > 0 && rest.len > 0; lines--)
		log_take_line(&rest);
	*offset = log_view_offset(&log->view, rest.data);
	return block < count;
}
