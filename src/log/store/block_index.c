#include "log/store/block_index.h"
#include "atlas/base/alloc.h"
#include "atlas/project/names.h"
#include "log/index/indexer.h"
#include "log/search/prefilter.h"
#include "log/search/scan_parallel.h"

#include <pthread.h>
#include <sys/param.h>

/* A block is steady if this many evenly spread stamps are this close. */
#define SAMPLES 8
#define PAUSE_MAX_S 600

struct log_index {
	size_t offset, lines; /* the last answer: the next is usually near */
	struct block *blocks;
	struct index_file file; /* with fd -1 if there is none */
};

/*
 * A cache keeps the block summaries of logs that have no index. They are
 * dropped when a log changes other than by growing, or for lack of room. A log
 * takes the slot that its inode gives, from any other that has it.
 */
#define SLOTS 1021

/* Between all logs. This is 4 MiB, for 16 GiB of text. */
#define BLOCKS_MAX ((size_t)1 << 18)

struct cache_entry {
	struct file_info info;
	uint64_t fingerprint;
	struct block *blocks;
	size_t count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cache_entry slots[SLOTS];
static size_t cached, next_victim;

static bool
has_only_grown(struct log_file *log, const struct cache_entry *entry)
{
	const struct file_info *old = &entry->info, *now = &log->info;

	if (old->inode != now->inode || old->device != now->device ||
	    old->born_ns != now->born_ns || old->size > log->size)
		return false;
	if (old->size == log->size)
		return old->modified_ns == now->modified_ns &&
		       entry->fingerprint == log->fingerprint;
	return entry->fingerprint ==
	       log_file_fingerprint(log, (size_t)old->size);
}

/* Fills in those of the log's blocks that are cached, and leaves the rest. */
static void
block_cache_get(struct log_file *log, struct block *blocks)
{
	pthread_mutex_lock(&lock);
	struct cache_entry entry = slots[log->info.inode % SLOTS];
	if (entry.count == 0 || entry.count > log->size / LOG_BLOCK)
		entry.count = 0;
	else
		memcpy(blocks, entry.blocks, entry.count * sizeof(*blocks));
	pthread_mutex_unlock(&lock);

	/* This reads the log, so it comes after the lock. */
	if (entry.count > 0 && !has_only_grown(log, &entry))
		memset(blocks, 0, entry.count * sizeof(*blocks));
}

static void
evict(struct cache_entry *entry)
{
	cached -= entry->count;
	free(entry->blocks);
	*entry = (struct cache_entry){0};
}

/* Caches the blocks that growing cannot change. */
static void
block_cache_put(struct log_file *log, const struct block *blocks)
{
	if (log->size < 2 * LOG_BLOCK)
		return;

	struct cache_entry *slot = &slots[log->info.inode % SLOTS];
	size_t count = log_line_start(log, log->size) / LOG_BLOCK;
	size_t bytes = count * sizeof(*blocks);

	if (log->changed || count == 0 || count > BLOCKS_MAX)
		return;
	pthread_mutex_lock(&lock);
	evict(slot);
	while (cached + count > BLOCKS_MAX)
		evict(&slots[next_victim++ % SLOTS]);
	*slot = (struct cache_entry){
		.info = log->info,
		.fingerprint = log->fingerprint,
		.blocks = memcpy(xmalloc(bytes), blocks, bytes),
		.count = count};
	cached += count;
	pthread_mutex_unlock(&lock);
}

void
index_attach(struct log_file *log, int fd)
{
	struct log_index *index = log->index = xcalloc(1, sizeof(*index));

	index->file.fd = fd;
	if (fd >= 0 && index_file_load(&index->file, log)) {
		index->file.fd = log_descriptor_keep(&fd);
		index->offset = index->file.header.lines_to;
		index->lines = index->file.header.lines;
	} else {
		index->file.fd = -1;
	}
	cleanup_close(&fd);
}

const struct index_file *
index_of(struct log_file *log)
{
	if (log->index == NULL)
		index_attach(log, log->size >= INDEX_MIN_BYTES
		                          ? log_file_open_side(
						    log, SUFFIX_INDEX, NULL)
		                          : -1);
	return log->index->file.fd >= 0 ? &log->index->file : NULL;
}

struct block *
index_blocks(struct log_file *log)
{
	const struct index_file *file = index_of(log);
	struct log_index *index = log->index;

	if (index->blocks != NULL)
		return index->blocks;
	index->blocks = xcalloc(index_block_count(log), sizeof(struct block));
	if (file == NULL)
		block_cache_get(log, index->blocks);
	for (size_t at = 0; file != NULL && at < file->header.blocks;
	     at += CHUNK_BLOCKS) {
		struct chunk_reader chunk = chunk_open(file, at / CHUNK_BLOCKS);

		chunk_summaries(&chunk, index->blocks + at);
	}
	return index->blocks;
}

void
index_close(struct log_file *log)
{
	auto_free struct log_index *index = steal(&log->index);

	if (index == NULL)
		return;
	if (index->blocks != NULL && index->file.fd < 0)
		block_cache_put(log, index->blocks);
	log_descriptor_close(&index->file.fd);
	free(index->blocks);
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
index_summary(struct log_file *log, struct log_view *view, size_t number)
{
	size_t from = number * LOG_BLOCK, to = from + LOG_BLOCK;
	struct span lines = log_read_lines(log, view, from, to);
	size_t newlines = count_newlines(log_read(log, view, from, to));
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
	struct block *blocks = index_blocks(log);
	auto_free struct scan_task *tasks = NULL;
	auto_error struct error unused = {0};
	size_t queued = 0;

	for (size_t at = 0; at < count; at++) {
		size_t end = MIN(count, (at / CHUNK_BLOCKS + 1) * CHUNK_BLOCKS);

		if (blocks[at].known)
			continue;
		*array_push(tasks, queued) = (struct scan_task){
			.log = log,
			.summaries = blocks,
			.from = at * LOG_BLOCK,
			.to = MIN(end * LOG_BLOCK, log->size),
			.enough = 1};
		at = end - 1;
	}
	scan_parallel(tasks, queued, NULL, &unused);
	return blocks;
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
	index_of(log);

	struct log_index *index = log->index;
	size_t rounded = offset + LOG_BLOCK / 2;
	size_t block = (rounded < log->size ? rounded : offset) / LOG_BLOCK;

	/* Counts from the last answer if near, else from a block's edge. */
	if (distance(offset, index->offset) > LOG_BLOCK / 2) {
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
