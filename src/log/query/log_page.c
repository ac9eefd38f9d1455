/*
 * The scanner runs backwards, so it is given the first PAGE_LINES of each range
 * and its hits are turned round.
 */
#include "log/query/log_page.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/block_index.h"
#include "atlas/reader/log_reply.h"
#include "log/query/log_unread.h"

#define PAGE_LINES 2000

struct place {
	size_t range, offset;
};

struct page {
	struct log_set *set;
	struct call *call;
	struct buf *out;
	size_t start, max_bytes; /* in out */
	size_t shown;
	bool full;

	/* Of one round. */
	size_t *ends;         /* for each range, how far it is scanned */
	struct place *places; /* newest first */
	size_t count;
};

static void
choose_ends(struct page *page)
{
	const struct scan_range *ranges = page->set->ranges;

	for (size_t i = 0; i < page->set->count; i++) {
		const struct scan_range *range = &ranges[i];
		struct log_file *log = range->log;
		size_t end;

		if (i > 0 && page->ends[i - 1] < ranges[i - 1].to &&
		    strcmp(ranges[i - 1].log->stem, log->stem) == 0)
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
start_scan(const struct page *page, struct error *err)
{
	const struct log_set *set = page->set;
	auto_free struct scan_range *ranges =
		xcalloc(set->count, sizeof(*ranges));
	struct log_set wider = {.ranges = ranges, .count = set->count};
	enum level level;

	if (!log_set_level(page->call, &level, err))
		return NULL;

	/* A record may have lines in a range and its head outside. */
	size_t margin = level != LEVEL_NONE ? RECORD_MARGIN : 0;
	for (size_t i = 0; i < set->count; i++) {
		size_t from = set->ranges[i].from, to = page->ends[i] + margin;

		ranges[i].log = set->ranges[i].log;
		if (from == page->ends[i])
			continue;
		ranges[i].from = from > margin ? from - margin : 0;
		ranges[i].to =
			to < ranges[i].log->size ? to : ranges[i].log->size;
	}
	return log_set_scan(&wider, page->call, level,
	                    json_get_string(page->call->args, "query"), err);
}

static bool
gather(struct page *page, struct error *err)
{
	auto_scan struct scan *scan = start_scan(page, err);

	page->count = 0;
	for (struct scan_hit hit; scan != NULL && scan_next(scan, &hit, err);) {
		size_t count;
		auto_free size_t *offsets = log_reply_hit_lines(&hit, &count);

		while (count-- > 0)
			if (offsets[count] >=
			            page->set->ranges[hit.range].from &&
			    offsets[count] < page->ends[hit.range])
				*array_push(page->places, page->count) =
					(struct place){hit.range,
				                       offsets[count]};
	}
	return err->text == NULL;
}

static int
compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (a->range != b->range)
		return a->range < b->range ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

/*
 * Records of two streams can interleave, but a cursor needs each log's lines in
 * order. They are dealt again into the places that the log has in the merge.
 */
static void
order_within_logs(struct page *page)
{
	auto_free struct place *sorted = xcalloc(page->count, sizeof(*sorted));
	auto_free size_t *ends = xcalloc(page->set->count, sizeof(*ends));

	for (size_t i = 0; i < page->count; i++)
		sorted[i] = page->places[i];
	qsort(sorted, page->count, sizeof(*sorted), compare_places);
	for (size_t i = 0; i < page->count; i++)
		ends[sorted[i].range] = i + 1;
	for (size_t i = 0; i < page->count; i++)
		page->places[i] = sorted[--ends[page->places[i].range]];
}

static void
show(struct page *page, struct place place)
{
	struct scan_range *range = &page->set->ranges[place.range];
	struct buf *out = page->out;
	size_t len = out->len;

	if (place.offset < range->from)
		return;

	size_t next =
		log_reply_add_line(out, page->call, range->log, place.offset);
	if (page->shown == 0)
		log_reply_clip(out, len + page->max_bytes - 1);
	buf_putc(out, '\n');
	page->full = out->len - page->start > page->max_bytes ||
	             page->shown == PAGE_LINES;
	if (page->full) {
		out->len = len;
		return;
	}
	range->from = next;
	page->shown++;
}

static bool
read_round(struct page *page, struct error *err)
{
	choose_ends(page);
	if (!gather(page, err))
		return false;
	order_within_logs(page);
	for (size_t i = page->count; i-- > 0 && !page->full;)
		show(page, page->places[i]);
	for (size_t i = 0; i < page->set->count && !page->full; i++)
		page->set->ranges[i].from = page->ends[i];
	return true;
}

bool
log_page_read(struct log_set *set, struct call *call, size_t max_bytes,
              struct buf *out, struct error *err)
{
	auto_free size_t *ends = xcalloc(set->count, sizeof(*ends));
	struct page page = {.set = set,
	                    .call = call,
	                    .out = out,
	                    .start = out->len,
	                    .max_bytes = max_bytes,
	                    .ends = ends};
	/* A filter may need many rounds; the caller can ask again. */
	int64_t stop_ms = clock_steady_ms() + 1000;
	bool ok;

	do
		ok = read_round(&page, err);
	while (ok && !page.full && log_unread_any(set) &&
	       clock_steady_ms() < stop_ms);
	free(page.places);
	return ok;
}
