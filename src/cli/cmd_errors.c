/* atlas errors */
#include "cli/commands.h"
#include "cli/log_lines.h"
#include "cli/print.h"

#include <stdio.h>

#define INDENT "  "

/* Takes "NAME VALUE" off "count 3, first 10:00:00, last 10:02:00". */
static struct span
next_value(struct span *facts)
{
	struct span fact = SPAN(""), name;

	span_split(facts, ',', &fact);
	fact = span_trim(fact);
	span_split(&fact, ' ', &name);
	return fact;
}

static json_t *
describe(const struct log_tag *tag, struct span facts)
{
	uint64_t count = 0;

	span_to_u64(next_value(&facts), &count);

	struct span first = next_value(&facts);
	return json_pack("{s:o, s:I, s:I, s:o, s:o, s:[]}", "service",
	                 json_from_bytes(tag->stem), "line_no",
	                 (json_int_t)tag->number, "count", (json_int_t)count,
	                 "first", json_from_bytes(first), "last",
	                 json_from_bytes(next_value(&facts)), "lines");
}

static void
print_as_json(struct span reply)
{
	json_auto_t *errors = json_array();
	json_t *error = NULL;
	struct log_tag tag;

	for (struct span line; span_split(&reply, '\n', &line);)
		if (log_lines_tag(&line, &tag))
			json_array_append_new(errors,
			                      error = describe(&tag, line));
		else if (span_starts(line, INDENT))
			json_array_append_new(json_object_get(error, "lines"),
			                      json_from_bytes(span_skip(
						      line, strlen(INDENT))));
		else if (!span_is(line, "(no errors)"))
			print_aside("%.*s", SPAN_ARGS(line));
	print_json(errors, JSON_INDENT(2));
}

static void
print_as_text(struct span reply)
{
	struct log_tag tag;
	size_t count = 0;

	for (struct span line; span_split(&reply, '\n', &line);) {
		bool heading = log_lines_tag(&line, &tag);

		if (heading && count++ > 0)
			putchar('\n');
		if (heading)
			print_span(INK_BAD, tag.whole);
		print_span(span_starts(line, INDENT) ? INK_PLAIN : INK_FAINT,
		           line);
		putchar('\n');
	}
}

static int
run(const struct invocation *invocation, struct error *err)
{
	const char *service =
		invocation->operand_count > 0 ? invocation->operands[0] : NULL;
	json_auto_t *args = json_object();
	auto_buf struct buf reply = {0};
	struct call call = {0};

	if (!local_text(service, args, "service", err) ||
	    !local_number(invocation, "limit", LOCAL_PLENTY, args, "limit",
	                  err) ||
	    !local_number(invocation, "since", LOCAL_SINCE_MAX, args,
	                  "since_minutes", err))
		return EXIT_USAGE;
	if (!local_begin(&call, invocation, err) ||
	    !local_call(&call, "atlas_errors", args, &reply, err))
		return EXIT_FAILURE;
	if (flag_given(invocation, "json"))
		print_as_json(buf_span(&reply));
	else
		print_as_text(buf_span(&reply));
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
