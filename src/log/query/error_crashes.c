#include "log/query/error_crashes.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "log/level/signature.h"
#include "log/query/log_record.h"
#include "log/store/timeline.h"

#include <sys/param.h>

/* An error ends a run if the crash follows within both. */
#define ENDING_LINES 12
#define ENDING_US (5 * US_PER_S)

/* A program may take this long to exit after its last words. */
#define LINGER_US (60 * US_PER_S)

/* How much last output an entry of its own has, and one that ends an error. */
#define LAST_LINES 5
#define LAST_WORDS 3

/* How many blank lines may hide the last output. */
#define LOOKED_AT_MAX 100

static struct span
text_at(struct log_file *log, size_t offset)
{
	return span_trim(line_parse(log_line_at(log, offset).text).text);
}

/* Finds the last lines after floor that are not blank, newest first. */
static size_t
last_lines(const struct crash *crash, size_t floor, size_t *offsets,
           size_t most)
{
	size_t count = 0, at = crash->offset;

	for (size_t i = 0; i < LOOKED_AT_MAX && count < most && at > floor;
	     i++) {
		at = log_line_start(crash->log, at - 1);
		if (text_at(crash->log, at).len > 0)
			offsets[count++] = at;
	}
	return count;
}

static bool
is_ended_by(const struct crash *crash, const struct scan_hit *error)
{
	size_t offsets[ENDING_LINES + 1];
	int64_t gap_us = crash->exit.time_us - error->time;

	if (error->log != crash->log || error->trace.head >= crash->offset ||
	    gap_us > (crash->exit.code > 0 && crash->exit.code < 128
	                      ? LINGER_US
	                      : ENDING_US))
		return false;

	size_t count = last_lines(crash, error->trace.end, offsets,
	                          ARRAY_LEN(offsets));

	return count <= ENDING_LINES &&
	       (count == 0 || gap_us <= ENDING_US ||
	        timeline_near(crash->log, offsets[0], error->trace.head,
	                      error->time)
	                                .us -
	                        error->time <=
	                ENDING_US);
}

static uint64_t
signature_of(const struct crash *crash)
{
	const struct journal_event *exit = &crash->exit;
	const uint64_t parts[] = {span_hash(span_of(crash->log->stem)),
	                          (uint64_t)exit->code, (uint64_t)exit->signal,
	                          exit->oom};
	uint64_t signature = signature_add(
		span_hash((struct span){(const char *)parts, sizeof(parts)}),
		span_of(exit->detail));
	auto_buf struct buf scratch = {0};
	size_t last;

	if (last_lines(crash, 0, &last, 1) == 0)
		return signature;
	return signature_add(
		signature,
		line_parse(log_line_masked(crash->log, last, &scratch).text)
			.text);
}

static int
by_signature(const void *left, const void *right)
{
	const struct crash_group *a = left, *b = right;

	if (a->signature != b->signature)
		return a->signature < b->signature ? -1 : 1;
	return COMPARE(b->newest, a->newest);
}

static int
newest_first(const void *left, const void *right)
{
	const struct crash_group *a = left, *b = right;
	int64_t a_us = a->newest->exit.time_us, b_us = b->newest->exit.time_us;

	return COMPARE(b_us, a_us);
}

static bool
is_explained(const struct crash *crash, const struct error_groups *errors)
{
	for (size_t i = 0; i < errors->count; i++)
		if (is_ended_by(crash, &errors->items[i].newest))
			return true;
	return false;
}

struct crash_group *
crash_groups_of(const struct error_period *period,
                const struct error_groups *errors, size_t *count)
{
	size_t total = period->crash_count;
	struct crash_group *groups = xcalloc(total + 1, sizeof(*groups));

	for (size_t i = 0; i < total; i++)
		groups[i] = (struct crash_group){
			.signature = signature_of(&period->crashes[i]),
			.newest = &period->crashes[i]};
	qsort(groups, total, sizeof(*groups), by_signature);
	*count = 0;
	for (size_t i = 0; i < total;) {
		struct crash_group group = groups[i];

		for (; i < total && groups[i].signature == group.signature;
		     i++) {
			group.oldest = groups[i].newest;
			group.count++;
		}
		if (!is_explained(group.newest, errors))
			groups[(*count)++] = group;
	}
	qsort(groups, *count, sizeof(*groups), newest_first);
	return groups;
}

static void
add_line(struct error_entry *entry, const struct crash *crash, size_t offset,
         const struct log_query *query)
{
	log_records_add(&entry->lines, query,
	                (struct log_place){.log = crash->log,
	                                   .offset = offset,
	                                   .head = crash->offset,
	                                   .head_us = crash->exit.time_us},
	                NULL);
}

static struct log_time
time_of(const struct crash *crash)
{
	int64_t us = crash->exit.time_us;
	size_t last =
		log_line_start(crash->log, crash->offset - (crash->offset > 0));

	return (struct log_time){
		us, timeline_near(crash->log, last, last, us).zone_s};
}

struct error_entry
crash_entry(const struct crash_group *group, const struct log_query *query)
{
	const struct crash *crash = group->newest;
	struct error_entry entry = {.count = group->count,
	                            .first = time_of(group->oldest),
	                            .last = time_of(crash),
	                            .crashed = true,
	                            .exit = crash->exit};
	size_t offsets[LAST_LINES];

	for (size_t i = last_lines(crash, 0, offsets, LAST_LINES); i-- > 0;)
		add_line(&entry, crash, offsets[i], query);
	if (entry.lines.count == 0) {
		struct log_record *none = log_records_add_text(
			&entry.lines, query, SPAN("(no output)"));

		none->service =
			log_records_keep_stem(&entry.lines, crash->log->stem);
		none->run = crash->log->run;
		none->line = 1;
		none->time = entry.last;
	}
	entry.cause = entry.lines.count - 1;
	entry.exit_only = true;
	return entry;
}

/* Lines that are errors themselves have entries of their own. */
void
crash_end_entry(struct error_entry *entry, const struct scan_hit *error,
                const struct error_period *period,
                const struct log_query *query)
{
	const struct crash *crash = period->crashes;
	const struct crash *end = crash + period->crash_count;
	size_t offsets[ENDING_LINES], plain = 0;

	while (crash != end && !is_ended_by(crash, error))
		crash++;
	if (crash == end)
		return;
	entry->crashed = true;
	entry->exit = crash->exit;

	size_t count =
		last_lines(crash, error->trace.end, offsets, ENDING_LINES);
	size_t shown = entry->lines.count > 0
	                       ? entry->lines.items[entry->lines.count - 1].line
	                       : 0;

	while (plain < count &&
	       level_of(text_at(crash->log, offsets[plain])) < LEVEL_ERROR)
		plain++;
	for (size_t i = plain == count ? MIN(count, LAST_WORDS) : 0; i-- > 0;) {
		add_line(entry, crash, offsets[i], query);
		entry->lines.count -=
			entry->lines.items[entry->lines.count - 1].line <=
			shown;
	}
}
