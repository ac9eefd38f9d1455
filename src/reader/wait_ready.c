/* atlas_wait_ready. */
#include "atlas/base/clock.h"
#include "atlas/reader/wait_result.h"
#include "atlas/status/status.h"
#include "atlas/tools/stack_tools.h"
#include "reader/reader_calls.h"

/* Whether a wait for everything covers this service. */
static bool
should_run(const json_t *row)
{
	struct span state = span_of(status_state(row));
	bool unstarted_lazy =
		span_is(state, "stopped") &&
		json_object_get(row, "autostart") == json_false() &&
		json_get_string(row, "note") == NULL;

	return !span_is(state, "disabled") && !span_is(state, "suspended") &&
	       !unstarted_lazy;
}

/* Fills late with those that are not ready. Returns the first that failed. */
static const char *
survey(json_t *services, const char *only, json_t *late)
{
	const char *name;
	json_t *row;

	json_object_clear(late);
	json_object_foreach(services, name, row) {
		if (only != NULL ? strcmp(name, only) != 0 : !should_run(row))
			continue;
		if (strcmp(status_state(row), "failed") == 0)
			return name;
		if (!verdict_is_ready(row))
			json_object_set(late, name, json_null());
	}
	return NULL;
}

bool
tool_wait_ready(struct call *call, struct buf *out, struct error *err)
{
	const char *only = json_get_string(call->args, "service");
	struct wait wait = wait_begin(
		call, CHANGE_STATUS,
		json_get_int(call->args, "timeout_s", STACK_WAIT_READY_S));
	int64_t settled_ms = wait.started_ms + VERDICT_SETTLE_MS;
	json_auto_t *late = json_object();

	if (wait.deadline_ms < settled_ms)
		wait.deadline_ms = settled_ms;
	for (;;) {
		/* No verdict comes sooner: a restart may be on its way. */
		bool settled = clock_steady_ms() >= settled_ms;
		json_auto_t *status = verdict_status(call, err);
		json_t *services = json_object_get(status, "services");
		auto_buf struct buf states = {0};

		if (status == NULL)
			return false;
		if (only != NULL && json_object_get(services, only) == NULL)
			return status_unknown_service(services, only, err);

		const char *failed = survey(services, only, late);
		if (settled && failed != NULL)
			return verdict_failed(&wait, status, failed, err);
		if (settled && json_object_size(late) == 0)
			return verdict_ready(&wait, services, out);
		verdict_states(services, &states);
		if (!wait_next(&wait, buf_string(&states)) &&
		    (settled || call->cancelled))
			return verdict_timeout(&wait, status, late, err);
	}
}
