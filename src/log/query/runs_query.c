#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "atlas/log/runs.h"
#include "log/query/log_set.h"
#include "log/store/store_session.h"
#include "log/store/timeline.h"

#define SAME_EDIT_US 50000

void
run_summaries_free(struct run_summaries *runs)
{
	while (runs->count > 0)
		free(runs->items[--runs->count].service);
	free(steal(&runs->items));
}

static void
add_event(struct run_summary *run, const struct journal_event *event)
{
	switch (event->type) {
	case JOURNAL_START:
		if (event->cause == CAUSE_UNKNOWN)
			break;
		run->started.us = event->time_us;
		run->cause = event->cause;
		memcpy(run->detail, event->detail, sizeof(run->detail));
		break;
	case JOURNAL_READY:
		run->ready_us =
			run->ready_us != 0 ? run->ready_us : event->time_us;
		break;
	case JOURNAL_RELOAD:
		if (run->exit.time_us != 0 && !run->exit.watched)
			break;
		run->reloads++;
		run->reloaded_us = event->time_us;
		run->stopped = false;
		run->exit.time_us = 0;
		break;
	case JOURNAL_STOP:
		/* What a program has left behind is stopped after its end. */
		if (run->exit.time_us != 0 && !run->exit.watched)
			break;
		/* A watcher's stop may lie inside a reload that is counted. */
		run->reloads -=
			event->cause == CAUSE_WATCH && run->reloads > 0 &&
			run->reloaded_us + SAME_EDIT_US >= event->time_us;
		run->stopped = true;
		run->stop_cause = event->cause;
		break;
	case JOURNAL_KILL:
		run->killed = true;
		break;
	case JOURNAL_EXIT:
		run->exit = *event;
		break;
	case JOURNAL_ROTATE:
	case JOURNAL_REMOVE:
		break;
	}
}

/* Without a journal, a run began with its first line. */
static struct run_summary
summary_of(struct log_file *log)
{
	struct timeline timeline = timeline_begin(log);
	auto_buf struct buf name = {0};

	utf8_repair(&name, span_of(log->stem));
	return (struct run_summary){
		.service = buf_take(&name),
		.number = log->run.id.run,
		.latest = log->run.age == 0,
		.started =
			timeline_near(log, 0, 0, timeline_date(&timeline, 0))};
}

static bool
add_log(struct log_set *set, struct history *history, void *arg,
        struct error *err)
{
	struct run_summaries *runs = arg;
	auto_journal struct journal journal =
		journal_read(history->project, history->stem);
	size_t file = set->count, event = 0;

	if (!log_set_add(set, history, (struct segment_id){0}, err))
		return false;
	while (file < set->count) {
		struct run_summary run = summary_of(set->ranges[file].log);

		for (; file < set->count &&
		       set->ranges[file].log->run.id.run == run.number;
		     file++)
			run.bytes += set->ranges[file].log->size;
		for (; event < journal.count &&
		       journal.events[event].at.segment.run <= run.number;
		     event++)
			if (journal.events[event].at.segment.run == run.number)
				add_event(&run, &journal.events[event]);
		/* Such as runner.log, which most often is empty. */
		if (run.bytes == 0 && !history->stored)
			free(run.service);
		else
			*array_push(runs->items, runs->count) = run;
	}
	return true;
}

static int
newest_first(const void *left, const void *right)
{
	const struct run_summary *a = left, *b = right;
	int order = strcmp(a->service, b->service);

	if (a->started.us != b->started.us)
		return a->started.us < b->started.us ? 1 : -1;
	return order != 0 ? order : COMPARE(b->number, a->number);
}

static bool
try_runs(const struct log_query *query, struct run_summaries *runs,
         struct error *err)
{
	auto_log_set struct log_set set = {0};

	run_summaries_free(runs);
	return log_set_open(&set, query, add_log, runs, err);
}

bool
log_query_runs(const struct log_query *query, struct run_summaries *runs,
               struct error *err)
{
	int64_t session_us = store_session_read(query->project);

	for (int attempts = 0; !try_runs(query, runs, err);)
		if (!log_set_retry(&attempts, err))
			return false;
	for (size_t i = 0; i < runs->count; i++)
		runs->items[i].this_session =
			runs->items[i].cause != CAUSE_UNKNOWN &&
			runs->items[i].started.us >= session_us;
	if (runs->count > 0)
		qsort(runs->items, runs->count, sizeof(*runs->items),
		      newest_first);
	return true;
}
