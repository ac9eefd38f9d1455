/*
 * Each range is a source of hits with a bound: the newest that its next hit can
 * be. The source with the highest bound either yields that hit, or does a
 * little work to find it or to lower the bound.
 */
#include "log/search/scan.h"
#include "atlas/base/alloc.h"
#include "log/search/scan_parallel.h"
#include "log/store/block_cache.h"
#include "log/store/block_index.h"
#include "log/store/timeline.h"

#include <sys/param.h>

/* A source holds this many hits at most; the rest of their block is filtered
 * again. */
#define HELD_MAX ((size_t)1024)

/* Without a filter, lines are taken from this many bytes at a time. */
#define TAIL_BYTES ((size_t)4 << 10)

/* Parallel passes start short, in case hits are near, and lengthen by this
 * factor. */
#define REACH_FIRST 2
#define REACH_GROWTH 16

#define EXHAUSTED INT64_MIN

struct scan_source {
	struct scan_range left; /* not yet filtered */
	struct timeline timeline;
	uint8_t *verdicts;  /* NULL without a filter */
	struct trace *held; /* oldest first */
	size_t held_count;
	int64_t bound; /* with hits held, the time of the last */
	bool waits;    /* for the next source to be exhausted */
};

struct scan {
	struct scan_source *sources;
	size_t count;
	struct filter *filter;
	struct filter_state *state;
	int64_t since;
	size_t reach;
	struct scan_source *leader, *runner_up;
};

static bool
precedes_own(const struct log_file *log, const struct log_file *next)
{
	return strcmp(log->stem, next->stem) == 0;
}

struct scan *
scan_new(const struct scan_range *ranges, size_t count, struct filter *filter,
         int64_t since)
{
	struct scan *scan = xmalloc(sizeof(*scan));

	*scan = (struct scan){
		.sources = xcalloc(count, sizeof(struct scan_source)),
		.count = count,
		.filter = filter,
		.state = filter_state_new(filter),
		.since = since,
		.reach = REACH_FIRST};
	for (size_t i = 0; i < count; i++) {
		struct scan_source *source = &scan->sources[i];
		struct log_file *log = ranges[i].log;

		source->left = ranges[i];
		source->timeline = timeline_begin(log);
		source->bound = timeline_bound(&source->timeline);
		source->waits =
			i + 1 < count && precedes_own(log, ranges[i + 1].log);
		if (filter_key(filter).len > 0) {
			source->verdicts = xcalloc(index_block_count(log), 1);
			block_cache_get(log, filter_key(filter),
			                source->verdicts, 1);
		}
	}
	return scan;
}

void
scan_free(struct scan **pointer)
{
	auto_free struct scan *scan = steal(pointer);

	if (scan == NULL)
		return;
	for (size_t i = 0; i < scan->count; i++) {
		struct scan_source *source = &scan->sources[i];

		if (source->verdicts != NULL)
			block_cache_put(source->left.log,
			                filter_key(scan->filter),
			                source->verdicts, 1);
		free(source->verdicts);
		free(source->held);
	}
	filter_state_free(scan->state);
	filter_free(scan->filter);
	free(scan->sources);
}

static void
update_bound(const struct scan *scan, struct scan_source *source)
{
	bool held = source->held_count > 0;
	int64_t time =
		held ? timeline_date(&source->timeline,
	                             source->held[source->held_count - 1].head)
		     : timeline_time(&source->timeline);

	source->bound = held ? time : timeline_bound(&source->timeline);
	if (time < scan->since ||
	    (!held && source->left.to <= source->left.from))
		source->bound = EXHAUSTED;
}

static size_t
last_block(const struct scan_source *source)
{
	return (source->left.to - 1) / LOG_BLOCK;
}

static bool
scan_ahead(struct scan *scan, struct error *err)
{
	auto_free struct block_range *jobs =
		xcalloc(scan->count, sizeof(*jobs));
	size_t count = 0;

	for (size_t i = 0; i < scan->count; i++) {
		const struct scan_source *source = &scan->sources[i];

		if (source->bound == EXHAUSTED || source->held_count > 0 ||
		    source->left.to <= source->left.from)
			continue;

		size_t first = source->left.from / LOG_BLOCK;
		size_t end = last_block(source) + 1;

		jobs[count++] = (struct block_range){
			.log = source->left.log,
			.first = end - first > scan->reach ? end - scan->reach
		                                           : first,
			.end = end,
			.verdicts = source->verdicts};
	}
	if (scan->reach < SIZE_MAX / LOG_BLOCK)
		scan->reach *= REACH_GROWTH;
	return scan_parallel(jobs, count, scan->filter, err);
}

struct collector {
	struct scan_source *source;
	size_t from; /* hits before this were let go */
};

static bool
hold(const struct trace *trace, void *arg)
{
	struct collector *collector = arg;
	struct scan_source *source = collector->source;

	if (source->held_count == HELD_MAX) {
		source->held_count /= 2;
		memcpy(source->held, source->held + source->held_count,
		       source->held_count * sizeof(*trace));
		collector->from = source->held[0].head;
	}
	*array_push(source->held, source->held_count) = *trace;
	return true;
}

/* Where the next stretch to filter starts, and where its clear part ends. */
static size_t
stretch_start(const struct scan_source *source, size_t *clear)
{
	size_t step = source->verdicts != NULL ? LOG_BLOCK : TAIL_BYTES;
	size_t from = (source->left.to - 1) / step * step;

	*clear = from;
	if (source->verdicts != NULL)
		*clear += (size_t)(source->verdicts[last_block(source)] -
		                   BLOCK_LIKELY) *
		          BLOCK_PART;
	from = MAX(from, source->left.from);
	*clear = MIN(MAX(*clear, from), source->left.to);
	return from;
}

static bool
filter_back(struct scan *scan, struct scan_source *source, struct error *err)
{
	struct scan_range *left = &source->left;
	size_t clear, from = stretch_start(source, &clear);
	struct collector collector = {.source = source, .from = from};
	bool ok = filter_each(scan->state, left->log, clear, left->to, hold,
	                      &collector, err);

	left->to = collector.from;
	return ok;
}

static bool
advance(struct scan *scan, struct scan_source *source, struct error *err)
{
	struct scan_range *left = &source->left;
	const uint8_t *verdicts = source->verdicts;

	while (verdicts != NULL && left->to > left->from &&
	       verdicts[last_block(source)] == BLOCK_CLEAR)
		left->to = last_block(source) * LOG_BLOCK;
	if (left->to <= left->from)
		return true;

	/* Lines are read for their dates only if those may be needed. */
	bool unknown = verdicts != NULL &&
	               verdicts[last_block(source)] == BLOCK_UNJUDGED;
	int64_t time = timeline_time(&source->timeline);

	timeline_pass(&source->timeline, left->to,
	              unknown && scan->since == SCAN_ANY_TIME);
	if (timeline_time(&source->timeline) != time)
		return true;
	return unknown ? scan_ahead(scan, err) : filter_back(scan, source, err);
}

static bool
is_ahead(const struct scan_source *a, const struct scan_source *b)
{
	return b == NULL || a->bound > b->bound ||
	       (a->bound == b->bound && a > b);
}

/* Only the leader's bound moves, so it leads until the runner-up is ahead. */
static struct scan_source *
find_leader(struct scan *scan)
{
	if (scan->leader != NULL && scan->leader->bound != EXHAUSTED &&
	    is_ahead(scan->leader, scan->runner_up))
		return scan->leader;
	scan->leader = scan->runner_up = NULL;
	for (size_t i = 0; i < scan->count; i++) {
		struct scan_source *source = &scan->sources[i];

		if (source->bound == EXHAUSTED ||
		    (source->waits && source[1].bound != EXHAUSTED))
			continue;
		if (is_ahead(source, scan->leader)) {
			scan->runner_up = scan->leader;
			scan->leader = source;
		} else if (is_ahead(source, scan->runner_up)) {
			scan->runner_up = source;
		}
	}
	return scan->leader;
}

bool
scan_next(struct scan *scan, struct scan_hit *hit, struct error *err)
{
	for (struct scan_source *source;
	     (source = find_leader(scan)) != NULL;) {
		struct log_file *log = source->left.log;

		if (log->changed)
			return log_file_check(log, err);
		if (source->held_count > 0) {
			*hit = (struct scan_hit){
				.log = log,
				.range = (size_t)(source - scan->sources),
				.time = source->bound,
				.trace = source->held[--source->held_count]};
			update_bound(scan, source);
			return true;
		}
		if (!filter_in_time(scan->filter, err) ||
		    !advance(scan, source, err))
			return false;
		update_bound(scan, source);
	}
	return false;
}
