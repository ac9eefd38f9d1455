/* atlas_wait_ready. */
#include "atlas/base/clock.h"
#include "atlas/reader/wait_result.h"
#include "atlas/status/summary.h"
#include "atlas/tools/stack_tools.h"
#include "reader/reader_calls.h"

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

		if (!status_require(call->project, &status, err) ||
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
