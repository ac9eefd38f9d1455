/*
 * The scanner runs backwards, so it is given the first PAGE_LINES of each range
 * and its hits are turned round.
 */
#include "log/query/log_page.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "log/query/log_record.h"
#include "log/query/log_unread.h"
#include "log/store/block_index.h"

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
	return (a->place.offset > b->place.offset) -
	       (a->place.offset < b->place.offset);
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

bool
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
