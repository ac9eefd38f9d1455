#include "atlas/base/alloc.h"
#include "log/query/error_crashes.h"
#include "log/query/error_noise.h"
#include "log/query/failures.h"
#include "log/query/log_record.h"
#include "log/store/timeline.h"

/* A reply shortens huge entries, so it may show more than max_bytes of them. */
#define SPARE_BYTES ((size_t)4 << 20)

static void
list_free(struct error_list *list)
{
	while (list->count > 0)
		log_records_free(&list->entries[--list->count].lines);
	free(list->entries);
}

void
error_report_free(struct error_report *report)
{
	list_free(&report->current);
	list_free(&report->earlier);
	free(report->unsure);
	free(report->pruned);
	*report = (struct error_report){0};
}

static struct log_time
time_of(const struct scan_hit *hit)
{
	size_t head = hit->trace.head;

	return timeline_near(hit->log, head, head, hit->time);
}

/* It has no lines if its log was cut, which fails the query. */
static struct error_entry
error_entry(const struct log_failure *failure, const struct log_query *query)
{
	const struct error_group *group = failure->best->group;
	struct error_entry entry = {.count = group->count,
	                            .first = time_of(&group->oldest),
	                            .last = time_of(&group->newest)};
	auto_failure_lines struct failure_lines lines = {0};

	failure_read(failure, query->terms.unmasked, &lines);
	for (size_t i = 0; i < lines.count; i++) {
		struct log_record *record = log_records_add(
			&entry.lines, query,
			log_place_near(&group->newest, lines.items[i].offset),
			NULL);

		log_record_set_text(&entry.lines, query, record,
		                    lines.items[i].text);
		if (lines.items[i].cause && !lines.items[entry.cause].cause)
			entry.cause = i;
	}
	return entry;
}

/* The newest errors are the useful ones, so those in hand outlast a timeout. */
static bool
group_errors(const struct error_period *period, const struct log_query *query,
             struct error_groups *groups, struct error_report *report,
             struct error *err)
{
	auto_error_noise struct error_noise noise = {.query = query};
	struct log_query each = *query;

	/* Each occurrence has to be held against ignore_errors. */
	each.terms.merged = !error_noise_exists(query->facts);

	auto_scan struct scan *scan =
		log_set_scan(&period->stretches, &each, err);
	struct scan_hit oldest = {0};

	for (struct scan_hit hit; scan != NULL && scan_next(scan, &hit, err);
	     oldest = hit) {
		/* A signature has no numbers, and 404 may be noise while 500 is
		 * not. */
		hit.signature +=
			!each.terms.merged && error_noise_matches(&noise, &hit);
		error_groups_add(groups, &hit);
	}
	if (err->code == ETIMEDOUT && oldest.log != NULL) {
		error_clear(err);
		report->timed_out = true;
		report->counted_from = time_of(&oldest);
	}
	return err->text == NULL;
}

static bool
is_among(const struct error_group *group, const struct error_groups *groups)
{
	for (size_t i = 0; groups != NULL && i < groups->count; i++)
		if (groups->items[i].signature == group->signature)
			return true;
	return false;
}

static bool
has_room(const struct error_list *list, const struct log_query *query,
         size_t bytes)
{
	return list->count < query->limit &&
	       (query->max_bytes == 0 ||
	        bytes < query->max_bytes + SPARE_BYTES);
}

/* Returns the bytes of its text. */
static size_t
add_entry(struct error_list *list, struct error_entry entry)
{
	size_t bytes = 0;

	for (size_t i = 0; i < entry.lines.count; i++)
		bytes += entry.lines.items[i].text.len;
	*array_push(list->entries, list->count) = entry;
	return bytes;
}

/* A watcher may report a crash after it, so any part may be the one it ended.
 */
static void
add_crash(struct error_entry *entry, const struct log_failure *failure,
          const struct error_period *period, const struct log_query *query)
{
	crash_end_entry(entry, &failure->last->group->newest, period, query);
	for (const struct failure_part *part = failure->first;
	     !entry->crashed && part != failure->last; part = part->next)
		crash_end_entry(entry, &part->group->newest, period, query);
}

static bool
ended_in_crash(const struct log_failure *failure,
               const struct error_period *period, const struct log_query *query)
{
	struct error_entry entry = error_entry(failure, query);

	add_crash(&entry, failure, period, query);
	log_records_free(&entry.lines);
	return entry.crashed;
}

/* Lists failures by rank, and crashes among them by time, without the errors
 * that are listed. */
static void
list_period(struct error_list *list, const struct error_period *period,
            const struct error_groups *groups,
            const struct error_groups *listed, const struct log_query *query)
{
	size_t crash_count, crash = 0, bytes = 0;
	auto_free struct crash_group *crashes =
		crash_groups_of(period, groups, &crash_count);
	auto_failures struct failures failures =
		failures_of(groups, period->stretches.ranges);

	auto_error_noise struct error_noise noise = {.query = query};

	list->distinct = crash_count;
	list->overflowed = groups->overflowed;
	for (size_t i = 0; i <= failures.count; i++) {
		const struct error_group *group =
			i < failures.count ? failures.items[i].best->group
					   : NULL;

		while (crash < crash_count && has_room(list, query, bytes) &&
		       (group == NULL || crashes[crash].newest->exit.time_us >
		                                 group->newest.time))
			bytes += add_entry(
				list, crash_entry(&crashes[crash++], query));
		if (group == NULL || is_among(group, listed))
			continue;
		if (listed == NULL &&
		    error_noise_covers(&noise, &failures.items[i]) &&
		    !ended_in_crash(&failures.items[i], period, query)) {
			list->ignored++;
			continue;
		}
		list->distinct++;
		if (!has_room(list, query, bytes))
			continue;

		struct error_entry entry =
			error_entry(&failures.items[i], query);
		add_crash(&entry, &failures.items[i], period, query);
		bytes += add_entry(list, entry);
	}
}

static bool
try_errors(const struct log_query *query, struct error_report *report,
           struct error *err)
{
	auto_error_scope struct error_scope scope = {.query = query};
	auto_error_groups struct error_groups current = {0}, earlier = {0};

	if (!error_scope_open(&scope, err) ||
	    !group_errors(&scope.current, query, &current, report, err))
		return false;
	list_period(&report->current, &scope.current, &current, NULL, query);
	if (!report->timed_out) {
		if (!group_errors(&scope.earlier, query, &earlier, report,
		                  err) &&
		    err->code != ETIMEDOUT)
			return false;
		list_period(&report->earlier, &scope.earlier, &earlier,
		            &current, query);
		report->earlier.overflowed |= err->text != NULL;
		error_clear(err);
	}
	report->limit = query->limit;
	report->current_only = query->current_only;
	report->unsure = scope.unsure != NULL ? xstrdup(scope.unsure) : NULL;
	report->pruned = scope.pruned != NULL ? xstrdup(scope.pruned) : NULL;
	return log_set_check(&scope.logs, err);
}

bool
log_query_errors(const struct log_query *query, struct error_report *report,
                 struct error *err)
{
	auto_error_facts struct error_facts *own =
		query->facts == NULL ? error_facts_read(query->project) : NULL;
	struct log_query errors = *query;

	errors.facts = own != NULL ? own : query->facts;
	errors.terms.level = LEVEL_ERROR;
	errors.terms.signatures = true;
	for (int attempts = 0; !try_errors(&errors, report, err);) {
		error_report_free(report);
		if (!log_set_retry(&attempts, err))
			return false;
	}
	return true;
}
