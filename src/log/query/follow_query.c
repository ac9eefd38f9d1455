/* The lines after a cursor. No log stays open from one reading to the next. */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "log/query/log_record.h"
#include "log/query/log_set.h"
#include "log/query/log_unread.h"
#include "log/store/block_index.h"

/* What a reply needs besides its lines, its losses and its cursor's marks. */
#define CLOSING_BYTES 160
#define LINES_MIN_BYTES 400

/*
 * The scanner runs backwards, so to read forwards it is given this many lines
 * of each range, and its hits are reversed.
 */
#define PAGE_LINES 2000

struct page_line {
	size_t range;
	struct log_place place;
};

struct log_page {
	struct log_set *set;
	const struct log_query *query;
	struct log_records *records;
	size_t size; /* of the records as text */
	bool full;

	/* Of one round. */
	size_t *ends;            /* for each range, how far it is scanned */
	struct page_line *lines; /* newest first */
	size_t count;
};

static void
choose_ends(struct log_page *page)
{
	const struct scan_range *ranges = page->set->ranges;
	bool unfinished = false;

	for (size_t i = 0; i < page->set->count; i++) {
		const struct scan_range *range = &ranges[i];
		struct log_file *log = range->log;
		size_t end;

		/* A segment waits until the one before it has been read. */
		unfinished =
			i > 0 &&
			strcmp(ranges[i - 1].log->stem, log->stem) == 0 &&
			(unfinished || page->ends[i - 1] < ranges[i - 1].to);
		if (unfinished)
			end = range->from;
		else if (range->to - range->from <= PAGE_LINES ||
		         !index_offset_after(
				 log,
				 index_lines_before(log, range->from) +
					 PAGE_LINES,
				 &end))
			end = range->to;
		page->ends[i] = end < range->to ? end : range->to;
	}
}

static struct scan *
start_scan(const struct log_page *page, struct error *err)
{
	const struct log_set *set = page->set;
	auto_free struct scan_range *ranges =
		xcalloc(set->count, sizeof(*ranges));
	struct log_set wider = {.ranges = ranges, .count = set->count};

	/* A trace may have lines in a range and its head outside. */
	size_t margin =
		page->query->terms.level != LEVEL_NONE ? TRACE_MARGIN : 0;
	for (size_t i = 0; i < set->count; i++) {
		size_t from = set->ranges[i].from, to = page->ends[i] + margin;

		ranges[i].log = set->ranges[i].log;
		if (from == page->ends[i])
			continue;
		ranges[i].from = from > margin ? from - margin : 0;
		ranges[i].to =
			to < ranges[i].log->size ? to : ranges[i].log->size;
	}
	return log_set_scan(&wider, page->query, err);
}

static bool
gather(struct log_page *page, struct error *err)
{
	auto_scan struct scan *scan = start_scan(page, err);

	page->count = 0;
	for (struct scan_hit hit; scan != NULL && scan_next(scan, &hit, err);) {
		size_t count;
		auto_free struct log_place *places =
			log_places_of(&hit, &count);

		while (count-- > 0)
			if (places[count].offset >=
			            page->set->ranges[hit.range].from &&
			    places[count].offset < page->ends[hit.range])
				*array_push(page->lines, page->count) =
					(struct page_line){hit.range,
				                           places[count]};
	}
	return err->text == NULL;
}

static int
compare_lines(const void *left, const void *right)
{
	const struct page_line *a = left, *b = right;

	if (a->range != b->range)
		return a->range < b->range ? -1 : 1;
	return COMPARE(a->place.offset, b->place.offset);
}

/*
 * Traces of two streams can interleave, but a cursor needs each log's lines in
 * order. They are dealt again into the places that the log has in the merge.
 */
static void
order_within_logs(struct log_page *page)
{
	auto_free struct page_line *sorted =
		xcalloc(page->count, sizeof(*sorted));
	auto_free size_t *ends = xcalloc(page->set->count, sizeof(*ends));

	for (size_t i = 0; i < page->count; i++)
		sorted[i] = page->lines[i];
	qsort(sorted, page->count, sizeof(*sorted), compare_lines);
	for (size_t i = 0; i < page->count; i++)
		ends[sorted[i].range] = i + 1;
	for (size_t i = 0; i < page->count; i++)
		page->lines[i] = sorted[--ends[page->lines[i].range]];
}

static void
show(struct log_page *page, struct page_line line)
{
	struct scan_range *range = &page->set->ranges[line.range];
	struct log_records *records = page->records;
	size_t next, max = page->query->max_bytes > 0 ? page->query->max_bytes
	                                              : SIZE_MAX;

	if (line.place.offset < range->from)
		return;

	struct log_record *record =
		log_records_add(records, page->query, line.place, &next);
	if (records->count == 1)
		log_record_clip(records, record, max);
	page->size += log_record_size(record);
	page->full = records->count > 1 &&
	             (page->size > max || records->count > PAGE_LINES);
	if (page->full)
		records->count--;
	else
		range->from = next;
}

static bool
read_round(struct log_page *page, struct error *err)
{
	choose_ends(page);
	if (!gather(page, err))
		return false;
	order_within_logs(page);
	for (size_t i = page->count; i-- > 0 && !page->full;)
		show(page, page->lines[i]);
	for (size_t i = 0; i < page->set->count && !page->full; i++)
		page->set->ranges[i].from = page->ends[i];
	return true;
}

/*
 * Adds the oldest lines in the set's ranges that pass the query, and moves the
 * ranges' starts past them. It stops before the query's max_bytes, but not
 * before one line.
 */
static bool
log_page_read(struct log_set *set, const struct log_query *query,
              struct log_records *records, struct error *err)
{
	auto_free size_t *ends = xcalloc(set->count, sizeof(*ends));
	struct log_page page = {
		.set = set, .query = query, .records = records, .ends = ends};
	/* A filter may need many rounds; the caller can ask again. */
	int64_t stop_ms = clock_steady_ms() + 1000;
	bool ok;

	do
		ok = read_round(&page, err);
	while (ok && !page.full && log_unread_any(set) &&
	       clock_steady_ms() < stop_ms);
	free(page.lines);
	return ok;
}

void
log_follower_free(struct log_follower *follower)
{
	cursor_free(&follower->cursor);
	buf_free(&follower->losses);
}

/* A cursor for all logs may go on with one of them. */
static bool
choose_log(struct cursor *cursor, const char *service, struct error *err)
{
	if (service == NULL)
		return true;

	auto_free char *stem = log_set_stem(service, err);
	if (stem == NULL)
		return false;
	if (cursor->stem == NULL)
		log_unread_narrow(cursor, stem);
	return strcmp(cursor->stem, stem) == 0 ||
	       error_set(err, "the cursor follows '%s', not '%s'", cursor->stem,
	                 service);
}

/* The query, with the size that is left for lines. */
static struct log_query
for_lines(struct log_query query, const struct log_follower *follower,
          const struct log_set *set)
{
	const char *stem = follower->cursor.stem;
	size_t used = follower->losses.len + CLOSING_BYTES +
	              set->count * CURSOR_MARK_TEXT +
	              (stem != NULL ? 2 * strlen(stem) : 0);

	if (query.max_bytes > 0)
		query.max_bytes = query.max_bytes > used + LINES_MIN_BYTES
		                          ? query.max_bytes - used
		                          : LINES_MIN_BYTES;
	return query;
}

/* Yields the newest lines of the ranges, and takes them all as read. */
static bool
read_newest(struct log_set *set, const struct log_query *query,
            struct log_records *records, struct error *err)
{
	if (!log_set_tail(set, query, records, err))
		return false;
	for (size_t i = 0; i < set->count; i++)
		set->ranges[i].from = set->ranges[i].to;
	return true;
}

/* A mark in another runner's log tells of its previous log too. */
static bool
choose_start(struct log_set *set, struct history *history, void *arg,
             struct error *err)
{
	struct log_query reach = *(const struct log_query *)arg;

	if (history->segments[history->count - 1].foreign && reach.runs < 2)
		reach.runs = 2;
	return log_set_choose_runs(set, history, &reach, err);
}

static bool
start(struct log_set *set, const struct log_query *query,
      struct log_follower *follower, struct log_records *records,
      struct error *err)
{
	struct log_query tail = for_lines(*query, follower, set);

	for (size_t i = 0; i < set->count; i++)
		if (set->ranges[i].log->run.age > 0 && query->runs <= 1)
			set->ranges[i].from = set->ranges[i].to;
	if (follower->until != NULL)
		tail.limit = 0;
	return read_newest(set, &tail, records, err);
}

/* The query for every line, or with text for the wanted lines that match it. */
static struct log_query
unfiltered(const struct log_query *query, const char *text)
{
	return (struct log_query){
		.terms = {.query = text,
	                  .where = text != NULL ? query->terms.where : NULL,
	                  .exclude = text != NULL ? query->terms.exclude : NULL,
	                  .unmasked = query->terms.unmasked,
	                  .cancelled = query->terms.cancelled}};
}

/* What came after the oldest match stays unread, for the next wait. */
static bool
end_at_match(struct log_set *set, const struct log_query *query,
             struct log_follower *follower, struct error *err)
{
	struct log_query matching = unfiltered(query, follower->until);
	struct log_query every = unfiltered(query, NULL);
	auto_scan struct scan *matches = log_set_scan(set, &matching, err);
	struct scan_hit match = {0}, hit;

	while (matches != NULL && scan_next(matches, &match, err))
		follower->matched = true;
	if (!follower->matched || err->text != NULL)
		return err->text == NULL;

	auto_scan struct scan *lines = log_set_scan(set, &every, err);
	while (lines != NULL && scan_next(lines, &hit, err) &&
	       (hit.range != match.range || hit.trace.head != match.trace.head))
		set->ranges[hit.range].to = hit.trace.head;
	return err->text == NULL;
}

static bool
keeps_waiting(const struct log_follower *follower)
{
	return follower->placed && follower->until != NULL &&
	       follower->patient && !follower->matched;
}

static bool
resume(struct log_set *set, const struct log_query *query,
       struct log_follower *follower, struct log_records *records,
       struct error *err)
{
	log_unread_seek(set, &follower->cursor, &follower->losses);
	if (follower->until != NULL && !end_at_match(set, query, follower, err))
		return false;
	if (keeps_waiting(follower))
		return true;

	struct log_query lines = for_lines(*query, follower, set);
	if (follower->matched) {
		lines.limit = SIZE_MAX;
		lines.focus = follower->until;
		records->skipped = true;
		return read_newest(set, &lines, records, err);
	}
	if (!log_page_read(set, &lines, records, err))
		return false;
	follower->more = log_unread_any(set);
	return true;
}

static bool
try_read(const struct log_query *query, struct log_follower *follower,
         struct log_records *records, struct error *err)
{
	auto_log_set struct log_set set = {0};
	auto_cursor struct cursor moved = {0};
	struct log_query one = *query;

	log_records_free(records);
	follower->losses.len = 0;
	follower->matched = follower->more = false;
	one.service = follower->cursor.stem;
	/* A log that has gone since the cursor was made may come back. */
	if (!log_set_open(&set, &one,
	                  follower->placed ? log_unread_choose : choose_start,
	                  follower->placed ? (void *)&follower->cursor : &one,
	                  err) &&
	    (!follower->placed || err->code != ENOENT))
		return false;
	error_clear(err);
	log_unread_trim(&set);
	if (!(follower->placed ? resume : start)(&set, query, follower, records,
	                                         err))
		return false;
	if (keeps_waiting(follower))
		return true;
	log_unread_mark(&set, &moved);
	if (!log_set_check(&set, err))
		return false;
	free(follower->cursor.marks);
	follower->cursor.marks = steal(&moved.marks);
	follower->cursor.count = moved.count;
	follower->placed = true;
	return true;
}

bool
log_follow_read(const struct log_query *query, struct log_follower *follower,
                struct log_records *records, struct error *err)
{
	if (!choose_log(&follower->cursor, query->service, err))
		return false;
	for (int attempts = 0; !try_read(query, follower, records, err);)
		if (!log_set_retry(&attempts, err))
			return false;
	return true;
}
