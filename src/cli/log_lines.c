#include "cli/log_lines.h"
#include "atlas/reader/log_calls.h"
#include "cli/print.h"

#include <stdio.h>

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
	const char *runs_text = flag_value(invocation, "runs");
	bool all = runs_text != NULL && strcmp(runs_text, "all") == 0;
	size_t minutes = 0, runs = all ? INT32_MAX : 0;

	if (invocation->operand_count > 0)
		query->service = invocation->operands[0];
	query->terms.where = flag_value(invocation, "where");
	query->terms.exclude = flag_value(invocation, "exclude");
	query->terms.unmasked = flag_given(invocation, "no-mask");
	if (!log_lines_count(invocation, "since", &minutes, err) ||
	    (!all && !log_lines_count(invocation, "runs", &runs, err)))
		return false;
	log_query_reach(query, (int64_t)runs,
	                flag_given(invocation, "since") ? (int64_t)minutes
	                                                : -1);
	return true;
}

json_t *
log_lines_timestamp(struct log_time time)
{
	auto_buf struct buf text = {0};

	log_time_write_full(&text, time);
	return json_from_bytes(buf_span(&text));
}

json_t *
log_lines_exit(const struct journal_event *exit)
{
	return json_pack(
		"{s:o?, s:o?, s:b, s:b, s:o?}", "code",
		exit->code >= 0 ? json_integer(exit->code) : NULL, "signal",
		exit->signal > 0 ? json_integer(exit->signal) : NULL, "crashed",
		exit->crashed, "oom", exit->oom, "detail",
		exit->detail[0] != '\0' ? json_from_text(exit->detail) : NULL);
}

void
log_lines_add_origin(json_t *object, const struct log_record *record)
{
	if (record->line > 0 && !record->run.foreign)
		json_object_update_new(
			object,
			json_pack("{s:I, s:I, s:o}", "run",
		                  (json_int_t)record->run.id.run, "part",
		                  (json_int_t)record->run.id.part, "timestamp",
		                  log_lines_timestamp(record->time)));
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

	log_lines_add_origin(object, record);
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

	log_pruned_write(&tag, records->pruned);
	log_lines_notices(buf_span(&tag));
	for (size_t i = 0; i < records->count; i++) {
		const struct log_record *record = &records->items[i];

		if (format == LOG_JSON) {
			print_as_json(record);
			continue;
		}
		if (format == LOG_TAGGED) {
			tag.len = 0;
			log_record_write_day(&tag, record);
			print_span(INK_FAINT, buf_span(&tag));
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
