#include "atlas/status/status.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"

/* The keys that are fields. Any other passes through to atlas_status. */
static const char *const known_keys[] = {
	"pid",          "mode",      "clients", "session",      "started_at",
	"updated_at",   "log_dir",   "prompt",  "utc_offset_s", "problem",
	"services",     "tunnel",    "actions", "edits",        "sandbox",
	"sandbox_open", "containers"};

void
status_free(struct stack_status *status)
{
	free(status->rows);
	json_decref(status->source);
	*status = (struct stack_status){0};
}

void
status_add(struct stack_status *status, struct service_status row)
{
	*array_push(status->rows, status->row_count) = row;
	status->service_count += row.kind == STATUS_OF_SERVICE;
}

const struct service_status *
status_find(const struct stack_status *status, enum status_kind kind,
            const char *name)
{
	for (size_t i = 0; i < status->row_count; i++)
		if (status->rows[i].kind == kind &&
		    strcmp(status->rows[i].name, name) == 0)
			return &status->rows[i];
	return NULL;
}

const struct service_status *
status_service(const struct stack_status *status, const char *name,
               struct error *err)
{
	const struct service_status *service =
		status_find(status, STATUS_OF_SERVICE, name);
	auto_buf struct buf known = {0};

	if (service != NULL)
		return service;
	for (size_t i = 0; i < status->service_count; i++)
		buf_join(&known, ", ", status->rows[i].name);
	error_set(err, WIRE_UNKNOWN_SERVICE, name, buf_string(&known));
	return NULL;
}

int64_t
status_age(const struct stack_status *status)
{
	int64_t now = clock_wall_ms() / 1000;

	return status->updated_at > now
	               ? 0
	               : now - (status->updated_at > 0 ? status->updated_at
	                                               : 0);
}

/* What only other programs need of the runner. */
static json_t *
encode_runner(const struct stack_status *status)
{
	return json_pack(
		"{s:I, s:s, s:I, s:s?, s:I, s:I, s:I, s:s, s:b, s:n, s:n, "
		"s:{}, s:{s:I, s:I, s:o, s:b}}",
		"pid", (json_int_t)status->pid, "mode",
		status->detachable ? "runner" : "tui", "clients",
		(json_int_t)status->clients, "session", status->session,
		"started_at", (json_int_t)status->started_at, "updated_at",
		(json_int_t)status->updated_at, "utc_offset_s",
		(json_int_t)status->utc_offset_s, "log_dir", NAME_LOGS,
		"prompt", status->prompt, "problem", "tunnel", "actions",
		"edits", "checked_us", (json_int_t)status->checked_us,
		"begun_us", (json_int_t)status->edited_us, "file",
		json_from_text(status->edited_file), "partial",
		status->edits_partial);
}

static void
add_unknown_keys(json_t *document, json_t *source)
{
	json_auto_t *rest = json_copy(source);
	const char *key;
	json_t *value;

	for (size_t i = 0; i < ARRAY_LEN(known_keys); i++)
		json_object_del(rest, known_keys[i]);
	json_object_foreach(rest, key, value)
		if (!json_is_null(value) &&
		    json_object_get(document, key) == NULL)
			json_object_set(document, key, value);
}

json_t *
status_encode(const struct stack_status *status, enum status_view view)
{
	json_t *document =
		view == VIEW_FILE
			? encode_runner(status)
			: json_pack("{s:b, s:I, s:I, s:n, s:n}", "running",
	                            true, "pid", (json_int_t)status->pid,
	                            "heartbeat_age_s",
	                            (json_int_t)status_age(status), "services",
	                            "tunnel");
	json_t *services = view == VIEW_FILE ? json_object() : json_array();
	json_auto_t *actions = json_object();

	for (size_t i = 0; i < status->row_count; i++) {
		const struct service_status *row = &status->rows[i];
		json_t *encoded = service_status_encode(row, view);

		if (row->kind == STATUS_OF_TUNNEL && view == VIEW_TOOL)
			json_object_del(encoded, "remote");
		if (row->kind == STATUS_OF_TUNNEL)
			json_object_set_new(document, "tunnel", encoded);
		else if (row->kind == STATUS_OF_ACTION)
			json_object_set_new(actions, row->name, encoded);
		else if (view == VIEW_FILE)
			json_object_set_new(services, row->name, encoded);
		else
			json_array_append_new(services, encoded);
	}
	json_object_set_new(document, "services", services);
	if (status->sandbox != NULL)
		json_object_set_new(document, "sandbox",
		                    json_from_text(status->sandbox));
	if (status->sandbox_open != NULL)
		json_object_set_new(document, "sandbox_open",
		                    json_from_text(status->sandbox_open));
	if (status->problem != NULL)
		json_object_set_new(document, "problem",
		                    json_from_text(status->problem));
	if (json_array_size(status->containers) > 0)
		json_object_set(document, "containers", status->containers);
	if (json_object_size(actions) > 0)
		json_object_set(document, "actions", actions);
	add_unknown_keys(document, status->source);
	return document;
}

static void
decode_rows(struct stack_status *status, enum status_kind kind, const char *key)
{
	const char *name;
	json_t *row;

	json_object_foreach(json_object_get(status->source, key), name, row)
		status_add(status, service_status_decode(kind, name, row));
}

struct stack_status
status_decode(json_t *document)
{
	json_t *tunnel = json_object_get(document, "tunnel");
	const json_t *edits = json_object_get(document, "edits");
	struct stack_status status = {
		.pid = json_get_int(document, "pid", -1),
		.started_at = json_get_int(document, "started_at", -1),
		.updated_at = json_get_int(document, "updated_at", -1),
		.utc_offset_s = json_get_int(document, "utc_offset_s",
	                                     STATUS_NO_OFFSET),
		.clients = json_get_int(document, "clients", 0),
		.detachable =
			strcmp(json_get_text(document, "mode"), "runner") == 0,
		.prompt = json_get_bool(document, "prompt"),
		.session = json_get_string(document, "session"),
		.sandbox = json_get_string(document, "sandbox"),
		.sandbox_open = json_get_string(document, "sandbox_open"),
		.problem = json_get_string(document, "problem"),
		.checked_us = json_get_int(edits, "checked_us", -1),
		.edited_us = json_get_int(edits, "begun_us", 0),
		.edited_file = json_get_string(edits, "file"),
		.edits_partial = json_get_bool(edits, "partial"),
		.containers = json_object_get(document, "containers"),
		.source = document,
	};

	decode_rows(&status, STATUS_OF_SERVICE, "services");
	if (json_is_object(tunnel))
		status_add(&status, service_status_decode(STATUS_OF_TUNNEL,
		                                          STEM_TUNNEL, tunnel));
	decode_rows(&status, STATUS_OF_ACTION, "actions");
	return status;
}
