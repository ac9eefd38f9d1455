/* The second half of atlas_send_input: what the program printed in answer. */
#include "atlas/base/clock.h"
#include "atlas/log/query.h"
#include "atlas/project/names.h"
#include "atlas/reader/wait.h"
#include "atlas/status/status.h"
#include "atlas/tools/tool.h"
#include "reader/reader_calls.h"

#define BEGIN_WAIT_S 5
#define QUIET_MS 500
#define LOOK_MS 30
#define LINES_SHOWN 200

/* The program's row, if it is running. */
static const struct service_status *
find_running(const struct stack_status *status, const char *name)
{
	const struct service_status *row =
		status_find(status, STATUS_OF_SERVICE, name);

	if (row == NULL && span_starts(span_of(name), NAME_ACTION_PREFIX))
		row = status_find(status, STATUS_OF_ACTION,
		                  name + strlen(NAME_ACTION_PREFIX));
	return row != NULL && phase_is_probed(row->phase) ? row : NULL;
}

/* It is over when the program waits again or ends, or its answer pauses. */
bool
input_outcome(struct call *call, const json_t *reply, struct buf *out,
              struct error *err)
{
	const struct log_query query = {
		.project = call->project,
		.service = json_get_text(reply, "service"),
		.runs = 2,
		.since_us = json_get_int(reply, "since_us", 0),
		.limit = LINES_SHOWN,
		.max_bytes = REPLY_DEFAULT_BYTES,
		.terms = {.unmasked = call->unmasked,
	                  .cancelled = &call->cancelled}};
	struct wait wait =
		wait_begin(call, CHANGE_LOGS,
	                   json_get_int(call->args, "timeout_s", BEGIN_WAIT_S));
	int64_t end_ms = wait.deadline_ms;

	for (;; wait_next(&wait, NULL)) {
		auto_status struct stack_status status = {0};
		auto_log_records struct log_records lines = {0};

		if (!wait_look(&wait, &status, err) ||
		    !log_query_tail(&query, &lines, err))
			return false;

		const struct service_status *row =
			find_running(&status, query.service);
		bool quiet =
			lines.count > 0 &&
			clock_wall_us() -
					lines.items[lines.count - 1].time.us >=
				(int64_t)QUIET_MS * 1000;

		wait.deadline_ms = clock_steady_ms() + LOOK_MS;
		if (row != NULL && !row->waits_for_input && !quiet &&
		    !call->cancelled && clock_steady_ms() < end_ms)
			continue;
		if (lines.count > 0)
			log_records_write(out, &lines);
		else
			buf_puts(out, "(no output)");
		buf_printf(out, "%s--- %s %s",
		           span_ends(buf_span(out), "\n") ? "" : "\n",
		           query.service,
		           row == NULL            ? "has ended"
		           : row->waits_for_input ? "is waiting for input again"
		           : lines.count > 0      ? "is running"
		                             : "is running, and may not have "
		                               "read the line yet");
		return true;
	}
}
