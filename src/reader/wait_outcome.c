/* The tools that wait: atlas_wait_ready, and control tools with wait: true. */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/project/names.h"
#include "atlas/reader/log_calls.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/wait.h"
#include "atlas/status/changes.h"
#include "atlas/status/status.h"
#include "atlas/status/summary.h"
#include "atlas/tools/stack_tools.h"
#include "reader/reader_calls.h"

#include <inttypes.h>

/*
 * Whether a row is from after a request that was made in the second since. A
 * prompt runner has rewritten its status before it accepts a request. Any other
 * does so within a second or so, and dates its spawns by the second.
 */
static bool
shows_request(const struct wait *wait, const struct service_status *service,
              bool restart, int64_t since, bool saw_change)
{
	bool settled = clock_steady_ms() - wait->started_ms >= WAIT_SETTLE_MS;

	if (service->started_at > since)
		return true;
	if (service->started_at == since || service->started_at < 0)
		return saw_change || settled;
	return settled && !restart && status_is_ready(service);
}

bool
wait_for_service(struct wait *wait, const char *name, bool restart,
                 int64_t since, struct buf *out, struct error *err)
{
	for (bool saw_change = false;;) {
		auto_status struct stack_status status = {0};
		const struct service_status *service =
			wait_look(wait, &status, err)
				? status_service(&status, name, err)
				: NULL;

		if (service == NULL)
			return false;

		bool current =
			status.prompt || shows_request(wait, service, restart,
		                                       since, saw_change);
		if (current && status_is_ready(service)) {
			wait_ready(wait, &status, out);
			wait_add_kill(service, out);
			wait_add_problem(wait->call, &status, out);
			return true;
		}
		if (current &&
		    (status_has_crashed(service) || service->waits_for_input))
			return wait_failed(wait, &status, service, err);
		if (status.prompt && service->phase == PHASE_DISABLED)
			return error_set(
				err,
				"service '%s' was stopped before it was ready",
				name);
		saw_change |= !status_is_ready(service) &&
		              !status_has_crashed(service);

		auto_free char *state =
			xasprintf("%s=%s", name, status_state(service));
		if (!wait_next(wait, state))
			return wait_timed_out(wait, &status, name, err);
	}
}

static bool
wait_for_reload(struct wait *wait, const json_t *reply, struct buf *out,
                struct error *err)
{
	json_t *row;
	size_t index;

	json_array_foreach(json_object_get(reply, "changes"), index, row) {
		struct config_change change = config_change_decode(row);

		if (!config_change_starts(change))
			continue;
		out->len = 0;
		if (!wait_for_service(wait, change.name, true, 0, out, err))
			return false;
	}
	return true;
}

bool
wait_for_stop(struct wait *wait, const char *name, struct error *err)
{
	auto_free char *message = xasprintf("%s=stopping", name);

	do {
		auto_status struct stack_status status = {0};

		if (!wait_look(wait, &status, err))
			return false;

		const struct service_status *service =
			status_find(&status, STATUS_OF_SERVICE, name);
		const struct service_status *action =
			service == NULL && span_starts(span_of(name),
		                                       NAME_ACTION_PREFIX)
				? status_find(&status, STATUS_OF_ACTION,
		                              name + strlen(NAME_ACTION_PREFIX))
				: NULL;

		if (action != NULL
		            ? action->phase != PHASE_UP
		            : service == NULL || status_is_at_rest(service))
			return true;
	} while (wait_next(wait, message));
	return error_of_kind(err, ERROR_TIMED_OUT,
	                     "timed out waiting for '%s' to stop", name);
}

/* Appends how the run ended, or that it has not. True if it went well. */
static bool
describe_run(const struct wait *wait, const struct service_status *run,
             struct buf *out)
{
	bool running = run->phase == PHASE_UP, ok = run->phase == PHASE_DONE;
	auto_free char *log = xasprintf(NAME_ACTION_PREFIX "%s", run->name);

	buf_printf(out, "%saction '%s' %s after ",
	           running && !run->waits_for_input ? "timed out: " : "",
	           run->name,
	           running ? "is still running"
	           : ok    ? "finished"
	                   : "failed");
	wait_add_elapsed(wait, out);
	if (run->exit_code >= 0)
		buf_printf(out, ", exit code %" PRId64, run->exit_code);
	if (run->note != NULL) {
		buf_puts(out, ": ");
		reply_text(wait->call, span_of(run->note), out);
	}
	logs_write_ending(wait->call, log, !ok && !running, out);
	return ok;
}

static bool
wait_for_action(struct wait *wait, const char *label, struct buf *out,
                struct error *err)
{
	for (;;) {
		auto_status struct stack_status status = {0};

		if (!wait_look(wait, &status, err))
			return false;

		const struct service_status *run =
			status_find(&status, STATUS_OF_ACTION, label);
		if (run == NULL) {
			buf_printf(out,
			           "action '%s' is queued, but this runner "
			           "does not say when an action ends; follow "
			           "its log, action:%s",
			           label, label);
			return true;
		}
		if (run->phase != PHASE_UP || run->waits_for_input ||
		    !wait_next(wait, "the action is running"))
			return describe_run(wait, run, out) ||
			       error_set(err, "%s", buf_string(out));
	}
}

static bool
describe_reload(struct wait *wait, const json_t *reply, struct buf *out,
                struct error *err)
{
	auto_buf struct buf outcome = {0};

	config_changes_write(reply, false, out);
	if (!wait_for_reload(wait, reply, &outcome, err))
		return error_reword(err, "%s\n%s", buf_string(out), err->text);
	if (outcome.len > 0)
		buf_join(out, "\n", buf_string(&outcome));
	return true;
}

bool
call_outcome(struct call *call, struct buf *out, struct error *err)
{
	json_auto_t *accepted =
		json_loads(json_get_string(call->args, "accepted"), 0, NULL);
	const char *service = json_get_string(accepted, "service");
	const char *action = json_get_string(accepted, "action");
	bool restart = strcmp(json_get_text(call->args, "tool"),
	                      "atlas_restart_service") == 0;
	struct wait wait =
		wait_begin(call, CHANGE_STATUS,
	                   json_get_int(call->args, "timeout_s", STACK_WAIT_S));

	if (strcmp(json_get_text(call->args, "tool"), "atlas_request") == 0)
		return request_outcome(call, accepted, out, err);
	if (strcmp(json_get_text(call->args, "tool"), "atlas_send_input") == 0)
		return input_outcome(call, accepted, out, err);
	if (service != NULL)
		return wait_for_service(&wait, service, restart,
		                        json_get_int(call->args, "since", 0),
		                        out, err);
	if (json_object_get(accepted, "changes") != NULL)
		return describe_reload(&wait, accepted, out, err);
	if (action != NULL)
		return wait_for_action(&wait, action, out, err);
	return error_set(
		err, PROGRAM
		" dev accepted the request, but did not say what to wait for");
}

/* The first service that has failed, or else the last that is not ready. */
static const struct service_status *
find_unready(const struct stack_status *status, const char *only)
{
	const struct service_status *late = NULL;

	for (size_t i = 0; i < status->service_count; i++) {
		const struct service_status *service = &status->rows[i];

		if (!wait_covers(only, service) || status_is_ready(service))
			continue;
		if (status_has_failed(service) || service->waits_for_input)
			return service;
		late = service;
	}
	return late;
}

bool
tool_wait_ready(struct call *call, struct buf *out, struct error *err)
{
	const char *only = json_get_string(call->args, "service");
	struct wait wait = wait_begin(
		call, CHANGE_STATUS,
		json_get_int(call->args, "timeout_s", STACK_WAIT_READY_S));
	int64_t settled_ms = wait.started_ms + WAIT_SETTLE_MS;

	if (wait.deadline_ms < settled_ms)
		wait.deadline_ms = settled_ms;
	for (;;) {
		/* No verdict comes sooner: a restart may be on its way. */
		bool settled = clock_steady_ms() >= settled_ms;
		auto_status struct stack_status status = {0};
		auto_buf struct buf states = {0};

		if (!wait_look(&wait, &status, err) ||
		    (only != NULL &&
		     status_service(&status, only, err) == NULL))
			return false;

		const struct service_status *unready =
			find_unready(&status, only);
		if (settled && unready == NULL)
			return wait_ready(&wait, &status, out);
		if (settled &&
		    (status_has_failed(unready) || unready->waits_for_input))
			return wait_failed(&wait, &status, unready, err);
		summary_states(&status, &states);
		if (!wait_next(&wait, buf_string(&states)) &&
		    (settled || call->cancelled))
			return wait_timed_out(&wait, &status, only, err);
	}
}
