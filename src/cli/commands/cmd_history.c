/* atlas history */
#include "atlas/base/cells.h"
#include "atlas/base/clock.h"
#include "atlas/log/runs.h"
#include "atlas/privsep/role.h"
#include "atlas/project/names.h"
#include "atlas/reader/reply.h"
#include "atlas/status/summary.h"
#include "cli/commands.h"
#include "cli/log_lines.h"
#include "cli/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define DEFAULT_RUNS 50

enum {
	SERVICE,
	RUN,
	STARTED,
	WHY,
	LASTED,
	ENDED,
	COLUMNS
};

static const char *const titles[COLUMNS] = {"SERVICE", "RUN",    "STARTED",
                                            "WHY",     "LASTED", "ENDED"};

static const struct {
	const char *start, *stop;
} causes[] = {
	[CAUSE_UNKNOWN] = {"unknown", "stopped"},
	[CAUSE_RUNNER] = {PROGRAM " dev started",
                          "stopped with " PROGRAM " dev"},
	[CAUSE_REQUEST] = {"on request", "stopped on request"},
	[CAUSE_WATCH] = {"a file changed", "stopped for a changed file"},
	[CAUSE_CONFIG] = {"config reloaded", "stopped for a changed config"},
	[CAUSE_ACTION] = {"after an action", "paused for an action"},
	[CAUSE_EXIT] = {"automatic restart", "stopped"},
	[CAUSE_UNHEALTHY] = {"automatic restart", "stopped as unhealthy"},
	[CAUSE_MEMORY] = {"automatic restart", "stopped over max_memory"},
};

struct history_view {
	struct call call;
	struct run_summaries runs;
	size_t shown;
	struct stack_status status;
	bool live; /* a runner is up */
};

static bool
has_ended(const struct run_summary *run)
{
	return run->exit.time_us > 0 && !run->exit.watched;
}

/* An action may end before its command is started, and so with no exit. */
static bool
is_running(const struct history_view *view, const struct run_summary *run)
{
	if (!view->live || !run->latest || !run->this_session || has_ended(run))
		return false;
	for (size_t i = view->status.service_count; i < view->status.row_count;
	     i++) {
		const struct service_status *row = &view->status.rows[i];
		auto_free char *stem = names_action_stem(row->name);

		if (row->kind == STATUS_OF_ACTION &&
		    strcmp(stem, run->service) == 0)
			return phase_is_active(row->phase);
	}
	return !run->stopped && strcmp(run->service, STEM_SETUP) != 0;
}

static void
describe_end(const struct history_view *view, const struct run_summary *run,
             struct buf *out)
{
	if (run->stopped && run->stop_cause != CAUSE_EXIT)
		buf_puts(out, causes[run->stop_cause].stop);
	else if (run->exit.time_us > 0)
		journal_describe_exit(out, &run->exit);
	else
		buf_puts(out,
		         is_running(view, run) ? "running" : "not recorded");
	if (run->killed)
		buf_puts(out, "; killed, as it outlasted its stop_timeout");
	if (run->reloads > 0)
		buf_printf(out, "; %zu reload%s", run->reloads,
		           run->reloads == 1 ? "" : "s");
}

static void
describe_length(const struct history_view *view, const struct run_summary *run,
                struct buf *out)
{
	int64_t end_us =
		is_running(view, run) ? clock_wall_us() : run->exit.time_us;
	int64_t us = end_us - run->started.us;

	if (end_us == 0 || us < 0)
		buf_puts(out, "-");
	else if (us < 10 * US_PER_S)
		buf_printf(out, "%.1fs", (double)us / (double)US_PER_S);
	else
		summary_duration(us / US_PER_S, out);
}

/* Row 0 has the titles. */
static void
make_row(const struct history_view *view, size_t row, struct buf cells[COLUMNS])
{
	for (size_t i = 0; i < COLUMNS; i++) {
		cells[i].len = 0;
		buf_puts(&cells[i], row == 0 ? titles[i] : "");
	}
	if (row == 0)
		return;

	const struct run_summary *run = &view->runs.items[row - 1];
	buf_puts(&cells[SERVICE], run->service);
	buf_printf(&cells[RUN], "%" PRIu32, run->number);
	log_time_write(&cells[STARTED], run->started);
	buf_puts(&cells[WHY], causes[run->cause].start);
	if (run->detail[0] != '\0')
		buf_puts(&cells[WHY], ": ");
	reply_text(&view->call, span_of(run->detail), &cells[WHY]);
	describe_length(view, run, &cells[LASTED]);
	describe_end(view, run, &cells[ENDED]);
}

static void
print_table(const struct history_view *view)
{
	struct buf cells[COLUMNS] = {0};
	int widths[COLUMNS] = {0};

	cells_init();
	for (size_t row = 0; row <= view->shown; row++) {
		make_row(view, row, cells);
		for (size_t i = 0; i < COLUMNS; i++)
			widths[i] = MAX(widths[i],
			                cells_width(buf_span(&cells[i])));
	}
	for (size_t row = 0; row <= view->shown; row++) {
		bool crashed = row > 0 &&
		               view->runs.items[row - 1].exit.crashed &&
		               view->runs.items[row - 1].exit.time_us > 0;

		make_row(view, row, cells);
		for (size_t i = 0; i < COLUMNS; i++) {
			print_span(row == 0                ? INK_FAINT
			           : crashed && i == ENDED ? INK_BAD
			                                   : INK_PLAIN,
			           buf_span(&cells[i]));
			if (i < ENDED)
				printf("%*s",
				       widths[i] + 2 -
				               cells_width(buf_span(&cells[i])),
				       "");
		}
		putchar('\n');
	}
	for (size_t i = 0; i < COLUMNS; i++)
		buf_free(&cells[i]);
}

static json_t *
time_or_null(const struct run_summary *run, int64_t us)
{
	return us > 0 ? log_lines_timestamp(
				(struct log_time){us, run->started.zone_s})
	              : json_null();
}

static void
print_runs_as_json(const struct history_view *view)
{
	json_auto_t *rows = json_array();

	for (size_t i = 0; i < view->shown; i++) {
		const struct run_summary *run = &view->runs.items[i];

		json_array_append_new(
			rows,
			json_pack("{s:s, s:I, s:o, s:s, s:o, s:o, s:I, s:b, "
		                  "s:s?, s:b, s:o, s:o?, s:I}",
		                  "service", run->service, "run",
		                  (json_int_t)run->number, "started",
		                  time_or_null(run, run->started.us), "cause",
		                  journal_cause_name(run->cause), "detail",
		                  json_from_text(run->detail[0] != '\0'
		                                         ? run->detail
		                                         : NULL),
		                  "ready", time_or_null(run, run->ready_us),
		                  "reloads", (json_int_t)run->reloads,
		                  "running", is_running(view, run),
		                  "stopped_for",
		                  run->stopped
		                          ? journal_cause_name(run->stop_cause)
		                          : NULL,
		                  "killed", run->killed, "ended",
		                  time_or_null(run, has_ended(run)
		                                            ? run->exit.time_us
		                                            : 0),
		                  "exit",
		                  run->exit.time_us > 0
		                          ? log_lines_exit(&run->exit)
		                          : NULL,
		                  "bytes", (json_int_t)run->bytes));
	}
	print_json(rows, JSON_INDENT(2));
}

static void
history_view_free(struct history_view *view)
{
	run_summaries_free(&view->runs);
	status_free(&view->status);
}

static int
run(const struct invocation *invocation, struct error *err)
{
	CLEANUP(history_view_free) struct history_view view = {0};
	auto_error struct error absent = {0};
	struct log_query query = {0};

	if (!log_lines_narrow(invocation, &query, err))
		return EXIT_USAGE;
	if (!cli_call_begin(&view.call, invocation, err) ||
	    !viewer_confine(view.call.project, err))
		return EXIT_FAILURE;
	query.project = view.call.project;
	view.live = status_load(query.project, &view.status, &absent);
	if (!log_query_runs(&query, &view.runs, err))
		return EXIT_FAILURE;
	view.shown = MIN(view.runs.count,
	                 query.runs > 0 ? query.runs : DEFAULT_RUNS);
	if (flag_given(invocation, "json"))
		print_runs_as_json(&view);
	else if (view.shown > 0)
		print_table(&view);
	else
		print_aside("(no runs)");
	if (view.shown < view.runs.count)
		print_aside("(older runs: %zu; --runs all lists them)",
		            view.runs.count - view.shown);
	return EXIT_SUCCESS;
}

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "runs",
         .letter = 'r',
         .value = "N|all",
         .help = "how many (default: 50)"},
	{.name = "json", .help = "print an array of objects"},
	{0},
};

const struct command cmd_history = {
	.name = "history",
	.operands = "[SERVICE]",
	.max_operands = 1,
	.summary =
		"List the runs, newest first: why each began and how it ended.",
	.flags = flags,
	.run = run,
};
