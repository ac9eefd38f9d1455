#include "log/query/log_record.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/utf8.h"
#include "log/store/block_index.h"
#include "log/store/timeline.h"

#include <time.h>

#define GAP "--\n"
#define EARLIER "(%zu earlier line%s left out to fit %zu bytes; %s)\n"
#define LATER "(%zu later line%s left out)\n"
#define NUMBER_BYTES 16

void
log_records_free(struct log_records *records)
{
	free(records->items);
	arena_free(&records->memory);
	*records = (struct log_records){0};
}

enum level
log_record_level(const struct log_record *record)
{
	return level_of(record->text);
}

struct log_place
log_place_near(const struct scan_hit *hit, size_t offset)
{
	return (struct log_place){.log = hit->log,
	                          .offset = offset,
	                          .head = hit->trace.head,
	                          .head_us = hit->time};
}

struct log_place *
log_places_of(const struct scan_hit *hit, size_t *count)
{
	const struct trace *trace = &hit->trace;
	struct log_place *places = NULL;

	*count = 0;
	if (trace->level == LEVEL_NONE) {
		*array_push(places, *count) = log_place_near(hit, trace->head);
		return places;
	}
	for (size_t at = trace->start; at < trace->end && !hit->log->changed;) {
		struct log_line line = log_line_at(hit->log, at);

		if (trace_holds(trace, line.text))
			*array_push(places, *count) = log_place_near(hit, at);
		at = line.next;
	}
	return places;
}

static struct span
keep(struct log_records *records, struct span text)
{
	return (struct span){arena_text(&records->memory, text), text.len};
}

struct log_record *
log_records_add_text(struct log_records *records, const struct log_query *query,
                     struct span raw)
{
	auto_buf struct buf clean = {0};
	struct span shown =
		query->clip > 0 ? utf8_prefix(raw, query->clip) : raw;

	utf8_repair(&clean, shown);
	if (shown.len < raw.len)
		buf_puts(&clean, LOG_CLIPPED);
	raw = keep(records, buf_span(&clean));

	struct line line = line_parse(raw);
	struct log_record *record = array_push(records->items, records->count);

	record->stream = line.stream;
	record->prefix = span_between(raw.data, line.text.data);
	record->text = line.text;
	return record;
}

/* Neighbours are mostly of one log, and share a copy of its name. */
static const char *
keep_stem(struct log_records *records, const char *stem)
{
	const char *last = records->count > 0
	                           ? records->items[records->count - 1].service
	                           : NULL;
	auto_buf struct buf clean = {0};

	if (last != NULL && strcmp(last, stem) == 0)
		return last;
	utf8_repair(&clean, span_of(stem));
	return keep(records, buf_span(&clean)).data;
}

struct log_record *
log_records_add(struct log_records *records, const struct log_query *query,
                struct log_place place, size_t *next)
{
	auto_buf struct buf scratch = {0};
	struct log_file *log = place.log;
	const char *stem = keep_stem(records, log->stem);
	size_t number = query->unnumbered
	                        ? 0
	                        : index_lines_before(log, place.offset) + 1;
	struct log_line line =
		query->terms.unmasked
			? log_line_at(log, place.offset)
			: log_line_masked(log, place.offset, &scratch);
	struct log_record *record =
		log_records_add_text(records, query, line.text);

	record->service = stem;
	record->run.age = log->previous;
	record->line = number;
	record->time =
		timeline_near(log, place.offset, place.head, place.head_us);
	if (next != NULL)
		*next = line.next;
	return record;
}

void
log_record_write_tag(struct buf *out, const struct log_record *record)
{
	if (record->line > 0)
		buf_printf(out, "[%s%s:%zu] ", record->service,
		           record->run.age > 0 ? " (prev run)" : "",
		           record->line);
}

size_t
log_record_size(const struct log_record *record)
{
	auto_buf struct buf tag = {0};

	log_record_write_tag(&tag, record);
	return (record->after_gap ? strlen(GAP) : 0) + tag.len +
	       record->prefix.len + record->text.len + 1;
}

void
log_record_clip(struct log_records *records, struct log_record *record,
                size_t size)
{
	auto_buf struct buf clipped = {0};
	size_t whole = log_record_size(record);

	if (whole <= size)
		return;

	size_t excess = whole - size + strlen(LOG_CLIPPED);
	size_t len = record->text.len > excess ? record->text.len - excess : 0;

	while (len > 0 && (record->text.data[len] & 0xc0) == 0x80)
		len--;
	buf_add(&clipped, (struct span){record->text.data, len});
	buf_puts(&clipped, LOG_CLIPPED);
	record->text = keep(records, buf_span(&clipped));
}

static const char *
remedy(const struct log_records *records)
{
	return records->skipped ? "read them with atlas_logs, or the earlier "
	                          "cursor and no until"
	                        : "raise max_bytes or narrow the request";
}

size_t
log_records_room(const struct log_records *records)
{
	size_t notices = sizeof(EARLIER) + NUMBER_BYTES +
	                 strlen(remedy(records)) +
	                 (records->later > 0 ? sizeof(LATER) : 0);

	return records->max_bytes > notices ? records->max_bytes - notices : 0;
}

void
log_records_write(struct buf *out, const struct log_records *records)
{
	if (records->earlier > 0)
		buf_printf(out, EARLIER, records->earlier,
		           records->earlier == 1 ? "" : "s", records->max_bytes,
		           remedy(records));
	for (size_t i = 0; i < records->count; i++) {
		const struct log_record *record = &records->items[i];

		if (record->after_gap)
			buf_puts(out, GAP);
		log_record_write_tag(out, record);
		buf_add(out, record->prefix);
		buf_add(out, record->text);
		buf_putc(out, '\n');
	}
	if (records->later > 0)
		buf_printf(out, LATER, records->later,
		           records->later == 1 ? "" : "s");
}

static time_t
local_seconds(int64_t us, int32_t zone_s)
{
	return (time_t)(us / US_PER_S + zone_s);
}

static void
write_time(struct buf *out, struct log_time time, bool dated)
{
	const size_t room = 64;
	time_t seconds = local_seconds(time.us, time.zone_s);
	struct tm parts = {0};

	gmtime_r(&seconds, &parts);
	out->len += strftime(buf_room(out, room), room, dated ? "%F %T" : "%T",
	                     &parts);
}

void
log_time_write(struct buf *out, struct log_time time)
{
	bool today = local_seconds(time.us, time.zone_s) / DAY_S ==
	             local_seconds(clock_wall_us(), time.zone_s) / DAY_S;

	write_time(out, time, !today);
}

void
log_time_write_clock(struct buf *out, struct log_time time)
{
	write_time(out, time, false);
}
