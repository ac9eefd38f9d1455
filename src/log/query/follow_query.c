/* The lines after a cursor. No log stays open from one reading to the next. */
#include "atlas/base/alloc.h"
#include "log/query/log_page.h"
#include "log/query/log_unread.h"

/* What a reply needs besides its lines, its losses and its cursor's marks. */
#define CLOSING_BYTES 160
#define LINES_MIN_BYTES 400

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
