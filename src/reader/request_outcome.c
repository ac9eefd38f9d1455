/* The second half of atlas_request: what the stack logged meanwhile. */
#include "atlas/base/clock.h"
#include "atlas/log/errors.h"
#include "atlas/reader/wait.h"
#include "reader/reader_calls.h"

/*
 * A server logs after it has replied. The logs are read once they have been
 * quiet for a moment; after a failure, not before they hold an error.
 */
#define QUIET_MS 60
#define PATIENCE_MS 250
#define FAILURE_PATIENCE_MS 1000

#define ERRORS_SHOWN 5
#define ERRORS_BYTES 10000
#define LINES_SHOWN 30
#define LINES_BYTES 6000
#define LINE_CHARACTERS 500
#define STATUS_SERVER_ERROR 500

static bool
has_errors(struct log_query query)
{
	auto_error_report struct error_report report = {0};
	auto_error struct error ignored = {0};

	query.limit = 0;
	return log_query_errors(&query, &report, &ignored) &&
	       report.current.distinct > 0;
}

static void
await_quiet(struct call *call, const struct log_query *query, bool failed)
{
	struct wait wait = wait_begin(call, CHANGE_LOGS, 0);
	int64_t limit =
		wait.started_ms + (failed ? FAILURE_PATIENCE_MS : PATIENCE_MS);
	uint64_t seen;

	do {
		seen = wait.seen;
		wait.deadline_ms = clock_steady_ms() + QUIET_MS;
	} while (wait_next(&wait, NULL) && clock_steady_ms() < limit &&
	         (wait.seen != seen || (failed && !has_errors(*query))));
}

static bool
is_shown(const struct error_list *errors, const struct log_record *line)
{
	for (size_t i = 0; i < errors->count; i++) {
		const struct log_records *lines = &errors->entries[i].lines;
		const struct log_record *first = lines->items,
					*last = first + lines->count - 1;

		if (strcmp(first->service, line->service) == 0 &&
		    first->run.age == line->run.age &&
		    first->line <= line->line && line->line <= last->line)
			return true;
	}
	return false;
}

/* Of all services, as one calls another; if they say much, of the one asked. */
static bool
write_lines(struct log_query query, const char *service,
            const struct error_report *report, struct buf *out,
            struct error *err)
{
	auto_log_records struct log_records lines = {0};
	size_t kept = 0;

	query.limit = LINES_SHOWN;
	query.clip = LINE_CHARACTERS;
	query.max_bytes = LINES_BYTES;
	if (!log_query_tail(&query, &lines, err))
		return false;

	bool is_crowded = lines.count >= LINES_SHOWN;
	if (is_crowded) {
		log_records_free(&lines);
		query.service = service;
		if (!log_query_tail(&query, &lines, err))
			return false;
	}
	for (size_t i = 0; i < lines.count; i++)
		if (!is_shown(&report->current, &lines.items[i]))
			lines.items[kept++] = lines.items[i];
	lines.count = kept;
	if (kept == 0) {
		if (report->current.count + report->earlier.count == 0)
			buf_printf(
				out,
				"\n--- no error, and no log line%s%s, followed",
				is_crowded ? " of " : "",
				is_crowded ? service : "");
		return true;
	}
	if (is_crowded)
		buf_printf(out,
		           "\n--- the last log lines of %s that followed; "
		           "atlas_logs has more\n",
		           service);
	else
		buf_puts(out, "\n--- log lines that followed\n");
	log_records_write(out, &lines);
	return true;
}

static bool
write_logs(struct log_query query, const char *service, struct buf *out,
           struct error *err)
{
	auto_error_report struct error_report report = {0};

	query.limit = ERRORS_SHOWN;
	if (!log_query_errors(&query, &report, err))
		return false;
	if (report.current.count + report.earlier.count > 0) {
		buf_puts(out, "\n--- errors that followed\n");
		error_report_write(out, &report, ERRORS_BYTES);
	}
	return write_lines(query, service, &report, out, err);
}

bool
request_outcome(struct call *call, const json_t *reply, struct buf *out,
                struct error *err)
{
	bool failed = json_get_bool(reply, "failed");
	/* The request may have ended the service's run. */
	struct log_query query = {.project = call->project,
	                          .runs = 2,
	                          .since_us =
	                                  json_get_int(reply, "since_us", 0),
	                          .terms = {.unmasked = call->unmasked,
	                                    .cancelled = &call->cancelled}};

	await_quiet(call, &query,
	            failed || json_get_int(reply, "status", 0) >=
	                              STATUS_SERVER_ERROR);
	buf_puts(out, json_get_text(reply, "text"));
	if (!write_logs(query, json_get_text(reply, "service"), out, err))
		buf_printf(out, "\n--- the logs cannot be read: %s", err->text);
	error_clear(err);
	while (span_ends(buf_span(out), "\n"))
		out->len--;
	return !failed || error_set(err, "%s", buf_string(out));
}
