#include "cli/log_lines.h"
#include "atlas/reader/log_calls.h"
#include "cli/print.h"

#include <stdio.h>

/* Log lines carry no date. */
#define SINCE_MAX_MINUTES (24 * 60)

bool
log_lines_count(const struct invocation *invocation, const char *flag,
                size_t *count, struct error *err)
{
	uint64_t value = *count;

	if (!cli_bounded_number(invocation, flag, INT32_MAX / 2, &value, err))
		return false;
	*count = (size_t)value;
	return true;
}

bool
log_lines_narrow(const struct invocation *invocation, struct log_query *query,
                 struct error *err)
{
	uint64_t minutes = 0;

	if (invocation->operand_count > 0)
		query->service = invocation->operands[0];
	query->terms.unmasked = flag_given(invocation, "no-mask");
	if (!cli_bounded_number(invocation, "since", SINCE_MAX_MINUTES,
	                        &minutes, err))
		return false;
	if (flag_given(invocation, "since"))
		query->since_us = log_query_since(minutes);
	return true;
}

static void
print_as_json(const struct log_record *record)
{
	enum level level = log_record_level(record);
	bool tagged = record->line > 0;
	json_auto_t *object = json_pack(
		"{s:s?, s:o?, s:b, s:o?, s:s?, s:s?, s:o}", "service",
		tagged ? record->service : NULL, "line_no",
		tagged ? json_integer((json_int_t)record->line) : NULL,
		"previous", record->run.age > 0, "time",
		record->prefix.len > 0
			? json_stringn(record->prefix.data, LINE_STAMP_LEN - 1)
			: NULL,
		"stream",
		record->stream != STREAM_NONE ? stream_name(record->stream)
					      : NULL,
		"level", level != LEVEL_NONE ? level_name(level) : NULL, "text",
		json_from_bytes(record->text));

	print_json(object, JSON_COMPACT);
}

static enum ink
ink_of(const struct log_record *record)
{
	switch (print_in_colour() ? log_record_level(record) : LEVEL_NONE) {
	case LEVEL_ERROR:
		return INK_BAD;
	case LEVEL_WARN:
		return INK_WARN;
	case LEVEL_DEBUG:
		return INK_FAINT;
	case LEVEL_INFO:
	case LEVEL_NONE:
		break;
	}
	return INK_PLAIN;
}

bool
log_lines_print(const struct log_records *records, enum log_format format,
                struct error *err)
{
	auto_buf struct buf tag = {0};

	for (size_t i = 0; i < records->count; i++) {
		const struct log_record *record = &records->items[i];

		if (format == LOG_JSON) {
			print_as_json(record);
			continue;
		}
		if (format == LOG_TAGGED) {
			tag.len = 0;
			log_record_write_tag(&tag, record);
			print_span(INK_NAME, buf_span(&tag));
			print_span(INK_FAINT, record->prefix);
		}
		print_span(ink_of(record), record->text);
		putchar('\n');
	}
	return (fflush(stdout) == 0 && !ferror(stdout)) ||
	       error_sys(err, "cannot write the output");
}

void
log_lines_notices(struct span notices)
{
	for (struct span line; span_split(&notices, '\n', &line);)
		print_aside("%.*s", SPAN_ARGS(line));
}

bool
log_lines_follow(struct call *call, const struct log_query *query,
                 struct log_follower *follower, int64_t timeout_s,
                 enum log_format format, struct error *err)
{
	auto_log_records struct log_records records = {0};

	if (!logs_await(call, query, follower, timeout_s, &records, err))
		return false;
	log_lines_notices(buf_span(&follower->losses));
	return log_lines_print(&records, format, err);
}
