#include "log/query/error_scope.h"
#include "atlas/base/alloc.h"
#include "log/store/timeline.h"

#include <sys/param.h>

/* The kernel dates files by a clock that lags by up to a tick. */
#define FILE_CLOCK_LAG_US 10000

#define PAUSE_US 20000

#define END ((struct log_position){{UINT32_MAX, 0}, 0})

/* What one log's journal says. */
struct log_events {
	struct journal journal;
	struct log_position cleared; /* errors before it are earlier ones */
	int64_t cleared_us;
	bool unsure;
	struct stopping {
		struct log_position from, to;
	} * stops;
	size_t stop_count;
};

static void
log_events_free(struct log_events *events)
{
	journal_free(&events->journal);
	free(events->stops);
}

static struct log_position
run_start(uint32_t run)
{
	return (struct log_position){{run, 1}, 0};
}

static void
clear_errors(struct log_events *events, struct log_position at, int64_t time_us)
{
	if (log_position_compare(at, events->cleared) >= 0) {
		events->cleared = at;
		events->cleared_us = time_us;
	}
}

/* A stop lasts until the program is reloaded, or else to the end of its run. */
static void
read_events(struct log_events *events)
{
	struct stopping *open = NULL;

	for (size_t i = 0; i < events->journal.count; i++) {
		const struct journal_event *event = &events->journal.events[i];

		if (open != NULL &&
		    log_position_compare(event->at, open->to) >= 0)
			open = NULL;
		if (open != NULL && event->type == JOURNAL_RELOAD)
			steal(&open)->to = event->at;
		if (open == NULL && event->type == JOURNAL_STOP) {
			open = array_push(events->stops, events->stop_count);
			*open = (struct stopping){
				event->at,
				run_start(event->at.segment.run + 1)};
		}
		if (journal_event_clears_errors(event))
			clear_errors(events, event->at, event->time_us);
	}
}

static const struct journal_event *
start_of(const struct journal *journal, uint32_t run)
{
	for (size_t i = journal->count; i-- > 0;)
		if (journal->events[i].type == JOURNAL_START &&
		    journal->events[i].at.segment.run == run)
			return &journal->events[i];
	return NULL;
}

/*
 * Another runner keeps no journal, and ours may be lost. The status still
 * counts the automatic restarts that led to the latest run.
 */
static void
judge_unknown_starts(struct log_events *events, const struct error_scope *scope,
                     const struct history *history)
{
	const struct service_status *service = status_find(
		&scope->query->facts->status, STATUS_OF_SERVICE, history->stem);
	int64_t restarts = service != NULL ? service->restarts : 0;
	uint32_t run = history->latest_run;

	for (size_t i = history->count; run > events->cleared.segment.run;) {
		const struct journal_event *start =
			start_of(&events->journal, run);

		events->unsure |= start == NULL && history->stored &&
		                  (i < history->count ||
		                   !history->segments[i - 1].foreign ||
		                   events->journal.count == 0);
		if ((start == NULL || start->cause == CAUSE_UNKNOWN) &&
		    history->latest_run - run >= restarts)
			clear_errors(events, run_start(run), 0);
		while (i > 0 && history->segments[i - 1].id.run >= run)
			i--;
		run = i > 0 ? history->segments[i - 1].id.run : 0;
	}
}

/* Its service was renamed or is lazy, or its action has not run since. */
static bool
predates_session(const struct log_events *events,
                 const struct error_scope *scope, const struct history *history)
{
	const struct journal_event *start =
		start_of(&events->journal, history->latest_run);
	const struct segment *last = &history->segments[history->count - 1];

	if (start != NULL && start->cause != CAUSE_UNKNOWN)
		return start->time_us < scope->query->facts->session_us;
	return last->place != PLACE_HISTORY &&
	       last->info.modified_ns / 1000 + FILE_CLOCK_LAG_US <
	               scope->query->facts->session_us;
}

/* Where a position lies in a segment: 0 if before it, its size if after. */
static size_t
offset_in(const struct log_file *log, struct log_position at)
{
	int order = segment_id_compare(at.segment, log->run.id);

	return order < 0   ? 0
	       : order > 0 ? log->size
	                   : MIN(at.offset, log->size);
}

/*
 * A trace may go on for seconds, but a pause where a stretch starts shows that
 * none from before a reload does.
 */
static bool
follows_a_pause(struct log_file *log, size_t offset)
{
	struct timeline timeline = timeline_begin(log);

	if (offset == 0 || log->times == NULL)
		return false;

	int64_t after_us = timeline_date(&timeline, offset);

	return after_us - timeline_date(&timeline,
	                                log_line_start(log, offset - 1)) >=
	       PAUSE_US;
}

/* start is where the period does. */
static void
add_stretch(struct error_period *period, struct log_file *log, size_t start,
            size_t from, size_t to)
{
	if (from < to)
		*array_push(period->stretches.ranges,
		            period->stretches.count) = (struct scan_range){
			.log = log,
			.from = from,
			.to = to,
			.fresh = from == start && follows_a_pause(log, from)};
}

/* *next is the first stop that does not end before the segment. */
static void
add_stretches(struct error_scope *scope, const struct log_events *events,
              struct log_file *log, size_t *next)
{
	size_t cleared = offset_in(log, events->cleared);
	size_t from = timeline_offset_since(log, scope->query->since_us);

	for (;; ++*next) {
		struct stopping stop = *next < events->stop_count
		                               ? events->stops[*next]
		                               : (struct stopping){END, END};
		size_t to = offset_in(log, stop.from);

		if (!scope->query->current_only)
			add_stretch(&scope->earlier, log, 0, from,
			            MIN(to, cleared));
		add_stretch(&scope->current, log, cleared, MAX(from, cleared),
		            to);
		if (segment_id_compare(stop.to.segment, log->run.id) > 0)
			return;
		from = MAX(from, offset_in(log, stop.to));
	}
}

static void
add_crash(struct error_scope *scope, const struct log_events *events,
          const struct journal_event *exit, const struct scan_range *range)
{
	int order = log_position_compare(exit->at, events->cleared);
	bool current = order > 0 ||
	               (order == 0 && exit->time_us >= events->cleared_us);
	struct error_period *period =
		current ? &scope->current : &scope->earlier;

	if (current || !scope->query->current_only)
		*array_push(period->crashes, period->crash_count) =
			(struct crash){.exit = *exit,
		                       .log = range->log,
		                       .offset =
		                               offset_in(range->log, exit->at)};
}

/* A crash goes with the last segment of its run that has output before it. */
static void
add_crashes(struct error_scope *scope, const struct log_events *events,
            size_t first)
{
	const struct scan_range *ranges = scope->logs.ranges;

	for (size_t i = 0, at = first; i < events->journal.count; i++) {
		const struct journal_event *exit = &events->journal.events[i];
		uint32_t run = exit->at.segment.run;

		if (exit->type != JOURNAL_EXIT || !exit->crashed ||
		    exit->time_us < scope->query->since_us)
			continue;
		while (at + 1 < scope->logs.count &&
		       (ranges[at].log->run.id.run < run ||
		        offset_in(ranges[at + 1].log, exit->at) > 0))
			at++;
		if (ranges[at].log->run.id.run == run)
			add_crash(scope, events, exit, &ranges[at]);
	}
}

static void
note_limits(struct error_scope *scope, const struct log_events *events,
            size_t first)
{
	for (size_t i = first; i < scope->logs.count; i++) {
		struct log_file *log = scope->logs.ranges[i].log;

		if (events->unsure || events->journal.damaged)
			scope->unsure = log->stem;
		if (log->after_gap &&
		    segment_id_compare(log->run.id, events->cleared.segment) >
		            0 &&
		    timeline_start(log) >= scope->query->since_us)
			scope->pruned = log->stem;
	}
}

static bool
choose(struct log_set *set, struct history *history, void *arg,
       struct error *err)
{
	struct error_scope *scope = arg;
	CLEANUP(log_events_free) struct log_events events = {0};
	size_t first = set->count, next_stop = 0;

	if (history->stored)
		events.journal = journal_read(history->project, history->stem);
	read_events(&events);
	judge_unknown_starts(&events, scope, history);
	if (predates_session(&events, scope, history))
		clear_errors(&events, END, 0);
	if (!log_set_add(set, history,
	                 scope->query->current_only ? events.cleared.segment
	                                            : (struct segment_id){0},
	                 err))
		return false;
	for (size_t i = first; i < set->count; i++)
		add_stretches(scope, &events, set->ranges[i].log, &next_stop);
	if (set->count > first)
		add_crashes(scope, &events, first);
	note_limits(scope, &events, first);
	return true;
}

bool
error_scope_open(struct error_scope *scope, struct error *err)
{
	return log_set_open(&scope->logs, scope->query, choose, scope, err);
}

static void
period_free(struct error_period *period)
{
	free(period->stretches.ranges);
	free(period->crashes);
}

void
error_scope_free(struct error_scope *scope)
{
	period_free(&scope->current);
	period_free(&scope->earlier);
	log_set_free(&scope->logs);
}
