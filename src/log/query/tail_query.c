/*
 * The newest lines that pass a query. They are collected newest first, until
 * they no longer fit, and then turned round.
 */
#include "atlas/base/alloc.h"
#include "atlas/log/audit.h"
#include "atlas/log/mask_by_shape.h"
#include "log/query/log_record.h"
#include "log/query/log_set.h"

struct tail {
	const struct log_query *query;
	struct log_records *records;
	size_t size;        /* of the records as text */
	int64_t reached_us; /* how far back the scan has looked */
};

/* A match with the lines around it. */
struct passage {
	struct scan_hit hit; /* the newest in it */
	size_t from, to;
};

/* Whether more than fits is in hand. The last newline is not sent. */
static bool
is_over(const struct tail *tail)
{
	size_t max = tail->records->max_bytes;

	return max > 0 && tail->size > max + 1;
}

static void
count_newest(struct tail *tail, const struct log_record *record)
{
	if (tail->records->max_bytes > 0)
		tail->size += log_record_size(record);
}

static void
prepend(struct tail *tail, struct log_place place)
{
	if (is_over(tail))
		tail->records->earlier++;
	else
		count_newest(tail, log_records_add(tail->records, tail->query,
		                                   place, NULL));
}

/* Whether the record before it, or else the present, is of another day. */
static void
date_record(const struct tail *tail, size_t index)
{
	struct log_record *record = &tail->records->items[index];

	record->opens_day =
		tail->query->dated &&
		(index + 1 < tail->records->count
	                 ? !log_time_same_day(record->time, record[1].time)
	                 : !log_time_is_today(record->time));
}

/* Drops the oldest lines until the notices fit too, but never the newest. */
static void
cut_to_fit(struct tail *tail, size_t room)
{
	struct log_records *records = tail->records;

	for (; records->count > 1 && tail->size > room; records->earlier++) {
		const struct log_record *next =
			&records->items[--records->count - 1];

		tail->size -=
			log_record_size(&next[0]) + log_record_size(&next[1]);
		date_record(tail, records->count - 1);
		tail->size += log_record_size(next);
	}
	log_record_clip(records, &records->items[0], room);
}

static void
finish(struct tail *tail, const char *pruned)
{
	struct log_records *records = tail->records;
	auto_buf struct buf notice = {0};

	for (size_t i = 0; i < records->count && tail->query->dated; i++) {
		tail->size -= log_record_size(&records->items[i]);
		date_record(tail, i);
		tail->size += log_record_size(&records->items[i]);
	}
	if (pruned != NULL)
		records->pruned = log_records_keep_stem(records, pruned);
	log_pruned_write(&notice, pruned);
	tail->size += notice.len;
	if (is_over(tail) && records->count > 0) {
		size_t room = log_records_room(records);

		tail->size -= notice.len;
		cut_to_fit(tail, room > notice.len ? room - notice.len : 0);
	}
	for (size_t i = 0; i < records->count / 2; i++) {
		struct log_record *mirror =
			&records->items[records->count - 1 - i];
		struct log_record record = records->items[i];

		records->items[i] = *mirror;
		*mirror = record;
	}
	if (records->count > 0)
		records->items[0].after_gap = false;
}

/* Once enough is found, nothing older than that would have been shown. */
static bool
next_hit(struct tail *tail, struct scan *scan, struct scan_hit *hit,
         struct error *err)
{
	bool found = scan_next(scan, hit, err);

	tail->reached_us = found ? hit->time + 1 : tail->query->since_us;
	return found;
}

/*
 * Scanning ends before numbering begins. A scan counts the lines that it
 * passes, so the other order would read the same blocks twice.
 */
static void
add_lines(struct tail *tail, struct scan *scan, struct error *err)
{
	auto_free struct log_place *places = NULL;
	size_t kept = 0, left = tail->query->limit;
	size_t could_fit = tail->records->max_bytes > 0
	                           ? tail->records->max_bytes
	                           : SIZE_MAX;

	for (struct scan_hit hit;
	     left > 0 && next_hit(tail, scan, &hit, err);) {
		size_t count;
		auto_free struct log_place *lines = log_places_of(&hit, &count);

		for (; count > 0 && left > 0; count--, left--)
			if (kept <= could_fit)
				*array_push(places, kept) = lines[count - 1];
			else
				tail->records->earlier++;
	}
	for (size_t i = 0; i < kept && err->text == NULL; i++)
		prepend(tail, places[i]);
}

static struct passage
passage_of(const struct scan_hit *hit, size_t context)
{
	struct log_file *log = hit->log;
	size_t head = hit->trace.head;
	struct passage passage = {.hit = *hit, .from = head, .to = head};

	for (size_t i = 0; i < context && passage.from > 0; i++)
		passage.from = log_line_start(log, passage.from - 1);
	for (size_t i = 0; i <= context && passage.to < log->size; i++)
		passage.to = log_line_at(log, passage.to).next;
	return passage;
}

/* Passages that touch become one, so that no line is shown twice. */
static bool
join_passage(struct passage *newer, size_t count, const struct passage *passage)
{
	while (count > 0 && newer[count - 1].hit.log != passage->hit.log)
		count--;
	if (count == 0 || newer[count - 1].from > passage->to)
		return false;
	newer[count - 1].from = passage->from;
	return true;
}

/* The newest lines are kept, but what follows a match must not crowd it out. */
static void
make_room_for_match(struct tail *tail, struct passage *passage)
{
	auto_log_records struct log_records trial = {
		.max_bytes = tail->records->max_bytes, .later = 1};
	size_t head = passage->hit.trace.head, end = passage->to, size = 0;

	for (size_t at = head, next;
	     at < end && trial.max_bytes > 0 && !passage->hit.log->changed;
	     at = next) {
		size += log_record_size(log_records_add(
			&trial, tail->query, log_place_near(&passage->hit, at),
			&next));
		if (at > head && size > log_records_room(&trial) &&
		    tail->records->later++ == 0)
			passage->to = at;
	}
}

static void
prepend_passage(struct tail *tail, const struct passage *passage)
{
	struct log_records *records = tail->records;

	if (records->count > 0 && !is_over(tail)) {
		struct log_record *oldest = &records->items[records->count - 1];

		tail->size -= log_record_size(oldest);
		oldest->after_gap = true;
		tail->size += log_record_size(oldest);
	}
	for (size_t at = passage->to; at > passage->from;) {
		at = log_line_start(passage->hit.log, at - 1);
		prepend(tail, log_place_near(&passage->hit, at));
	}
}

static void
add_passages(struct tail *tail, struct scan *scan, struct error *err)
{
	auto_free struct passage *passages = NULL;
	size_t count = 0, left = tail->query->limit;

	for (struct scan_hit hit; left > 0 && next_hit(tail, scan, &hit, err);
	     left--) {
		struct passage passage = passage_of(&hit, tail->query->context);

		if (!join_passage(passages, count, &passage))
			*array_push(passages, count) = passage;
	}
	if (count > 0 && err->text == NULL)
		make_room_for_match(tail, &passages[0]);
	/* The notice of the later lines takes its room first. */
	if (tail->records->later > 0)
		tail->size = tail->records->max_bytes -
		             log_records_room(tail->records);
	for (size_t i = 0; i < count && err->text == NULL; i++)
		prepend_passage(tail, &passages[i]);
}

bool
log_set_tail(const struct log_set *set, const struct log_query *query,
             struct log_records *records, struct error *err)
{
	auto_scan struct scan *scan = log_set_scan(set, query, err);
	struct tail tail = {.query = query, .records = records};

	if (scan == NULL)
		return false;
	records->max_bytes = query->max_bytes;
	(query->context > 0 ? add_passages : add_lines)(&tail, scan, err);
	finish(&tail,
	       query->limit > 0 ? log_set_pruned(set, tail.reached_us) : NULL);
	return err->text == NULL;
}

/* A line that is no entry is shown as it is. */
static void
prepend_audit(struct tail *tail, struct span raw)
{
	auto_audit_entry struct audit_entry entry = {0};
	auto_buf struct buf text = {0}, scratch = {0};

	if (audit_decode(raw, &entry)) {
		audit_write(&text, &entry);
		raw = buf_span(&text);
	}

	struct log_record *record = log_records_add_text(
		tail->records, tail->query,
		tail->query->terms.unmasked ? raw : mask_line(raw, &scratch));

	record->time = entry.time;
	if (entry.time.us == 0 && tail->records->count > 1)
		record->time = record[-1].time;
	count_newest(tail, record);
}

/* Untagged, and in words rather than JSON. */
static bool
audit_tail(const struct log_set *set, const struct log_query *query,
           struct log_records *records)
{
	struct log_query dated = *query;
	struct tail tail = {.query = &dated, .records = records};
	size_t left = query->limit;

	dated.dated |= set->count > 1;
	records->max_bytes = query->max_bytes;
	for (size_t i = set->count; i-- > 0;) {
		struct log_file *log = set->ranges[i].log;

		for (size_t at = set->ranges[i].to; at > 0 && left > 0;
		     left--) {
			at = log_line_start(log, at - 1);
			if (is_over(&tail))
				records->earlier++;
			else
				prepend_audit(&tail, log_line_at(log, at).text);
		}
	}
	finish(&tail, NULL);
	return true;
}

static bool
try_tail(const struct log_query *query, struct log_records *records,
         struct error *err)
{
	auto_log_set struct log_set set = {0};
	bool audit = audit_is_named(query->service) &&
	             query->terms.query == NULL && query->terms.where == NULL &&
	             query->terms.exclude == NULL;

	struct log_query reach = *query;

	/* Who did what matters whichever runner it was done to. */
	if (audit_is_named(query->service) && query->runs == 0)
		reach.runs = SIZE_MAX;
	set.latest_only = reach.runs <= 1;
	log_records_free(records);
	return log_set_open(&set, query, log_set_choose_runs, &reach, err) &&
	       (audit ? audit_tail(&set, query, records)
	              : log_set_tail(&set, query, records, err)) &&
	       log_set_check(&set, err);
}

/* A flood can rotate and prune a log between the opening of two of its files.
 */
static bool
may_be_overtaken(const struct log_query *query,
                 const struct log_records *records)
{
	return records->count == 0 && records->pruned != NULL &&
	       query->terms.query == NULL && query->terms.where == NULL &&
	       query->terms.level == LEVEL_NONE;
}

bool
log_query_tail(const struct log_query *query, struct log_records *records,
               struct error *err)
{
	for (int attempts = 0, again = 2;;) {
		if (try_tail(query, records, err)) {
			if (again-- == 0 || !may_be_overtaken(query, records))
				return true;
		} else if (!log_set_retry(&attempts, err)) {
			log_records_free(records);
			return false;
		}
	}
}
