#include "atlas/reader/wait_result.h"
#include "atlas/base/clock.h"
#include "atlas/project/wire.h"
#include "atlas/reader/reply.h"
#include "atlas/status/status.h"
#include "reader/logs/log_tools.h"

#include <inttypes.h>

/* How much of a log a verdict shows. */
#define LOG_LINES 10
#define LOG_ERRORS 3
#define LOG_BYTES 3000

/* A timeout explains this many services; the states name the rest. */
#define LATE_MAX 3

json_t *
verdict_status(const struct call *call, struct error *err)
{
	json_t *status = status_load(call->project, err);

	if (status == NULL)
		error_of_kind(err, ERROR_NOT_RUNNING, WIRE_NOT_RUNNING " (%s)",
		              err->text);
	return status;
}

bool
verdict_is_ready(const json_t *row)
{
	struct span state = span_of(status_state(row));

	/* A one-shot reads "running" while it works, and may yet fail. */
	return (span_is(state, "running") && !json_get_bool(row, "oneshot")) ||
	       (span_is(state, "stopped") &&
	        json_get_int(row, "exit_code", -1) == 0);
}

void
verdict_states(json_t *services, struct buf *out)
{
	const char *name, *gap = "";
	json_t *row;

	json_object_foreach(services, name, row) {
		buf_printf(out, "%s%s=%s", gap, name, status_state(row));
		gap = " ";
	}
}

void
verdict_elapsed(const struct wait *wait, struct buf *out)
{
	buf_printf(out, "%.1fs",
	           (double)(clock_steady_ms() - wait->started_ms) / 1000);
}

/* Appends a log tool's reply, or nothing if it fails. Takes over args. */
static void
consult(const struct call *call, call_fn *tool, json_t *args, struct buf *out)
{
	struct call inner = {.args = args,
	                     .project = call->project,
	                     .unmasked = call->unmasked};
	auto_error struct error err = {0};
	auto_buf struct buf reply = {0};

	if (tool(&inner, &reply, &err))
		buf_add(out, buf_span(&reply));
	json_decref(args);
}

/* A log's last line, or its last of a level, with its tag. False if none. */
static bool
last_line(const struct call *call, const char *log, const char *level,
          struct buf *out)
{
	consult(call, tool_logs,
	        json_pack("{s:s, s:s*, s:i}", "service", log, "level", level,
	                  "lines", 1),
	        out);
	return span_starts(buf_span(out), "[");
}

void
verdict_log(const struct call *call, const char *log, bool failed,
            struct buf *out)
{
	auto_buf struct buf line = {0}, error = {0};

	if (!last_line(call, log, NULL, &line))
		return;
	/* As whole records: the last lines of a trace may be only its frames.
	 */
	if (failed && last_line(call, log, "error", &error)) {
		buf_printf(out, "\n--- last errors (%s) ---\n", log);
		consult(call, tool_errors,
		        json_pack("{s:s, s:i, s:i}", "service", log, "limit",
		                  LOG_ERRORS, "max_bytes", LOG_BYTES),
		        out);
	}
	/* A program's last words need not look like an error. */
	if (!span_is(buf_span(&error), buf_string(&line))) {
		buf_printf(out, "\n--- last output (%s) ---\n", log);
		consult(call, tool_logs,
		        json_pack("{s:s, s:i, s:i}", "service", log, "lines",
		                  LOG_LINES, "max_bytes", LOG_BYTES),
		        out);
	}
}

/* Until a service is spawned, its log is that of an earlier run. */
static bool
has_run(const json_t *row)
{
	return json_get_int(row, "started_at", -1) >= 0 ||
	       json_get_int(row, "exit_code", -1) >= 0;
}

/* "api: exit code 1, gave up after 5 restarts", then what its log says. */
static void
explain(const struct call *call, const char *name, const json_t *row,
        struct buf *out)
{
	const char *texts[] = {json_get_string(row, "probe_error"),
	                       json_get_string(row, "note")};
	int64_t code = json_get_int(row, "exit_code", -1);
	auto_buf struct buf why = {0};

	if (code >= 0)
		buf_printf(&why, "exit code %" PRId64, code);
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		if (texts[i] != NULL &&
		    strstr(buf_string(&why), texts[i]) == NULL)
			buf_join(&why, ", ", texts[i]);
	if (why.len > 0) {
		buf_printf(out, "\n%s: ", name);
		reply_text(call, buf_span(&why), out);
	}
	if (has_run(row))
		verdict_log(call, name, true, out);
}

/* The service that a note of "dependency db failed" names, or NULL. */
static const char *
failed_dependency(json_t *services, const json_t *row)
{
	const char *note = json_get_string(row, "note");
	struct span text = span_of(note != NULL ? note : "");
	const char *name;
	json_t *other;

	if (!span_starts(text, "dependency ") || !span_ends(text, " failed"))
		return NULL;
	text.len -= strlen(" failed");
	json_object_foreach(services, name, other)
		if (span_is(span_skip(text, strlen("dependency ")), name))
			return name;
	return NULL;
}

void
verdict_problem(const struct call *call, const json_t *status, struct buf *out)
{
	const char *problem = json_get_string(status, "problem");

	if (problem == NULL)
		return;
	buf_puts(out, "\nproblem: ");
	reply_text(call, span_of(problem), out);
}

bool
verdict_ready(const struct wait *wait, json_t *services, struct buf *out)
{
	buf_puts(out, "ready after ");
	verdict_elapsed(wait, out);
	buf_putc(out, '\n');
	verdict_states(services, out);
	return true;
}

bool
verdict_failed(const struct wait *wait, json_t *status, const char *name,
               struct error *err)
{
	json_t *services = json_object_get(status, "services");
	auto_buf struct buf text = {0};

	buf_printf(&text, "service '%s' failed\n", name);
	verdict_states(services, &text);
	for (size_t i = 0; name != NULL && i < json_object_size(services);
	     i++) {
		const json_t *row = json_object_get(services, name);

		explain(wait->call, name, row, &text);
		name = failed_dependency(services, row);
	}
	verdict_problem(wait->call, status, &text);
	return error_set(err, "%s", buf_string(&text));
}

bool
verdict_timeout(const struct wait *wait, json_t *status, json_t *late,
                struct error *err)
{
	json_t *services = json_object_get(status, "services");
	auto_buf struct buf text = {0};
	size_t explained = 0;
	const char *name;
	json_t *unused;

	buf_printf(&text,
	           "timed out after %" PRId64 "s waiting for readiness\n",
	           (wait->deadline_ms - wait->started_ms) / 1000);
	verdict_states(services, &text);
	json_object_foreach(late, name, unused)
		if (explained++ < LATE_MAX)
			explain(wait->call, name,
			        json_object_get(services, name), &text);
	verdict_problem(wait->call, status, &text);
	return error_of_kind(err, ERROR_TIMED_OUT, "%s", buf_string(&text));
}
