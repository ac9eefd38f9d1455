/*
 * Each range is a source of hits with a bound: the newest that its next hit can
 * be. If the source with the highest bound holds a hit, that is the next. If
 * not, it scans further back, in one pass with all others that are as far
 * ahead.
 */
#include "log/search/scan.h"
#include "atlas/base/alloc.h"
#include "log/search/scan_parallel.h"
#include "log/store/timeline.h"

#include <sys/param.h>

/* A pass starts short, in case hits are near, and lengthens while they are few.
 */
#define TAIL_BYTES ((size_t)4 << 10)
#define REACH_MAX (4096 * LOG_BLOCK)
#define BARREN_GROWTH 16

/* How many hits a source holds, at first and once many have been taken. */
#define HELD_FIRST ((size_t)64)
#define HELD_MAX ((size_t)4096)

struct scan_source {
	struct scan_range left; /* not yet scanned */
	struct timeline timeline;
	struct findings held; /* oldest first */
	int64_t bound;        /* with hits held, the time of the last */
	size_t reach, enough;
	size_t tasks; /* in the present pass */
};

struct scan {
	struct filter *filter;
	bool selective; /* it takes less than every line */
	int64_t since;
	struct scan_source *sources;
	size_t count;
	struct scan_source **heap; /* the highest bound first */
	size_t queued;
	bool any_hit;
};

static bool
is_ahead(const struct scan_source *a, const struct scan_source *b)
{
	return a->bound > b->bound || (a->bound == b->bound && a > b);
}

static void
push(struct scan *scan, struct scan_source *source)
{
	size_t at = scan->queued++;

	for (; at > 0 && is_ahead(source, scan->heap[(at - 1) / 2]);
	     at = (at - 1) / 2)
		scan->heap[at] = scan->heap[(at - 1) / 2];
	scan->heap[at] = source;
}

static struct scan_source *
pop(struct scan *scan)
{
	struct scan_source **heap = scan->heap;
	struct scan_source *top = heap[0], *last = heap[--scan->queued];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < scan->queued; at = child) {
		child += child + 1 < scan->queued &&
		         is_ahead(heap[child + 1], heap[child]);
		if (!is_ahead(heap[child], last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return top;
}

/* Whether the source before this one is an older part of the same log. */
static bool
continues(const struct scan *scan, const struct scan_source *source)
{
	return source > scan->sources &&
	       strcmp(source[-1].left.log->stem, source->left.log->stem) == 0;
}

/* Returns false if the source has no more hits. */
static bool
update_bound(const struct scan *scan, struct scan_source *source)
{
	struct timeline *timeline = &source->timeline;
	const struct findings *held = &source->held;

	if (held->count > 0) {
		source->bound = timeline_date(
			timeline, held->items[held->count - 1].trace.head);
		return source->bound >= scan->since;
	}
	if (source->left.to <= source->left.from)
		return false;
	/* With no hit to compare it with, the old bound will do. */
	if (scan->since == SCAN_ANY_TIME && !scan->any_hit) {
		source->bound = timeline_bound(timeline);
		return true;
	}
	/* Lines are read for their dates only if those may be needed. */
	timeline_pass(timeline, source->left.to, scan->since == SCAN_ANY_TIME);
	source->bound = timeline_bound(timeline);
	return timeline_time(timeline) >= scan->since;
}

/* Queues the source, or if it is exhausted the next part of its log. */
static void
requeue(struct scan *scan, struct scan_source *source)
{
	for (; !update_bound(scan, source); source--) {
		findings_free(&source->held);
		if (!continues(scan, source))
			return;
		source[-1].timeline = timeline_begin(source[-1].left.log);
		source[-1].reach = source->reach;
		source[-1].enough = source->enough;
	}
	push(scan, source);
}

struct scan *
scan_new(const struct scan_range *ranges, size_t count, struct filter *filter,
         int64_t since)
{
	struct scan *scan = xmalloc(sizeof(*scan));
	bool selective = filter_terms_of(filter)->level != LEVEL_NONE ||
	                 filter_grams(filter) != NULL;

	*scan = (struct scan){
		.filter = filter,
		.selective = selective,
		.since = since,
		.sources = xcalloc(count, sizeof(struct scan_source)),
		.count = count,
		.heap = xcalloc(count, sizeof(struct scan_source *))};
	for (size_t i = 0; i < count; i++)
		scan->sources[i].left = ranges[i];
	for (size_t i = 0; i < count; i++) {
		struct scan_source *source = &scan->sources[i];

		if (i + 1 < count && continues(scan, source + 1))
			continue;
		source->timeline = timeline_begin(source->left.log);
		source->reach = selective ? LOG_BLOCK : TAIL_BYTES;
		source->enough = HELD_FIRST;
		requeue(scan, source);
	}
	return scan;
}

void
scan_free(struct scan **pointer)
{
	auto_free struct scan *scan = steal(pointer);

	if (scan == NULL)
		return;
	for (size_t i = 0; i < scan->count; i++)
		findings_free(&scan->sources[i].held);
	filter_free(scan->filter);
	free(scan->sources);
	free(scan->heap);
}

/* Hits that are merged cannot be parted again where the time runs out. */
static bool
may_merge(const struct scan *scan, const struct scan_source *source,
          size_t from)
{
	struct timeline ahead = source->timeline;

	return filter_terms_of(scan->filter)->merged &&
	       (scan->since == SCAN_ANY_TIME ||
	        timeline_date(&ahead, log_line_start(ahead.log, from)) >=
	                scan->since);
}

struct scan_pass {
	struct scan_task *tasks; /* of each source in turn, newest first */
	size_t count;
};

static void
add_tasks(struct scan_pass *pass, const struct scan *scan,
          struct scan_source *source)
{
	struct log_file *log = source->left.log;
	size_t to = source->left.to, step = MIN(source->reach, LOG_BLOCK);
	size_t from = (to - MIN(to, source->reach) + step - 1) / step * step;
	const struct index_file *index = scan->selective ? index_of(log) : NULL;

	from = MAX(from, source->left.from);
	source->held.merging = may_merge(scan, source, from);
	while (to > from) {
		struct scan_task *task = array_push(pass->tasks, pass->count);

		*task = (struct scan_task){
			.log = log,
			.index = index,
			.summaries = scan->selective && index == NULL
		                             ? index_blocks(log)
		                             : NULL,
			.from = MAX(from, (to - 1) / CHUNK_BYTES * CHUNK_BYTES),
			.to = to,
			.floor = source->left.fresh ? source->left.from : 0,
			.enough = source->held.merging ? FINDINGS_MERGED_MAX
		                                       : source->enough,
			.found.merging = source->held.merging};
		to = task->from;
	}
}

/* Lets all but the newest hits go. Their lines will be scanned again. */
static void
trim_held(struct scan_source *source)
{
	struct findings all = source->held;
	size_t first = all.count - source->enough;

	source->held = (struct findings){0};
	source->left.to = all.items[first].trace.head;
	for (size_t i = first; i < all.count; i++)
		findings_add(&source->held, &all.items[i]);
	findings_free(&all);
}

/* Takes the hits of a source's tasks until it has enough. */
static void
collect(struct scan_source *source, const struct scan_task *tasks)
{
	bool merged = source->held.merging, full = false;

	for (const struct scan_task *task = tasks;
	     !full && task < tasks + source->tasks; task++) {
		for (size_t i = 0; i < task->found.count; i++)
			findings_add(&source->held, &task->found.items[i]);
		source->left.to = task->to;
		full = task->to > task->from ||
		       source->held.count >= task->enough;
	}
	findings_finish(&source->held);
	if (!merged && source->held.count > 2 * source->enough)
		trim_held(source);
	if (full)
		source->enough = MIN(2 * source->enough, HELD_MAX);
	if (full && source->reach > LOG_BLOCK)
		source->reach /= 2;
	else if (!full && source->reach < REACH_MAX)
		source->reach *=
			source->held.count == 0 || merged ? BARREN_GROWTH : 2;
}

static bool
scan_back(struct scan *scan, struct error *err)
{
	struct scan_pass pass = {0};
	auto_free size_t *sources = NULL;
	size_t count = 0;

	while (scan->queued > 0 && scan->heap[0]->held.count == 0) {
		struct scan_source *source = pop(scan);
		size_t before = pass.count;

		add_tasks(&pass, scan, source);
		source->tasks = pass.count - before;
		*array_push(sources, count) = (size_t)(source - scan->sources);
	}

	bool ok = scan_parallel(pass.tasks, pass.count, scan->filter, err);
	for (size_t i = 0; i < pass.count; i++)
		scan->any_hit |= pass.tasks[i].found.count > 0;
	for (size_t i = 0, task = 0; ok && i < count; i++) {
		struct scan_source *source = &scan->sources[sources[i]];

		collect(source, pass.tasks + task);
		task += source->tasks;
		requeue(scan, source);
	}
	for (size_t i = 0; i < pass.count; i++)
		findings_free(&pass.tasks[i].found);
	free(pass.tasks);
	return ok;
}

bool
scan_next(struct scan *scan, struct scan_hit *hit, struct error *err)
{
	while (scan->queued > 0) {
		struct scan_source *source = scan->heap[0];
		struct findings *held = &source->held;

		if (source->left.log->changed)
			return log_file_check(source->left.log, err);
		if (held->count > 0) {
			const struct log_finding *next =
				&held->items[--held->count];

			*hit = (struct scan_hit){
				.log = source->left.log,
				.range = (size_t)(source - scan->sources),
				.time = source->bound,
				.trace = next->trace,
				.signature = next->signature,
				.count = next->count};
			requeue(scan, pop(scan));
			return true;
		}
		if (!filter_in_time(scan->filter, err) || !scan_back(scan, err))
			return false;
	}
	return false;
}
