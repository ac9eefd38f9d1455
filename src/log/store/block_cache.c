#include "log/store/block_cache.h"
#include "atlas/base/alloc.h"

#include <pthread.h>

/* A log takes the slot that its inode gives, from any other that has it. */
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

void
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

void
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
