/* atlas status */
#include "atlas/base/alloc.h"
#include "atlas/base/cells.h"
#include "atlas/project/names.h"
#include "atlas/status/summary.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/reader_call.h"

#include <stdio.h>

#define NAME_TITLE "SERVICE"
#define GAP 2

static const enum ink inks[] = {
	[TONE_IDLE] = INK_FAINT,
	[TONE_GOOD] = INK_GOOD,
	[TONE_BUSY] = INK_WARN,
	[TONE_BAD] = INK_BAD,
};

/* The name comes first, and then the facts. */
#define COLUMNS (1 + FACT_COUNT)

struct row {
	struct buf cells[COLUMNS];
	enum ink inks[COLUMNS];
};

struct table {
	struct row *rows;
	size_t count;
};

static void
table_free(struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		for (size_t column = 0; column < COLUMNS; column++)
			buf_free(&table->rows[i].cells[column]);
	free(table->rows);
}

static void
add_titles(struct table *table)
{
	struct row *row = array_push(table->rows, table->count);

	for (size_t i = 0; i < COLUMNS; i++) {
		buf_puts(&row->cells[i],
		         i > 0 ? fact_columns[i - 1].title : NAME_TITLE);
		row->inks[i] = INK_FAINT;
	}
}

static void
add_row(struct table *table, const char *prefix, const char *name,
        const json_t *source)
{
	struct row *row = array_push(table->rows, table->count);
	enum tone tone = summary_tone(source);

	buf_printf(&row->cells[0], "%s%s", prefix, name);
	for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
		struct buf *cell = &row->cells[1 + fact];

		summary_fact(source, fact, 0, cell);
		if (cell->len == 0 && fact != FACT_NOTE) {
			buf_putc(cell, '-');
			row->inks[1 + fact] = INK_FAINT;
		}
	}
	row->inks[1 + FACT_STATE] = inks[tone];
	row->inks[1 + FACT_NOTE] = tone != TONE_GOOD ? inks[tone] : INK_FAINT;
	/* A row is one line, so that no text can pass for another. */
	for (size_t i = 0; i < COLUMNS; i++)
		for (size_t at = 0; at < row->cells[i].len; at++)
			if (strchr("\t\n", row->cells[i].data[at]) != NULL)
				row->cells[i].data[at] = ' ';
}

static void
print_row(const struct row *row, const int *widths)
{
	int owed = 0;

	for (size_t i = 0; i < COLUMNS; i++) {
		struct span text = buf_span(&row->cells[i]);
		int slack = widths[i] - cells_width(text);
		bool right = i > 0 && fact_columns[i - 1].numeric;

		if (text.len > 0)
			printf("%*s", owed + (right ? slack : 0), "");
		print_span(row->inks[i], text);
		owed = GAP + (right ? 0 : slack);
	}
	putchar('\n');
}

static void
print_table(const struct table *table)
{
	int widths[COLUMNS] = {0};

	cells_init();
	for (size_t i = 0; i < table->count; i++)
		for (size_t column = 0; column < COLUMNS; column++) {
			int width = cells_width(
				buf_span(&table->rows[i].cells[column]));

			if (width > widths[column])
				widths[column] = width;
		}
	for (size_t i = 0; i < table->count; i++)
		print_row(&table->rows[i], widths);
}

static void
print_stack(const json_t *status)
{
	CLEANUP(table_free) struct table table = {0};
	json_t *tunnel = json_object_get(status, "tunnel"), *row;
	const char *label;
	size_t index;

	add_titles(&table);
	json_array_foreach(json_object_get(status, "services"), index, row)
		add_row(&table, "", json_get_text(row, "name"), row);
	if (json_is_object(tunnel))
		add_row(&table, "", STEM_TUNNEL, tunnel);
	json_object_foreach(json_object_get(status, "actions"), label, row)
		add_row(&table, "action:", label, row);
	print_table(&table);
}

static void
print_status(const json_t *status)
{
	const json_t *setup = json_object_get(status, "setup");
	bool running = json_get_bool(status, "running");

	if (running)
		print_stack(status);
	else
		print_text(
			INK_PLAIN,
			"atlas dev is not running (%s); start it with: atlas "
			"dev\n",
			json_get_text(status, "reason"));
	if (running && strcmp(json_get_text(setup, "state"), "running") == 0)
		print_text(INK_WARN, "setup is running: %s\n",
		           json_get_text(setup, "command"));
	if (strcmp(json_get_text(setup, "state"), "failed") == 0)
		print_text(INK_BAD, "setup failed: %s\n",
		           json_get_text(setup, "reason"));
	if (*json_get_text(status, "problem") != '\0')
		print_text(INK_BAD, "problem: %s\n",
		           json_get_text(status, "problem"));
}

static int
exit_status(const json_t *status)
{
	json_t *row;
	size_t index;

	if (!json_get_bool(status, "running"))
		return EXIT_NOT_RUNNING;
	json_array_foreach(json_object_get(status, "services"), index, row)
		if (summary_tone(row) == TONE_BAD)
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

static int
run(const struct invocation *invocation, struct error *err)
{
	json_auto_t *args = json_object();
	auto_buf struct buf reply = {0};
	struct call call = {0};

	if (!local_begin(&call, invocation, err) ||
	    !local_call(&call, "atlas_status", args, &reply, err))
		return EXIT_FAILURE;

	json_auto_t *status = json_loadb(reply.data, reply.len, 0, NULL);
	if (flag_given(invocation, "json"))
		print_json(status, JSON_INDENT(2));
	else
		print_status(status);
	return exit_status(status);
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
