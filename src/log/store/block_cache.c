#include "log/store/block_cache.h"
#include "atlas/base/alloc.h"

#include <pthread.h>
#include <sys/queue.h>

#define CACHE_MAX_BYTES ((size_t)4 << 20)
#define CHAINS 256

struct cache_entry {
	TAILQ_ENTRY(cache_entry) by_age;
	LIST_ENTRY(cache_entry) by_inode;
	struct file_info info;
	uint64_t fingerprint;
	size_t key_len, items_len;
	char bytes[]; /* the key, then the items */
};

static struct {
	pthread_mutex_t lock;
	TAILQ_HEAD(, cache_entry) oldest_first;
	LIST_HEAD(, cache_entry) chains[CHAINS];
	size_t bytes;
} cache = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.oldest_first = TAILQ_HEAD_INITIALIZER(cache.oldest_first),
};

static size_t
entry_size(const struct cache_entry *entry)
{
	return sizeof(*entry) + entry->key_len + entry->items_len;
}

static struct cache_entry *
find(const struct file_info *info, struct span key)
{
	struct cache_entry *entry;

	LIST_FOREACH(entry, &cache.chains[info->inode % CHAINS], by_inode)
		if (entry->info.inode == info->inode &&
		    entry->info.device == info->device &&
		    entry->info.born_ns == info->born_ns &&
		    entry->key_len == key.len &&
		    memcmp(entry->bytes, key.data, key.len) == 0)
			return entry;
	return NULL;
}

static void
forget(struct cache_entry *entry)
{
	if (entry == NULL)
		return;
	TAILQ_REMOVE(&cache.oldest_first, entry, by_age);
	LIST_REMOVE(entry, by_inode);
	cache.bytes -= entry_size(entry);
	free(entry);
}

static bool
has_only_grown(struct log_file *log, const struct cache_entry *entry)
{
	if (entry->info.size == log->size)
		return entry->info.modified_ns == log->info.modified_ns &&
		       entry->fingerprint == log->fingerprint;
	return entry->info.size < log->size &&
	       entry->fingerprint ==
	               log_file_fingerprint(log, (size_t)entry->info.size);
}

void
block_cache_get(struct log_file *log, struct span key, void *items,
                size_t item_size)
{
	auto_free struct cache_entry *copy = NULL;

	pthread_mutex_lock(&cache.lock);
	struct cache_entry *entry = find(&log->info, key);
	if (entry != NULL)
		copy = memcpy(xmalloc(entry_size(entry)), entry,
		              entry_size(entry));
	pthread_mutex_unlock(&cache.lock);

	if (copy != NULL && has_only_grown(log, copy) &&
	    copy->items_len <= log->size / LOG_BLOCK * item_size)
		memcpy(items, copy->bytes + key.len, copy->items_len);
}

void
block_cache_put(struct log_file *log, struct span key, const void *items,
                size_t item_size)
{
	if (log->size < LOG_BLOCK)
		return;

	size_t len = log_line_start(log, log->size) / LOG_BLOCK * item_size;
	if (log->changed || len > CACHE_MAX_BYTES / 2)
		return;

	struct cache_entry *entry = xmalloc(sizeof(*entry) + key.len + len);
	*entry = (struct cache_entry){.info = log->info,
	                              .fingerprint = log->fingerprint,
	                              .key_len = key.len,
	                              .items_len = len};
	memcpy(mempcpy(entry->bytes, key.data, key.len), items, len);

	pthread_mutex_lock(&cache.lock);
	forget(find(&log->info, key));
	while (cache.bytes + entry_size(entry) > CACHE_MAX_BYTES)
		forget(TAILQ_FIRST(&cache.oldest_first));
	TAILQ_INSERT_TAIL(&cache.oldest_first, entry, by_age);
	LIST_INSERT_HEAD(&cache.chains[log->info.inode % CHAINS], entry,
	                 by_inode);
	cache.bytes += entry_size(entry);
	pthread_mutex_unlock(&cache.lock);
}
