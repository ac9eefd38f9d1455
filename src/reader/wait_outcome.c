/* The second half of a control tool that was given wait: true. */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/wait_result.h"
#include "atlas/status/status.h"
#include "atlas/tools/stack_tools.h"
#include "reader/reader_calls.h"

#include <inttypes.h>

/* How to tell the new process from the one that a request replaces. */
struct succession {
	int64_t since;  /* the second in which the request was made */
	bool restart;   /* the old process will not do */
	bool saw_pause; /* a state that is neither ready nor failed */
};

/* Also while the restart policy waits to try again: that is news enough. */
static bool
has_failed(const json_t *row)
{
	const char *note = json_get_string(row, "note");

	return strcmp(status_state(row), "failed") == 0 ||
	       (note != NULL && span_starts(span_of(note), "restarting in "));
}

/*
 * A prompt runner has rewritten its status before it accepts a request. Any
 * other does so within a second or so, and dates its spawns by the second.
 */
static bool
shows_request(const struct wait *wait, const struct succession *from,
              const json_t *status, const json_t *row)
{
	int64_t started = json_get_int(row, "started_at", -1);
	bool settled =
		clock_steady_ms() - wait->started_ms >= VERDICT_SETTLE_MS;

	if (json_get_bool(status, "prompt") || started > from->since)
		return true;
	if (started == from->since || started < 0)
		return from->saw_pause || settled;
	return settled && !from->restart && verdict_is_ready(row);
}

static bool
await_service(struct wait *wait, const char *name, struct buf *out,
              struct error *err)
{
	const json_t *args = wait->call->args;
	struct succession from = {.since = json_get_int(args, "since", 0),
	                          .restart =
	                                  strcmp(json_get_string(args, "tool"),
	                                         "atlas_restart_service") == 0};

	for (;;) {
		json_auto_t *status = verdict_status(wait->call, err);
		json_t *services = json_object_get(status, "services");
		json_t *row = json_object_get(services, name);

		if (status == NULL)
			return false;
		if (row == NULL)
			return status_unknown_service(services, name, err);

		bool current = shows_request(wait, &from, status, row);
		if (current && verdict_is_ready(row)) {
			verdict_ready(wait, services, out);
			verdict_problem(wait->call, status, out);
			return true;
		}
		if (current && has_failed(row))
			return verdict_failed(wait, status, name, err);
		if (current && json_get_bool(status, "prompt") &&
		    strcmp(status_state(row), "disabled") == 0)
			return error_set(
				err,
				"service '%s' was stopped before it was ready",
				name);
		from.saw_pause |= !verdict_is_ready(row) && !has_failed(row);

		auto_free char *state =
			xasprintf("%s=%s", name, status_state(row));
		json_auto_t *late = json_pack("{s:n}", name);
		if (!wait_next(wait, state))
			return verdict_timeout(wait, status, late, err);
	}
}

/* Appends how the run ended, or that it has not. True if it went well. */
static bool
describe_run(const struct wait *wait, const char *label, const json_t *run,
             struct buf *out)
{
	bool running = strcmp(status_state(run), "running") == 0;
	bool ok = strcmp(status_state(run), "ok") == 0;
	int64_t code = json_get_int(run, "exit_code", -1);
	const char *note = json_get_string(run, "note");
	auto_free char *log = xasprintf("action:%s", label);

	buf_printf(out, "%saction '%s' %s after ", running ? "timed out: " : "",
	           label,
	           running ? "is still running"
	           : ok    ? "finished"
	                   : "failed");
	verdict_elapsed(wait, out);
	if (code >= 0)
		buf_printf(out, ", exit code %" PRId64, code);
	if (note != NULL) {
		buf_puts(out, ": ");
		reply_text(wait->call, span_of(note), out);
	}
	verdict_log(wait->call, log, !ok && !running, out);
	return ok;
}

static bool
await_action(struct wait *wait, const char *label, struct buf *out,
             struct error *err)
{
	for (;;) {
		json_auto_t *status = verdict_status(wait->call, err);
		json_t *run = json_object_get(
			json_object_get(status, "actions"), label);

		if (status == NULL)
			return false;
		if (run == NULL) {
			buf_printf(out,
			           "action '%s' is queued, but this runner "
			           "does not say when an action ends; follow "
			           "its log, action:%s",
			           label, label);
			return true;
		}
		if (strcmp(status_state(run), "running") != 0 ||
		    !wait_next(wait, "the action is running"))
			return describe_run(wait, label, run, out) ||
			       error_set(err, "%s", buf_string(out));
	}
}

bool
call_outcome(struct call *call, struct buf *out, struct error *err)
{
	json_auto_t *accepted =
		json_loads(json_get_string(call->args, "accepted"), 0, NULL);
	const char *service = json_get_string(accepted, "service");
	const char *action = json_get_string(accepted, "action");
	struct wait wait =
		wait_begin(call, CHANGE_STATUS,
	                   json_get_int(call->args, "timeout_s", STACK_WAIT_S));

	if (service != NULL)
		return await_service(&wait, service, out, err);
	if (action != NULL)
		return await_action(&wait, action, out, err);
	return error_set(err, "atlas dev accepted the request, but did not say "
	                      "what to wait for");
}
