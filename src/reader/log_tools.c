/* Turns the arguments of the log tools into queries, and results into text. */
#include "atlas/log/errors.h"
#include "atlas/reader/log_calls.h"
#include "atlas/tools/stack_tools.h"
#include "atlas/tools/tool.h"

#define DEFAULT_MATCHES 50
#define LINE_CHARACTERS 2000

/* How much of a log ends the reply of a wait. */
#define ENDING_LINES 10
#define ENDING_ERRORS 3
#define ENDING_BYTES 3000

static struct log_query
base_query(const struct call *call, const char *service)
{
	return (struct log_query){.project = call->project,
	                          .service = service,
	                          .terms = {.unmasked = call->unmasked,
	                                    .cancelled = &call->cancelled},
	                          .clip = LINE_CHARACTERS};
}

/* A call that names its count, such as "lines", may have a longer reply. */
static bool
read_query(const struct call *call, const char *count, int64_t default_count,
           struct log_query *query, struct error *err)
{
	const json_t *args = call->args;
	bool asked = json_object_get(args, count) != NULL;
	int64_t minutes = json_get_int(args, "since_minutes", -1);

	*query = base_query(call, json_get_string(args, "service"));
	query->runs = json_get_bool(args, "include_previous") ? 2 : 1;
	query->since_us = minutes >= 0 ? log_query_since((uint64_t)minutes) : 0;
	query->terms.query = json_get_string(args, "query");
	query->limit = (size_t)json_get_int(args, count, default_count);
	query->context = (size_t)json_get_int(args, "context", 0);
	query->max_bytes = (size_t)json_get_int(args, "max_bytes",
	                                        asked ? REPLY_ASKED_BYTES
	                                              : REPLY_DEFAULT_BYTES);
	return log_query_set_level(query, json_get_string(args, "level"), err);
}

static bool
write_tail(const struct log_query *query, const char *if_none, struct buf *out,
           struct error *err)
{
	auto_log_records struct log_records records = {0};

	if (!log_query_tail(query, &records, err))
		return false;
	log_records_write(out, &records);
	if (records.count > 0)
		out->len--;
	else
		buf_puts(out, if_none);
	return true;
}

static bool
write_errors(const struct log_query *query, struct buf *out, struct error *err)
{
	auto_error_report struct error_report report = {0};

	if (!log_query_errors(query, &report, err))
		return false;
	error_report_write(out, &report, query->max_bytes);
	return true;
}

bool
tool_logs(struct call *call, struct buf *out, struct error *err)
{
	struct log_query query;

	return read_query(call, "lines", LOGS_DEFAULT_LINES, &query, err) &&
	       write_tail(&query, "(no matching log lines)", out, err);
}

bool
tool_logs_search(struct call *call, struct buf *out, struct error *err)
{
	struct log_query query;

	return read_query(call, "limit", DEFAULT_MATCHES, &query, err) &&
	       write_tail(&query, "(no matches)", out, err);
}

bool
tool_errors(struct call *call, struct buf *out, struct error *err)
{
	struct log_query query;

	return read_query(call, "limit", ERRORS_DEFAULT_LIMIT, &query, err) &&
	       write_errors(&query, out, err);
}

bool
tool_logs_follow(struct call *call, struct buf *out, struct error *err)
{
	const char *cursor = json_get_string(call->args, "cursor");
	auto_log_follower struct log_follower follower = {
		.placed = cursor != NULL,
		.until = json_get_string(call->args, "until")};
	int64_t seconds =
		json_get_int(call->args, "timeout_s",
	                     follower.until != NULL ? STACK_WAIT_S : 0);
	auto_log_records struct log_records records = {0};
	struct log_query query;

	if (cursor != NULL &&
	    !cursor_read(&follower.cursor, span_trim(span_of(cursor))))
		return error_set(err, "invalid cursor: pass the text after "
		                      "'cursor: ' as it is, or leave it out "
		                      "to start from now");
	if (!read_query(call, "lines", LOGS_FOLLOW_LINES, &query, err) ||
	    !logs_await(call, &query, &follower, seconds, &records, err))
		return false;
	buf_add(out, buf_span(&follower.losses));
	log_records_write(out, &records);
	if (follower.more)
		buf_puts(out,
		         "(more lines follow: call again with this cursor)\n");
	if (follower.until != NULL && !follower.matched)
		buf_printf(
			out,
			"(timed out after %jds waiting for a matching line)\n",
			(intmax_t)seconds);
	buf_puts(out, "cursor: ");
	cursor_write(out, &follower.cursor);
	return true;
}

/* The number of a log's last line of a level, or 0. */
static size_t
last_line(struct log_query query, enum level level)
{
	auto_log_records struct log_records records = {0};
	auto_error struct error err = {0};

	query.terms.level = level;
	query.limit = 1;
	return log_query_tail(&query, &records, &err) && records.count > 0
	               ? records.items[0].line
	               : 0;
}

void
logs_write_ending(const struct call *call, const char *service, bool failed,
                  struct buf *out)
{
	struct log_query query = base_query(call, service);
	auto_error struct error err = {0};
	size_t last = last_line(query, LEVEL_NONE);
	size_t last_error = failed ? last_line(query, LEVEL_ERROR) : 0;

	query.max_bytes = ENDING_BYTES;
	/* As whole entries: the last lines of a trace may be only its frames.
	 */
	if (last_error > 0) {
		buf_printf(out, "\n--- last errors (%s) ---\n", service);
		query.limit = ENDING_ERRORS;
		write_errors(&query, out, &err);
		error_clear(&err);
	}
	/* A program's last words need not look like an error. */
	if (last != last_error) {
		buf_printf(out, "\n--- last output (%s) ---\n", service);
		query.limit = ENDING_LINES;
		write_tail(&query, "", out, &err);
	}
}
