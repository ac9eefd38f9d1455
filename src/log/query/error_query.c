#include "atlas/base/alloc.h"
#include "atlas/log/errors.h"
#include "log/query/error_groups.h"
#include "log/query/log_record.h"
#include "log/query/log_set.h"
#include "log/store/timeline.h"

/* A reply shortens huge entries, so it may show more than max_bytes of them. */
#define SPARE_BYTES ((size_t)4 << 20)

void
error_report_free(struct error_report *report)
{
	while (report->count > 0)
		log_records_free(&report->entries[--report->count].lines);
	free(report->entries);
	*report = (struct error_report){0};
}

static struct log_time
time_of(const struct scan_hit *hit)
{
	size_t head = hit->trace.head;

	return timeline_near(hit->log, head, head, hit->time);
}

/* Returns the bytes of its text. */
static size_t
add_entry(struct error_report *report, const struct log_query *query,
          const struct error_group *group)
{
	struct error_entry entry = {.count = group->count,
	                            .first = time_of(&group->oldest),
	                            .last = time_of(&group->newest)};
	size_t count, bytes = 0;
	auto_free struct log_place *places =
		log_places_of(&group->newest, &count);

	for (size_t i = 0; i < count; i++) {
		if (places[i].offset == group->newest.trace.cause)
			entry.cause = i;
		bytes += log_records_add(&entry.lines, query, places[i], NULL)
		                 ->text.len;
	}
	/* It has no lines if its log was cut, which fails the query. */
	*array_push(report->entries, report->count) = entry;
	return bytes;
}

static bool
try_errors(const struct log_query *query, struct error_report *report,
           struct error *err)
{
	auto_log_set struct log_set set = {0};
	auto_scan struct scan *scan = log_set_open(&set, query, err)
	                                      ? log_set_scan(&set, query, err)
	                                      : NULL;
	auto_error_groups struct error_groups groups = {0};
	struct scan_hit oldest = {0};

	for (struct scan_hit hit; scan != NULL && scan_next(scan, &hit, err);
	     oldest = hit)
		error_groups_add(&groups, &hit);

	/* The newest errors are the useful ones, and they are in hand. */
	if (err->code == ETIMEDOUT && oldest.log != NULL) {
		error_clear(err);
		report->timed_out = true;
		report->counted_from = time_of(&oldest);
	}
	if (err->text != NULL)
		return false;
	report->limit = query->limit;
	report->distinct = groups.count;
	report->overflowed = groups.overflowed;
	for (size_t i = 0, bytes = 0;
	     i < groups.count && i < query->limit &&
	     (query->max_bytes == 0 || bytes < query->max_bytes + SPARE_BYTES);
	     i++)
		bytes += add_entry(report, query, &groups.items[i]);
	return log_set_check(&set, err);
}

bool
log_query_errors(const struct log_query *query, struct error_report *report,
                 struct error *err)
{
	struct log_query errors = *query;

	errors.terms.level = LEVEL_ERROR;
	for (int attempts = 0; !try_errors(&errors, report, err);) {
		error_report_free(report);
		if (!log_set_retry(&attempts, err))
			return false;
	}
	return true;
}
