/*
 * What goes when the store is full. The log that has the most to give always
 * gives, so a flood takes from its own history until it is no larger than any
 * other's.
 */
#include "atlas/base/clock.h"
#include "atlas/log/date.h"
#include "atlas/project/names.h"
#include "log/store/store_log.h"

#define BLOCK_BYTES 4096

/* A query opens each, so a crash loop must not leave thousands. */
#define SEGMENTS_MAX 500

/* Rotating a shorter text would free less than its side files take. */
#define CROWDING_MIN_BYTES (16 << 10)

#define NONE SIZE_MAX

/* The order in which a log's segments go, after the values of their worth. */
enum {
	RANK_PREVIOUS = WORTH_FIRST_CRASH + 1,
	RANK_LAST_FIRST_CRASH,
	RANK_CURRENT,
	RANK_NEVER,
};

static uint64_t
in_blocks(uint64_t bytes)
{
	return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static uint64_t
segment_bytes(const struct stored_segment *segment)
{
	return in_blocks(segment->text_bytes) +
	       in_blocks(segment->times_bytes) +
	       in_blocks(segment->index_bytes);
}

static bool
is_in_use(const struct store_log *log, const struct stored_segment *segment)
{
	return segment->place == PLACE_CURRENT && log->running;
}

/* The bytes that dropping segments could free. */
static uint64_t
spare_bytes(const struct store_log *log)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < log->count; i++)
		if (!is_in_use(log, &log->segments[i]))
			bytes += segment_bytes(&log->segments[i]);
	return bytes;
}

void
retention_recount(struct store *store)
{
	store->bytes = store->live_bytes = 0;
	for (size_t i = 0; i < store->count; i++) {
		const struct store_log *log = store->logs[i];

		/* The directory takes room too. */
		if (log->count > 0)
			store->bytes += in_blocks(log->journal_bytes) +
			                in_blocks(64 * log->count);
		for (size_t j = 0; j < log->count; j++)
			store->bytes += segment_bytes(&log->segments[j]);
		if (log->text >= 0)
			store->live_bytes +=
				segment_bytes(&log->segments[log->count - 1]);
	}
}

void
retention_note(struct store_log *log, const struct journal_event *event)
{
	struct segment_id at = event->at.segment;

	if (event->type != JOURNAL_EXIT || !event->crashed ||
	    event->restarts > 0)
		return;
	for (size_t i = log->count;
	     i-- > 0 && log->segments[i].id.run >= at.run;) {
		struct stored_segment *segment = &log->segments[i];
		int order = segment_id_compare(segment->id, at);

		/* Just after a rotation, its last words are in the part before.
		 */
		if (order == 0 ||
		    (order < 0 && segment->id.part + 1 == at.part &&
		     at.part > 1 && event->at.offset < BLOCK_BYTES))
			segment->worth = WORTH_FIRST_CRASH;
		else if (order < 0 && segment->worth == WORTH_PLAIN)
			segment->worth = WORTH_CRASHED_RUN;
	}
}

/* The oldest of the lowest rank, or NONE. */
static size_t
next_to_go(const struct store_log *log)
{
	size_t chosen = NONE;
	int lowest = RANK_NEVER;
	uint32_t last_crashed_run = 0;

	for (size_t i = log->count; i-- > 0;) {
		const struct stored_segment *segment = &log->segments[i];
		int rank = segment->place == PLACE_PREVIOUS
		                   ? RANK_PREVIOUS
		                   : (int)segment->worth;

		if (segment->worth == WORTH_FIRST_CRASH &&
		    (last_crashed_run == 0 ||
		     last_crashed_run == segment->id.run)) {
			last_crashed_run = segment->id.run;
			rank = RANK_LAST_FIRST_CRASH;
		}
		if (segment->place == PLACE_CURRENT)
			rank = RANK_CURRENT;
		if (rank <= lowest && !is_in_use(log, segment)) {
			lowest = rank;
			chosen = i;
		}
	}
	return chosen;
}

/* The audit log gives nothing until it has half of the store to itself. */
static struct store_log *
richest(const struct store *store)
{
	struct store_log *chosen = NULL;
	uint64_t most = 0;

	for (size_t i = 0; i < store->count; i++) {
		struct store_log *log = store->logs[i];
		uint64_t bytes = spare_bytes(log);

		if (bytes > most && (strcmp(log->stem, STEM_AUDIT) != 0 ||
		                     bytes > store->limits.max_bytes / 2)) {
			most = bytes;
			chosen = log;
		}
	}
	return chosen;
}

void
retention_make_room(struct store *store, uint64_t bytes)
{
	/* The rest is for indexes, which are counted late, and the status. */
	uint64_t budget =
		store->limits.max_bytes - store->limits.max_bytes / 16;

	if (!store->surveyed || store->bytes + bytes <= budget)
		return;
	retention_recount(store);
	for (struct store_log *log;
	     store->bytes + bytes > budget && (log = richest(store)) != NULL;) {
		size_t index = next_to_go(log);

		store->bytes -= segment_bytes(&log->segments[index]);
		store_drop(log, index);
	}
}

/*
 * An open text cannot be dropped, so together they get a quarter of the store.
 * That leaves room for each log's previous text and its first crash.
 */
struct store_log *
retention_crowding(struct store *store, uint64_t bytes)
{
	struct store_log *chosen = NULL;
	uint64_t most = CROWDING_MIN_BYTES;

	if (store->live_bytes + bytes <= store->limits.max_bytes / 4)
		return NULL;
	for (size_t i = 0; i < store->count; i++) {
		struct store_log *log = store->logs[i];

		if (log->text >= 0 &&
		    log->segments[log->count - 1].text_bytes > most) {
			most = log->segments[log->count - 1].text_bytes;
			chosen = log;
		}
	}
	return chosen;
}

void
retention_expire(struct store_log *log, int64_t now_us)
{
	int64_t oldest_us = now_us - (int64_t)log->store->limits.keep_days *
	                                     DAY_S * US_PER_S;

	for (size_t i = log->count; i-- > 0;)
		if (log->segments[i].place == PLACE_HISTORY &&
		    log->segments[i].written_us < oldest_us)
			store_drop(log, i);
	while (log->count > SEGMENTS_MAX)
		store_drop(log, next_to_go(log));
}
