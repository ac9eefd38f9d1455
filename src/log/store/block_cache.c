#include "log/store/block_cache.h"
#include "atlas/base/alloc.h"

#include <pthread.h>
#include <sys/queue.h>

#define MEMO_MAX_BYTES ((size_t)4 << 20)
#define CHAINS 256

struct entry {
	TAILQ_ENTRY(entry) by_age;
	LIST_ENTRY(entry) by_inode;
	struct file_info info;
	uint64_t fingerprint;
	size_t key_len, facts_len;
	char bytes[]; /* the key, then the facts */
};

static struct {
	pthread_mutex_t lock;
	TAILQ_HEAD(, entry) oldest_first;
	LIST_HEAD(, entry) chains[CHAINS];
	size_t bytes;
} memo = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.oldest_first = TAILQ_HEAD_INITIALIZER(memo.oldest_first),
};

static size_t
entry_size(const struct entry *entry)
{
	return sizeof(*entry) + entry->key_len + entry->facts_len;
}

static struct entry *
find(const struct file_info *info, struct span key)
{
	struct entry *entry;

	LIST_FOREACH(entry, &memo.chains[info->inode % CHAINS], by_inode)
		if (entry->info.inode == info->inode &&
		    entry->info.device == info->device &&
		    entry->info.born_ns == info->born_ns &&
		    entry->key_len == key.len &&
		    memcmp(entry->bytes, key.data, key.len) == 0)
			return entry;
	return NULL;
}

static void
forget(struct entry *entry)
{
	if (entry == NULL)
		return;
	TAILQ_REMOVE(&memo.oldest_first, entry, by_age);
	LIST_REMOVE(entry, by_inode);
	memo.bytes -= entry_size(entry);
	free(entry);
}

static bool
has_only_grown(struct log_file *log, const struct entry *entry)
{
	if (entry->info.size == log->size)
		return entry->info.modified_ns == log->info.modified_ns &&
		       entry->fingerprint == log->fingerprint;
	return entry->info.size < log->size &&
	       entry->fingerprint ==
	               log_file_fingerprint(log, (size_t)entry->info.size);
}

void
memo_recall(struct log_file *log, struct span key, void *facts,
            size_t item_size)
{
	auto_free struct entry *copy = NULL;

	pthread_mutex_lock(&memo.lock);
	struct entry *entry = find(&log->info, key);
	if (entry != NULL)
		copy = memcpy(xmalloc(entry_size(entry)), entry,
		              entry_size(entry));
	pthread_mutex_unlock(&memo.lock);

	if (copy != NULL && has_only_grown(log, copy) &&
	    copy->facts_len <= log->size / LOG_BLOCK * item_size)
		memcpy(facts, copy->bytes + key.len, copy->facts_len);
}

void
memo_keep(struct log_file *log, struct span key, const void *facts,
          size_t item_size)
{
	if (log->size < LOG_BLOCK)
		return;

	size_t len = log_line_start(log, log->size) / LOG_BLOCK * item_size;
	if (log->changed || len > MEMO_MAX_BYTES / 2)
		return;

	struct entry *entry = xmalloc(sizeof(*entry) + key.len + len);
	*entry = (struct entry){.info = log->info,
	                        .fingerprint = log->fingerprint,
	                        .key_len = key.len,
	                        .facts_len = len};
	memcpy(mempcpy(entry->bytes, key.data, key.len), facts, len);

	pthread_mutex_lock(&memo.lock);
	forget(find(&log->info, key));
	while (memo.bytes + entry_size(entry) > MEMO_MAX_BYTES)
		forget(TAILQ_FIRST(&memo.oldest_first));
	TAILQ_INSERT_TAIL(&memo.oldest_first, entry, by_age);
	LIST_INSERT_HEAD(&memo.chains[log->info.inode % CHAINS], entry,
	                 by_inode);
	memo.bytes += entry_size(entry);
	pthread_mutex_unlock(&memo.lock);
}
