/* atlas errors */
#include "atlas/log/errors.h"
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
entry_as_json(const struct error_entry *entry)
{
	const struct log_record *first = &entry->lines.items[0];
	json_t *lines = json_array();

	for (size_t i = 0; i < entry->lines.count; i++)
		json_array_append_new(
			lines, json_from_bytes(entry->lines.items[i].text));
	return json_pack("{s:s, s:I, s:I, s:o, s:o, s:o}", "service",
	                 first->service, "line_no", (json_int_t)first->line,
	                 "count", (json_int_t)entry->count, "first",
	                 time_as_json(entry->first), "last",
	                 time_as_json(entry->last), "lines", lines);
}

static void
print_as_json(const struct error_report *report, struct span notices)
{
	json_auto_t *errors = json_array();

	for (size_t i = 0; i < report->count; i++)
		json_array_append_new(errors,
		                      entry_as_json(&report->entries[i]));
	log_lines_notices(notices);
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
print_as_text(const struct error_report *report, struct span notices)
{
	print_span(INK_FAINT,
	           report->distinct > 0 ? notices : SPAN("(no errors)\n"));
	for (size_t i = 0; i < report->count; i++) {
		if (i > 0)
			putchar('\n');
		print_entry(&report->entries[i]);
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
	if (!cli_call_begin(&call, invocation, err))
		return EXIT_FAILURE;
	query.project = call.project;
	if (!log_query_errors(&query, &report, err))
		return EXIT_FAILURE;
	error_report_write_notices(&notices, &report, report.count);
	if (flag_given(invocation, "json"))
		print_as_json(&report, buf_span(&notices));
	else
		print_as_text(&report, buf_span(&notices));
	return EXIT_SUCCESS;
}

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "limit",
         .letter = 'n',
         .value = "N",
         .help = "how many distinct errors (default: 20)"},
	FLAG_SINCE,
	{.name = "json", .help = "print an array of objects"},
	FLAG_NO_MASK,
	{0},
};

const struct command cmd_errors = {
	.name = "errors",
	.operands = "[SERVICE]",
	.max_operands = 1,
	.summary = "List the distinct errors in the logs, newest first.",
	.flags = flags,
	.run = run,
};
