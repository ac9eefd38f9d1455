/* Turns the arguments of the log tools into queries, and results into text. */
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/clock.h"
#include "atlas/log/errors.h"
#include "atlas/log/query.h"
#include "atlas/reader/log_calls.h"
#include "atlas/reader/reply.h"
#include "atlas/status/status.h"
#include "atlas/tools/stack_tools.h"
#include "atlas/tools/tool.h"

#define DEFAULT_MATCHES 50
#define LINE_CHARACTERS 2000

/* How much of a log ends the reply of a wait. */
#define ENDING_LINES 10
#define ENDING_ERRORS 3
#define ENDING_BYTES 3000

#define PROBE_LINES_CROWD 20 /* lines */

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

	*query = base_query(call, json_get_string(args, "service"));
	log_query_reach(query, json_get_int(args, "runs", -1),
	                json_get_int(args, "since_minutes", -1));
	if (json_get_bool(args, "include_previous") && query->runs == 0)
		query->runs = 2;
	query->terms.began_ms = clock_steady_ms();
	query->terms.query = json_get_string(args, "query");
	query->terms.where = json_get_string(args, "where");
	query->terms.exclude = json_get_string(args, "exclude");
	query->limit = (size_t)json_get_int(args, count, default_count);
	query->context = (size_t)json_get_int(args, "context", 0);
	query->max_bytes = (size_t)json_get_int(args, "max_bytes",
	                                        asked ? REPLY_ASKED_BYTES
	                                              : REPLY_DEFAULT_BYTES);
	return log_query_set_level(query, json_get_string(args, "level"), err);
}

static bool
write_records(const struct log_records *records, const char *if_none,
              struct buf *out)
{
	if (records->count == 0)
		buf_printf(out, "%s\n", if_none);
	log_records_write(out, records);
	out->len--;
	return true;
}

static bool
write_tail(const struct log_query *query, const char *if_none, struct buf *out,
           struct error *err)
{
	auto_log_records struct log_records records = {0};

	return log_query_tail(query, &records, err) &&
	       write_records(&records, if_none, out);
}

/* What a line of an access log says was asked for by GET, if anything. */
static struct span
request_target(struct span text)
{
	const char *at = ascii_find(text, "GET ");
	struct span target = SPAN("");

	if (at == NULL)
		return target;
	text = span_trim(span_skip(text, (size_t)(at - text.data) + 3));
	span_split(&text, ' ', &target);
	return target;
}

/* Probes ask for the same again and again, so most logs need no closer look. */
static bool
may_have_probes(const struct log_records *records)
{
	uint64_t seen[256] = {0};
	size_t repeats = 0;

	for (size_t i = 0; i < records->count; i++) {
		struct span target = request_target(records->items[i].text);
		uint64_t hash = span_hash(target);

		repeats +=
			target.len > 0 && seen[hash % ARRAY_LEN(seen)] == hash;
		seen[hash % ARRAY_LEN(seen)] = hash;
	}
	return repeats >= PROBE_LINES_CROWD / 2;
}

static size_t
count_requests(const struct log_records *records, const char *service,
               const char *path)
{
	size_t count = 0;

	for (size_t i = 0; i < records->count; i++) {
		struct span target = request_target(records->items[i].text);

		count += strcmp(records->items[i].service, service) == 0 &&
		         memmem(target.data, target.len, path, strlen(path)) !=
		                 NULL;
	}
	return count;
}

/* NULL if it has none, or one that would need quoting. */
static const char *
path_of(const char *url)
{
	const char *host = url != NULL ? strstr(url, "//") : NULL;
	const char *path = host != NULL ? strchr(host + 2, '/') : NULL;

	return path != NULL && strchr(path, '\\') == NULL ? path : NULL;
}

/*
 * If the lines of health probes crowd the records, appends a query that matches
 * those which succeeded, and the paths in it as "/health, /up". A request for
 * "/" is as likely to be somebody else's, so that is never hidden.
 */
static bool
probe_lines_find(const struct log_query *query,
                 const struct log_records *records, struct buf *exclude,
                 struct buf *paths)
{
	auto_status struct stack_status status = {0};
	auto_error struct error err = {0};
	auto_buf struct buf choices = {0};
	size_t count = 0;

	if (!may_have_probes(records) ||
	    !status_read(query->project, &status, &err))
		return false;
	for (size_t i = 0; i < status.service_count; i++) {
		const char *path = path_of(status.rows[i].health);
		size_t own = path != NULL && path[1] != '\0'
		                     ? count_requests(records,
		                                      status.rows[i].name, path)
		                     : 0;
		auto_free char *quoted =
			own > 0 ? xasprintf("\\Q%s\\E", path) : NULL;

		count += own;
		if (quoted == NULL ||
		    strstr(buf_string(&choices), quoted) != NULL)
			continue;
		buf_join(&choices, "|", quoted);
		buf_join(paths, ", ", path);
	}
	buf_printf(exclude, "/^(?!.*\\s[45]\\d\\d\\s).*GET +\"?(?:%s)[\" ]/",
	           buf_string(&choices));
	return count >= PROBE_LINES_CROWD;
}

/* After a quiet hour, the last lines of a log may all be of our own making. */
bool
tool_logs(struct call *call, struct buf *out, struct error *err)
{
	auto_log_records struct log_records records = {0};
	auto_buf struct buf probes = {0}, paths = {0};
	struct log_query query;

	if (!read_query(call, "lines", LOGS_DEFAULT_LINES, &query, err) ||
	    !log_query_tail(&query, &records, err))
		return false;
	if (json_object_size(call->args) > (query.service != NULL) ||
	    !probe_lines_find(&query, &records, &probes, &paths))
		return write_records(&records, "(no matching log lines)", out);
	buf_puts(out, "(successful health probes are left out: GET ");
	reply_text(call, buf_span(&paths), out);
	buf_puts(out, "; pass lines to see them)\n");
	query.terms.exclude = buf_string(&probes);
	return write_tail(&query, "(no other log lines)", out, err);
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
	auto_error_report struct error_report report = {0};

	if (!read_query(call, "limit", ERRORS_DEFAULT_LIMIT, &query, err) ||
	    !log_query_errors(&query, &report, err))
		return false;
	error_report_write(out, &report, query.max_bytes);
	return true;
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
	if (!read_query(call, "lines", LOGS_FOLLOW_LINES, &query, err))
		return false;
	query.terms.began_ms = 0;
	if (!logs_await(call, &query, &follower, seconds, &records, err))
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

/* Whether the errors show the latest run's last line. */
static bool
shows_ending(const struct error_list *errors, const struct log_record *last)
{
	for (size_t i = 0; i < errors->count; i++) {
		const struct log_records *lines = &errors->entries[i].lines;
		const struct log_record *end = &lines->items[lines->count - 1];

		if (end->line == last->line &&
		    segment_id_compare(end->run.id, last->run.id) == 0)
			return true;
	}
	return false;
}

/* The caller has said how it ended, and its last output says the rest. */
static bool
has_logged_error(const struct error_list *errors)
{
	for (size_t i = 0; i < errors->count; i++)
		if (!errors->entries[i].exit_only)
			return true;
	return false;
}

void
logs_write_ending(const struct call *call, const char *service, bool failed,
                  struct buf *out)
{
	struct log_query query = base_query(call, service);
	auto_error struct error err = {0};
	auto_error_report struct error_report report = {0};
	auto_log_records struct log_records output = {0};

	query.max_bytes = ENDING_BYTES;
	query.limit = ENDING_LINES;
	if (!log_query_tail(&query, &output, &err))
		return;
	query.limit = ENDING_ERRORS;
	query.current_only = true;

	bool errors = failed && log_query_errors(&query, &report, &err) &&
	              has_logged_error(&report.current);

	if (errors) {
		buf_printf(out, "\n--- last errors (%s) ---\n", service);
		error_report_write(out, &report, ENDING_BYTES);
	}
	/* A program's last words need not look like an error. */
	if (output.count > 0 &&
	    !(errors &&
	      shows_ending(&report.current, &output.items[output.count - 1]))) {
		buf_printf(out, "\n--- last output (%s) ---\n", service);
		log_records_write(out, &output);
		out->len--;
	}
}
