/* atlas errors */
#include "atlas/log/errors.h"
#include "atlas/privsep/role.h"
#include "cli/commands.h"
#include "cli/log_lines.h"
#include "cli/print.h"

#include <stdio.h>

static json_t *
time_as_json(struct log_time time)
{
	auto_buf struct buf text = {0};

	log_time_write(&text, time);
	return json_from_bytes(buf_span(&text));
}

static json_t *
entry_as_json(const struct error_entry *entry, bool current)
{
	const struct log_record *first = &entry->lines.items[0];
	json_t *lines = json_array();

	for (size_t i = 0; i < entry->lines.count; i++)
		json_array_append_new(
			lines, json_from_bytes(entry->lines.items[i].text));

	json_t *object = json_pack(
		"{s:s, s:I, s:I, s:o, s:o, s:o, s:b, s:o?}", "service",
		first->service, "line_no", (json_int_t)first->line, "count",
		(json_int_t)entry->count, "first", time_as_json(entry->first),
		"last", time_as_json(entry->last), "lines", lines, "current",
		current, "exit",
		entry->crashed ? log_lines_exit(&entry->exit) : NULL);

	log_lines_add_origin(object, first);
	return object;
}

/* A script that asks whether the array is empty means the current errors. */
static void
print_as_json(const struct error_report *report, struct span notices,
              bool earlier)
{
	json_auto_t *errors = json_array();

	for (size_t i = 0; i < report->current.count; i++)
		json_array_append_new(
			errors,
			entry_as_json(&report->current.entries[i], true));
	for (size_t i = 0; earlier && i < report->earlier.count; i++)
		json_array_append_new(
			errors,
			entry_as_json(&report->earlier.entries[i], false));
	if (report->current.distinct == 0)
		notices = span_after_line(notices);
	log_lines_notices(notices);
	if (!earlier && report->earlier.distinct > 0)
		print_aside("(earlier errors: %zu; --earlier lists them)",
		            report->earlier.distinct);
	print_json(errors, JSON_INDENT(2));
}

static void
print_entry(const struct error_entry *entry)
{
	auto_buf struct buf tag = {0}, facts = {0};

	log_record_write_tag(&tag, &entry->lines.items[0]);
	error_entry_write_facts(&facts, entry);
	print_span(INK_BAD, buf_span(&tag));
	print_span(INK_FAINT, buf_span(&facts));
	for (size_t i = 0; i < entry->lines.count; i++) {
		fputs("\n  ", stdout);
		print_span(INK_PLAIN, entry->lines.items[i].text);
	}
	putchar('\n');
}

static void
print_entries(const struct error_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		if (i > 0)
			putchar('\n');
		print_entry(&list->entries[i]);
	}
}

static void
print_as_text(const struct error_report *report, struct span notices,
              bool whole)
{
	auto_buf struct buf earlier = {0};

	print_span(INK_FAINT, notices);
	print_entries(&report->current);
	error_report_write_earlier(&earlier, report, SIZE_MAX);
	if (earlier.len > 0 && report->current.count > 0)
		putchar('\n');
	if (whole && earlier.len > 0) {
		print_span(INK_FAINT, SPAN(ERRORS_EARLIER));
		print_entries(&report->earlier);
	} else {
		print_span(INK_FAINT, buf_span(&earlier));
	}
}

static int
run(const struct invocation *invocation, struct error *err)
{
	struct log_query query = {.limit = ERRORS_DEFAULT_LIMIT};
	auto_error_report struct error_report report = {0};
	auto_buf struct buf notices = {0};
	struct call call = {0};

	if (!log_lines_narrow(invocation, &query, err) ||
	    !log_lines_count(invocation, "limit", &query.limit, err))
		return EXIT_USAGE;
	if (!cli_call_begin(&call, invocation, err) ||
	    !viewer_confine(call.project, err))
		return EXIT_FAILURE;
	query.project = call.project;
	if (!log_query_errors(&query, &report, err))
		return EXIT_FAILURE;
	error_report_write_notices(&notices, &report, report.current.count);
	if (flag_given(invocation, "json"))
		print_as_json(&report, buf_span(&notices),
		              flag_given(invocation, "earlier"));
	else
		print_as_text(&report, buf_span(&notices),
		              flag_given(invocation, "earlier"));
	return EXIT_SUCCESS;
}

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "limit",
         .letter = 'n',
         .value = "N",
         .help = "how many distinct errors (default: 20)"},
	{.name = "earlier", .help = "show the earlier errors whole too"},
	FLAG_EXCLUDE,
	FLAG_SINCE,
	{.name = "json", .help = "print an array of objects"},
	FLAG_NO_MASK,
	{0},
};

const struct command cmd_errors = {
	.name = "errors",
	.operands = "[SERVICE]",
	.max_operands = 1,
	.summary = "List the failures in the logs, with their causes.",
	.flags = flags,
	.run = run,
};
