/* atlas status and atlas dev --status: one table, in two layouts. */
#include "atlas/base/cells.h"
#include "atlas/privsep/role.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/status_tool.h"
#include "atlas/status/summary.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/reader_call.h"

#include <inttypes.h>
#include <stdio.h>

static const enum ink inks[] = {
	[TONE_IDLE] = INK_FAINT,
	[TONE_GOOD] = INK_GOOD,
	[TONE_BUSY] = INK_WARN,
	[TONE_BAD] = INK_BAD,
};

struct table_layout {
	bool for_scripts; /* fixed widths, no colour, all to the left */
	size_t count;
	struct {
		enum column what;
		int width;
	} columns[1 + USUAL_COLUMNS];
};

/* Appends a cell of a row, or with NULL its title. Returns its colour. */
static enum ink
make_cell(const struct call *call, const struct service_status *row,
          enum column column, struct buf *out)
{
	auto_buf struct buf text = {0};

	if (row == NULL) {
		buf_puts(out, column_styles[column].title);
		return INK_FAINT;
	}
	summary_cell(row, column, 0, &text);
	if (text.len == 0) {
		buf_puts(out, column != COLUMN_NOTE ? "-" : "");
		return INK_FAINT;
	}
	reply_text(call, buf_span(&text), out);
	/* A row is one line, so that no text can pass for another. */
	for (size_t at = 0; at < out->len; at++)
		if (out->data[at] == '\t' || out->data[at] == '\n')
			out->data[at] = ' ';

	enum tone tone = summary_tone(row);

	if (column == COLUMN_NOTE && tone == TONE_GOOD)
		return INK_FAINT;
	return column == COLUMN_STATE || column == COLUMN_NOTE ? inks[tone]
	                                                       : INK_PLAIN;
}

static void
widen(const struct call *call, struct table_layout *layout,
      const struct service_status *row)
{
	for (size_t i = 0; i < layout->count; i++) {
		auto_buf struct buf cell = {0};

		make_cell(call, row, layout->columns[i].what, &cell);

		int width = cells_width(buf_span(&cell));
		if (width > layout->columns[i].width)
			layout->columns[i].width = width;
	}
}

static void
print_row(const struct call *call, const struct table_layout *layout,
          const struct service_status *row)
{
	int owed = 0;

	for (size_t i = 0; i < layout->count; i++) {
		enum column column = layout->columns[i].what;
		auto_buf struct buf cell = {0};
		enum ink ink = make_cell(call, row, column, &cell);
		int slack =
			layout->columns[i].width - cells_width(buf_span(&cell));
		bool right =
			column_styles[column].numeric && !layout->for_scripts;

		if (cell.len > 0)
			printf("%*s", owed + (right ? slack : 0), "");
		print_span(layout->for_scripts ? INK_PLAIN : ink,
		           buf_span(&cell));
		owed = (layout->for_scripts ? 1 : 2) +
		       (right || slack < 0 ? 0 : slack);
	}
	putchar('\n');
}

/* A line of a label and a text, masked; nothing if the text is NULL. */
static void
print_remark(const struct call *call, enum ink ink, const char *label,
             const char *text)
{
	auto_buf struct buf masked = {0};

	if (text == NULL)
		return;
	reply_text(call, span_of(text), &masked);
	print_text(ink, "%s%s\n", label, buf_string(&masked));
}

int
dev_status_print(const struct project *project)
{
	const struct call call = {.project = project};
	auto_error struct error err = {0};
	auto_status struct stack_status status = {0};
	struct table_layout layout = {.for_scripts = true,
	                              .count = 3,
	                              .columns = {{COLUMN_NAME, 20},
	                                          {COLUMN_PLAIN_STATE, 9},
	                                          {COLUMN_PORT, 6},
	                                          {COLUMN_READY, 6}}};

	if (!status_load(project, &status, &err)) {
		print_text(INK_PLAIN, PROGRAM " dev not running (%s)\n",
		           err.text);
		return EXIT_NOT_RUNNING;
	}
	printf(PROGRAM " dev running (pid %" PRId64 ", updated %" PRId64
	               "s ago)\n",
	       status.pid, status_age(&status));
	if (status.detachable)
		printf("mode: runner · %" PRId64 " attached\n", status.clients);
	else
		puts("mode: tui");
	print_remark(&call, INK_PLAIN, "sandbox: ", status.sandbox_open);
	print_remark(&call, INK_PLAIN, "problem: ", status.problem);
	for (size_t i = 0; i < status.service_count; i++)
		if (status.rows[i].ready >= 0)
			layout.count = 4;
	layout.columns[layout.count++].what = COLUMN_HEALTH;
	cells_init();
	print_row(&call, &layout, NULL);
	for (size_t i = 0;
	     i < status.row_count && status.rows[i].kind != STATUS_OF_ACTION;
	     i++) {
		print_row(&call, &layout, &status.rows[i]);
		print_remark(&call, INK_PLAIN, "  ↳ ", status.rows[i].note);
		print_remark(&call, INK_PLAIN, "  ↳ ",
		             status.rows[i].probe_error);
	}
	return EXIT_SUCCESS;
}

static void
print_table(const struct call *call, const struct stack_status *status)
{
	struct table_layout layout = {.count = 1,
	                              .columns = {{COLUMN_NAME, 0}}};

	for (enum column column = 0; column < USUAL_COLUMNS; column++)
		layout.columns[layout.count++].what = column;
	cells_init();
	widen(call, &layout, NULL);
	for (size_t i = 0; i < status->row_count; i++)
		widen(call, &layout, &status->rows[i]);
	print_row(call, &layout, NULL);
	for (size_t i = 0; i < status->row_count; i++)
		print_row(call, &layout, &status->rows[i]);
}

static void
print_setup(const struct call *call, const json_t *setup, bool running)
{
	struct span state = span_of(json_get_text(setup, "state"));

	if (running && span_is(state, "running"))
		print_remark(call, INK_WARN, "setup is running: ",
		             json_get_text(setup, "command"));
	if (span_is(state, "failed"))
		print_remark(call, INK_BAD,
		             "setup failed: ", json_get_text(setup, "reason"));
}

static int
run(const struct invocation *invocation, struct error *err)
{
	auto_status struct stack_status status = {0};
	auto_error struct error absence = {0};
	struct call call = {0};

	if (!cli_call_begin(&call, invocation, err) ||
	    !viewer_confine(call.project, err))
		return EXIT_FAILURE;

	bool running = status_load(call.project, &status, &absence);

	if (!running && project_is_out_of_reach(&absence)) {
		error_set(err, "%s", absence.text);
		return EXIT_FAILURE;
	}

	status_add_error_counts(call.project, &status);

	json_auto_t *reply = reader_describe_status(call.project, &status,
	                                            running ? NULL : &absence);

	if (flag_given(invocation, "json")) {
		reply_mask(&call, reply);
		print_json(reply, JSON_INDENT(2));
	} else {
		if (running)
			print_table(&call, &status);
		else if (absence.code == PROJECT_UNKNOWN)
			print_text(INK_PLAIN, "%s\n", absence.text);
		else
			print_text(INK_PLAIN,
			           PROGRAM " dev is not running (%s); start it "
			                   "with: " PROGRAM " dev\n",
			           absence.text);
		print_setup(&call, json_object_get(reply, "setup"), running);
		print_remark(&call, INK_PLAIN, "sandbox: ", status.sandbox);
		print_remark(&call, INK_WARN, "  ", status.sandbox_open);
		print_remark(&call, INK_BAD, "problem: ", status.problem);
		print_remark(&call, INK_PLAIN, "project: ",
		             absence.code != PROJECT_UNKNOWN
		                     ? call.project->root
		                     : NULL);
	}
	for (size_t i = 0; i < status.service_count; i++)
		if (summary_tone(&status.rows[i]) == TONE_BAD)
			return EXIT_FAILURE;
	return running ? EXIT_SUCCESS : EXIT_NOT_RUNNING;
}

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "json", .help = "print what the atlas_status tool answers"},
	FLAG_NO_MASK,
	{0},
};

const struct command cmd_status = {
	.name = "status",
	.summary = "Show each service's state, port, uptime, memory and note.\n"
		   "Exits 1 if a service has failed, and 3 if nothing runs.",
	.flags = flags,
	.run = run,
};
