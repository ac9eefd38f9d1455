/* atlas_status, and the wait behind a subscription to it. */
#include "atlas/project/wire.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/wait.h"
#include "atlas/status/status.h"
#include "atlas/tools/stack_tools.h"
#include "reader/reader_calls.h"

#include <inttypes.h>

static const char *const row_keys[] = {"state",      "port",     "health",
                                       "exit_code",  "restarts", "uptime_s",
                                       "started_at", "note"};

/* Keys of the status file that are shown in another form, or not at all. */
static const char *const bookkeeping[] = {
	"pid",        "mode",       "clients",     "session",
	"started_at", "updated_at", "log_dir",     "services",
	"tunnel",     "prompt",     "utc_offset_s"};

static json_t *
member_or_null(const json_t *object, const char *key)
{
	json_t *member = json_object_get(object, key);

	return member != NULL ? member : json_null();
}

static json_t *
describe_row(const char *name, json_t *source)
{
	json_t *row = json_pack("{s:s}", "name", name);

	for (size_t i = 0; i < ARRAY_LEN(row_keys); i++)
		json_object_set_nocheck(row, row_keys[i],
		                        member_or_null(source, row_keys[i]));
	json_object_set_nocheck(
		row, "off", json_boolean(json_get_bool(source, "deselected")));
	json_object_update_missing(row, source);
	json_object_del(row, "autostart");
	json_object_del(row, "deselected");
	if (json_object_get(row, "unhealthy_lines") == json_null())
		json_object_set_new(row, "unhealthy_lines", json_array());
	return row;
}

static bool
is_empty(const json_t *value)
{
	return json_is_null(value) ||
	       (json_is_object(value) && json_object_size(value) == 0);
}

static json_t *
describe_running(json_t *status)
{
	json_t *rows = json_array(), *value;
	json_t *tunnel = member_or_null(status, "tunnel");
	const char *key;

	json_object_foreach(json_object_get(status, "services"), key, value)
		json_array_append_new(rows, describe_row(key, value));
	json_object_del(tunnel, "remote");

	json_t *reply =
		json_pack("{s:b, s:O, s:I, s:o, s:O}", "running", true, "pid",
	                  json_object_get(status, "pid"), "heartbeat_age_s",
	                  (json_int_t)status_age(status), "services", rows,
	                  "tunnel", tunnel);
	for (size_t i = 0; i < ARRAY_LEN(bookkeeping); i++)
		json_object_del(status, bookkeeping[i]);
	json_object_foreach(status, key, value)
		if (!is_empty(value) && json_object_get(reply, key) == NULL)
			json_object_set(reply, key, value);
	return reply;
}

static json_t *
load_setup(const struct project *project)
{
	auto_error struct error err = {0};
	auto_close int fd = project_open(project, FILE_SETUP, NULL, NULL, &err);

	return fd >= 0 ? json_read_object(fd, STATUS_MAX_BYTES, &err) : NULL;
}

bool
tool_status(struct call *call, struct buf *out, struct error *err)
{
	json_auto_t *status = status_load(call->project, err);
	json_auto_t *reply =
		status != NULL ? describe_running(status)
			       : json_pack("{s:b, s:o, s:s}", "running", false,
	                                   "reason", json_from_text(err->text),
	                                   "hint", WIRE_NOT_RUNNING);
	json_t *setup = load_setup(call->project);

	/* After a run, a failed setup step may be why there is none now. */
	if (status != NULL || setup != NULL)
		json_object_set_new(reply, "setup",
		                    setup != NULL ? setup : json_null());
	reply_json(call, reply, out);
	return true;
}

/* Of what changes when something happens, and not as time passes. */
static uint64_t
digest(const struct project *project)
{
	auto_error struct error err = {0};
	json_auto_t *status = status_load(project, &err);
	auto_buf struct buf text = {0};
	const char *name;
	json_t *row;

	buf_printf(&text, "%" PRId64 " %s", json_get_int(status, "pid", 0),
	           status_state(json_object_get(status, "tunnel")));
	json_object_foreach(json_object_get(status, "services"), name, row)
		buf_printf(&text, "\n%s %s %" PRId64 " %" PRId64, name,
		           status_state(row),
		           json_get_int(row, "started_at", 0),
		           json_get_int(row, "exit_code", -1));
	json_object_foreach(json_object_get(status, "actions"), name, row)
		buf_printf(&text, "\n%s %s", name, status_state(row));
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
