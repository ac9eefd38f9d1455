#include "log/query/log_record.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/utf8.h"
#include "log/store/block_index.h"
#include "log/store/timeline.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

#define GAP "--\n"
#define EARLIER "(%zu earlier line%s left out to fit %zu bytes; %s)\n"
#define LATER "(%zu later line%s left out)\n"
#define DAY_BYTES (sizeof("(on 2027-01-01)\n") - 1)
#define NUMBER_BYTES 16

/* No reply clips a shorter line. */
#define FOCUS_FROM_BYTES 300

void
log_records_free(struct log_records *records)
{
	free(records->items);
	pattern_free(records->pattern);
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

static struct span
from_character(struct span text, size_t offset)
{
	while (offset < text.len && (text.data[offset] & 0xc0) == 0x80)
		offset++;
	return span_skip(text, offset);
}

/*
 * Keeps about that many bytes of a record's text, and marks the cuts. If its
 * match lies further on, it keeps the start and what is round the match.
 */
static void
clip_text(struct log_records *records, struct log_record *record, size_t bytes)
{
	auto_buf struct buf clipped = {0};
	struct span text = record->text;

	if (record->focus > bytes && bytes > 8 * strlen(LOG_CLIPPED)) {
		buf_add(&clipped, utf8_within(text, bytes / 8));
		buf_puts(&clipped, LOG_CLIPPED " …");
		text = from_character(text, record->focus - bytes / 2);
		record->focus +=
			clipped.len - (size_t)(text.data - record->text.data);
	}

	struct span shown = utf8_within(text, bytes - clipped.len);
	buf_add(&clipped, shown);
	buf_puts(&clipped, shown.len < text.len ? LOG_CLIPPED : "");
	record->text = keep(records, buf_span(&clipped));
}

/* Where the query matches a line, or 0. */
static size_t
find_focus(struct log_records *records, const struct log_query *query,
           struct span line)
{
	const char *text =
		query->focus != NULL ? query->focus : query->terms.query;
	auto_error struct error err = {0};

	if (text == NULL || line.len < FOCUS_FROM_BYTES || query->clip == 0)
		return 0;
	if (records->pattern == NULL &&
	    (records->pattern = pattern_new(span_of(text), &err)) == NULL)
		return 0;

	struct pattern_matcher *matcher =
		pattern_matcher_new(records->pattern, NULL);
	size_t focus = pattern_matches(matcher, line, &err)
	                       ? pattern_match_focus(matcher)
	                       : 0;

	pattern_matcher_free(matcher);
	return MIN(focus, line.len);
}

struct log_record *
log_records_add_text(struct log_records *records, const struct log_query *query,
                     struct span raw)
{
	auto_buf struct buf clean = {0};

	if (!utf8_is_valid(raw)) {
		utf8_repair(&clean, raw);
		raw = buf_span(&clean);
	}

	struct span shown =
		query->clip > 0 ? utf8_prefix(raw, query->clip) : raw;
	struct line line = line_parse(raw);
	size_t prefix = raw.len - line.text.len;
	size_t focus = find_focus(records, query, raw);
	struct log_record *record = array_push(records->items, records->count);

	*record = (struct log_record){
		.stream = line.stream,
		.prefix = {keep(records, shown).data, prefix},
		.text = line.text,
		.focus = focus > prefix ? focus - prefix : 0};
	if (shown.len < raw.len)
		clip_text(records, record,
		          (focus > shown.len ? query->clip - strlen(LOG_CLIPPED)
		                             : shown.len) -
		                  prefix);
	else
		record->text.data = span_end(record->prefix);
	return record;
}

void
log_record_set_text(struct log_records *records, const struct log_query *query,
                    struct log_record *record, struct span text)
{
	auto_buf struct buf clean = {0};

	utf8_repair(&clean, text);
	record->text = buf_span(&clean);
	record->focus = find_focus(records, query, record->text);
	clip_text(records, record,
	          query->clip > 0 ? utf8_prefix(record->text, query->clip).len
	                          : clean.len);
}

/* Neighbours are mostly of one log, and share a copy of its name. */
const char *
log_records_keep_stem(struct log_records *records, const char *stem)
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
	const char *stem = log_records_keep_stem(records, log->stem);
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
	record->run = log->run;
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
	const struct log_run *run = &record->run;

	if (record->line == 0)
		return;
	buf_putc(out, '[');
	buf_puts(out, record->service);
	if (run->age == 1)
		buf_puts(out, " (prev run");
	else if (run->age > 1)
		buf_printf(out, " (run %" PRIu32, run->id.run);
	if (run->rotated)
		buf_printf(out, "%spart %" PRIu32, run->age > 0 ? ", " : " (",
		           run->id.part);
	buf_puts(out, run->age > 0 || run->rotated ? "):" : ":");
	buf_add_number(out, record->line);
	buf_puts(out, "] ");
}

void
log_pruned_write(struct buf *out, const char *stem)
{
	if (stem == NULL)
		return;
	buf_puts(out, "(older lines of ");
	utf8_repair(out, span_of(stem));
	buf_puts(out, " are gone; logs.keep_days and logs.max_size say what is "
	              "kept)\n");
}

size_t
log_record_size(const struct log_record *record)
{
	auto_buf struct buf tag = {0};

	log_record_write_tag(&tag, record);
	return (record->after_gap ? strlen(GAP) : 0) +
	       (record->opens_day ? DAY_BYTES : 0) + tag.len +
	       record->prefix.len + record->text.len + 1;
}

void
log_record_clip(struct log_records *records, struct log_record *record,
                size_t size)
{
	size_t whole = log_record_size(record);
	size_t excess = whole - size + strlen(LOG_CLIPPED);

	if (whole > size)
		clip_text(records, record,
		          record->text.len > excess ? record->text.len - excess
		                                    : 0);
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
	log_pruned_write(out, records->pruned);
	if (records->earlier > 0)
		buf_printf(out, EARLIER, records->earlier,
		           records->earlier == 1 ? "" : "s", records->max_bytes,
		           remedy(records));
	for (size_t i = 0; i < records->count; i++) {
		const struct log_record *record = &records->items[i];

		if (record->after_gap)
			buf_puts(out, GAP);
		log_record_write_day(out, record);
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
local_seconds(struct log_time time)
{
	return (time_t)(time.us / US_PER_S + time.zone_s);
}

bool
log_time_same_day(struct log_time a, struct log_time b)
{
	return local_seconds(a) / DAY_S == local_seconds(b) / DAY_S;
}

bool
log_time_is_today(struct log_time time)
{
	return log_time_same_day(
		time, (struct log_time){clock_wall_us(), time.zone_s});
}

static void
write_date(struct buf *out, struct log_time time)
{
	const size_t room = 32;
	time_t seconds = local_seconds(time);
	struct tm parts = {0};

	gmtime_r(&seconds, &parts);
	out->len += strftime(buf_room(out, room), room, "%F", &parts);
}

void
log_time_write_clock(struct buf *out, struct log_time time)
{
	int second = (int)((local_seconds(time) % DAY_S + DAY_S) % DAY_S);

	buf_printf(out, "%02d:%02d:%02d", second / 3600, second / 60 % 60,
	           second % 60);
}

void
log_time_write(struct buf *out, struct log_time time)
{
	if (!log_time_is_today(time)) {
		write_date(out, time);
		buf_putc(out, ' ');
	}
	log_time_write_clock(out, time);
}

void
log_time_write_full(struct buf *out, struct log_time time)
{
	int minutes = abs(time.zone_s) / 60;

	write_date(out, time);
	buf_putc(out, 'T');
	log_time_write_clock(out, time);
	buf_printf(out, ".%03d%c%02d:%02d", (int)(time.us % US_PER_S / 1000),
	           time.zone_s < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

void
log_record_write_day(struct buf *out, const struct log_record *record)
{
	if (!record->opens_day)
		return;
	buf_puts(out, "(on ");
	write_date(out, record->time);
	buf_puts(out, ")\n");
}
