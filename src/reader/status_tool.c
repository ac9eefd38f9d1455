/* atlas_status, and the wait behind a subscription to it. */
#include "atlas/reader/status_tool.h"
#include "atlas/project/wire.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/wait.h"
#include "atlas/tools/stack_tools.h"
#include "reader/reader_calls.h"

#include <inttypes.h>

json_t *
reader_describe_status(const struct project *project,
                       const struct stack_status *status,
                       const struct error *absence)
{
	auto_error struct error err = {0};
	auto_close int fd = project_open(project, FILE_SETUP, NULL, NULL, &err);
	json_t *setup =
		fd >= 0 ? json_read_object(fd, STATUS_MAX_BYTES, &err) : NULL;

	/* After a run, a failed setup step may be why there is none now. */
	if (absence != NULL)
		return json_pack(
			"{s:b, s:o, s:o, s:s*, s:o*}", "running", false, "root",
			json_from_text(project->root), "reason",
			json_from_text(absence->text), "hint",
			absence->code != PROJECT_UNKNOWN ? WIRE_NOT_RUNNING
							 : NULL,
			"setup", setup);

	json_t *reply = status_encode(status, VIEW_TOOL);

	json_object_set_new(reply, "root", json_from_text(project->root));
	json_object_set_new(reply, "setup",
	                    setup != NULL ? setup : json_null());
	return reply;
}

bool
tool_status(struct call *call, struct buf *out, struct error *err)
{
	auto_status struct stack_status status = {0};
	auto_expecting size_t expecting = project_expect_begin();

	project_expect(call->project, FILE_SETUP, NULL);

	bool running = status_load(call->project, &status, err);

	if (!running && project_is_out_of_reach(err))
		return false;

	status_add_error_counts(call->project, &status);

	json_auto_t *reply = reader_describe_status(call->project, &status,
	                                            running ? NULL : err);

	reply_json(call, reply, out);
	return true;
}

/* Of what changes when something happens, and not as time passes. */
static uint64_t
digest(const struct project *project)
{
	auto_error struct error err = {0};
	auto_status struct stack_status status = {0};
	auto_buf struct buf text = {0};

	status_load(project, &status, &err);
	buf_printf(&text, "%" PRId64, status.pid);
	for (size_t i = 0; i < status.row_count; i++) {
		const struct service_status *row = &status.rows[i];

		buf_printf(&text, "\n%s %s %" PRId64 " %" PRId64, row->name,
		           status_state(row), row->started_at, row->exit_code);
	}
	return span_hash(buf_span(&text));
}

bool
call_state_change(struct call *call, struct buf *out, struct error *err)
{
	const char *seen = json_get_string(call->args, "seen");
	struct wait wait = wait_begin(call, CHANGE_STATUS, STACK_WAIT_MAX_S);

	(void)err;
	do {
		out->len = 0;
		buf_printf(out, "%" PRIx64, digest(call->project));
	} while (seen != NULL && span_is(buf_span(out), seen) &&
	         wait_next(&wait, NULL));
	return true;
}
