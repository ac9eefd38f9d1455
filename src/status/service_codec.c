/* A service_status as JSON and back. One table drives both ways. */
#include "atlas/status/foreign.h"
#include "atlas/status/service_status.h"

enum row_shape {
	IN_FILE = 1 << VIEW_FILE,
	IN_STREAM = 1 << VIEW_STREAM,
	IN_TOOL = 1 << VIEW_TOOL,
	IN_TUNNEL = IN_TOOL << 1,
	IN_ACTION = IN_TOOL << 2,

	IN_RUNNER = IN_FILE | IN_STREAM,
	IN_SERVICE = IN_RUNNER | IN_TOOL,
};

enum key_type {
	KEY_TEXT,
	KEY_NUMBER,
	KEY_FLAG,
	KEY_NEGATED_FLAG,
	KEY_VERDICT, /* a number that is written as a boolean */
};

#define KEY(key, of_type, member)             \
	.name = (key), .type = KEY_##of_type, \
	.offset = offsetof(struct service_status, member)

/* Agents read the rows, so a key that seldom has a value is there only then. */
static const struct row_key {
	const char *name;
	enum key_type type;
	size_t offset;
	unsigned always; /* this and the next are sets of row_shape */
	unsigned if_set;
} keys[] = {
	{KEY("port", NUMBER, port), .always = IN_SERVICE},
	{KEY("url", TEXT, url), .if_set = IN_SERVICE},
	{KEY("health", TEXT, health), .always = IN_SERVICE},
	{KEY("exit_code", NUMBER, exit_code), .always = IN_SERVICE | IN_ACTION},
	{KEY("restarts", NUMBER, restarts), .always = IN_SERVICE},
	{KEY("uptime_s", NUMBER, uptime_s), .always = IN_SERVICE},
	{KEY("started_at", NUMBER, started_at),
         .always = IN_SERVICE | IN_ACTION},
	{KEY("finished_at", NUMBER, finished_at), .always = IN_ACTION},
	{KEY("note", TEXT, note), .always = IN_SERVICE | IN_ACTION},
	{KEY("off", FLAG, deselected), .always = IN_TOOL},
	{KEY("deselected", FLAG, deselected), .always = IN_RUNNER},
	{KEY("autostart", NEGATED_FLAG, lazy), .always = IN_RUNNER},
	{KEY("oneshot", FLAG, oneshot), .if_set = IN_SERVICE},
	{KEY("stopping", FLAG, stopping), .if_set = IN_SERVICE},
	{KEY("killed_after_s", NUMBER, killed_after_s), .if_set = IN_RUNNER},
	{KEY("waiting_for_input", FLAG, waits_for_input),
         .if_set = IN_SERVICE | IN_ACTION},
	{KEY("exit_only", FLAG, exit_only), .if_set = IN_RUNNER},
	{KEY("blocked_by", TEXT, blocked_by), .if_set = IN_RUNNER},
	{KEY("paused_by", TEXT, paused_by), .always = IN_STREAM,
         .if_set = IN_FILE},
	{KEY("adhoc", TEXT, adhoc), .always = IN_STREAM, .if_set = IN_FILE},
	{KEY("mem_mb", NUMBER, mem_mb), .always = IN_RUNNER, .if_set = IN_TOOL},
	{KEY("cpu", NUMBER, cpu), .always = IN_RUNNER, .if_set = IN_TOOL},
	{KEY("memory_leak", TEXT, memory_leak), .if_set = IN_SERVICE},
	{KEY("ready", VERDICT, ready), .if_set = IN_SERVICE},
	{KEY("probe_error", TEXT, probe_error), .if_set = IN_SERVICE},
	{KEY("port_taken", FLAG, port_taken), .if_set = IN_RUNNER},
	{KEY("pending", FLAG, pending), .if_set = IN_RUNNER},
	{KEY("settling", FLAG, settling), .if_set = IN_RUNNER},
	{KEY("probe_missed", FLAG, probe_missed), .if_set = IN_RUNNER},
	{KEY("stale", TEXT, stale), .if_set = IN_SERVICE},
	{KEY("reloaded_us", NUMBER, reloaded_us), .if_set = IN_RUNNER},
	{KEY("error_lines", NUMBER, error_lines), .if_set = IN_RUNNER},
	{KEY("errors", NUMBER, errors), .if_set = IN_TOOL},
	{KEY("local_port", NUMBER, port), .if_set = IN_TUNNEL},
	{KEY("remote", TEXT, remote), .if_set = IN_TUNNEL},
	{KEY("ssh_host", TEXT, ssh_host), .if_set = IN_TUNNEL},
};

static const char *const phase_names[] = {
	[PHASE_IDLE] = "idle",           [PHASE_GATED] = "gated",
	[PHASE_BLOCKED] = "blocked",     [PHASE_CLEARING] = "clearing",
	[PHASE_BOOTING] = "booting",     [PHASE_UP] = "up",
	[PHASE_LOST] = "lost",           [PHASE_BACKOFF] = "backoff",
	[PHASE_DONE] = "done",           [PHASE_FAILED] = "failed",
	[PHASE_DISABLED] = "disabled",   [PHASE_SUSPENDED] = "suspended",
	[PHASE_RELOADING] = "reloading", [PHASE_CRASHED] = "crashed",
};

static enum row_shape
shape_of(enum status_kind kind, enum status_view view)
{
	return kind == STATUS_OF_TUNNEL   ? IN_TUNNEL
	       : kind == STATUS_OF_ACTION ? IN_ACTION
	                                  : (enum row_shape)(1 << view);
}

/* NULL if the member has its default. */
static json_t *
encode_member(const struct service_status *service, const struct row_key *key)
{
	const void *member = (const char *)service + key->offset;
	const char *const *text = member;
	const int64_t *number = member;
	const bool *flag = member;

	switch (key->type) {
	case KEY_TEXT:
		return *text != NULL ? json_from_text(*text) : NULL;
	case KEY_NUMBER:
		return *number >= 0 ? json_integer(*number) : NULL;
	case KEY_VERDICT:
		return *number >= 0 ? json_boolean(*number) : NULL;
	case KEY_FLAG:
		return *flag ? json_true() : NULL;
	case KEY_NEGATED_FLAG:
		return *flag ? json_false() : NULL;
	}
	return NULL;
}

static json_t *
default_of(const struct row_key *key)
{
	return key->type == KEY_FLAG           ? json_false()
	       : key->type == KEY_NEGATED_FLAG ? json_true()
	                                       : json_null();
}

json_t *
service_status_encode(const struct service_status *service,
                      enum status_view view)
{
	enum row_shape shape = shape_of(service->kind, view);
	json_auto_t *rest = json_is_object(service->source)
	                            ? json_copy(service->source)
	                            : json_object();
	json_t *row = json_object();

	json_object_del(rest, "phase");
	if (shape & (IN_STREAM | IN_TOOL))
		json_object_set_new(row, "name", json_from_text(service->name));
	json_object_set_new(row, "state",
	                    json_from_text(status_state(service)));
	if ((shape & IN_RUNNER) && service->phase < ARRAY_LEN(phase_names))
		json_object_set_new(row, "phase",
		                    json_string(phase_names[service->phase]));
	if (shape == IN_STREAM)
		json_object_set_new(row, "completed_ok",
		                    json_boolean(service->phase == PHASE_DONE));
	for (const struct row_key *key = keys; key < keys + ARRAY_LEN(keys);
	     key++) {
		json_t *value = NULL;

		if ((key->always | key->if_set) & shape) {
			value = encode_member(service, key);
			/* A null, or a value of another type, passes through.
			 */
			if (value == NULL && key->type != KEY_FLAG)
				value = json_incref(
					json_object_get(rest, key->name));
		}
		if (value == NULL && (key->always & shape))
			value = default_of(key);
		if (value != NULL)
			json_object_set_new_nocheck(row, key->name, value);
		json_object_del(rest, key->name);
	}
	if (shape == IN_TOOL &&
	    json_is_null(json_object_get(rest, "unhealthy_lines")))
		json_object_set_new(row, "unhealthy_lines", json_array());
	json_object_update_missing(row, rest);
	return row;
}

/* A key that is missing, or of another type, gives the default. */
static void
decode_member(struct service_status *service, const struct row_key *key,
              const json_t *row)
{
	void *member = (char *)service + key->offset;
	const json_t *value = json_object_get(row, key->name);
	int64_t number =
		json_is_integer(value) ? json_integer_value(value) : -1;

	switch (key->type) {
	case KEY_TEXT:
		*(const char **)member = json_get_string(row, key->name);
		break;
	case KEY_NUMBER:
		*(int64_t *)member = number >= 0 ? number : -1;
		break;
	case KEY_VERDICT:
		*(int64_t *)member =
			json_is_boolean(value) ? json_is_true(value) : -1;
		break;
	case KEY_FLAG:
		*(bool *)member = json_is_true(value);
		break;
	case KEY_NEGATED_FLAG:
		*(bool *)member = json_is_false(value);
		break;
	}
}

struct service_status
service_status_make(enum status_kind kind, const char *name)
{
	struct service_status service = {
		.kind = kind, .name = name, .phase = PHASE_UNKNOWN};

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		decode_member(&service, &keys[i], NULL);
	return service;
}

/* PHASE_UNKNOWN unless the row names one that agrees with its state. */
static enum phase
stated_phase(const json_t *row)
{
	const char *name = json_get_text(row, "phase");

	for (enum phase phase = 0; phase < ARRAY_LEN(phase_names); phase++)
		if (strcmp(name, phase_names[phase]) == 0 &&
		    strcmp(json_get_text(row, "state"), phase_state(phase)) ==
		            0)
			return phase;
	return PHASE_UNKNOWN;
}

struct service_status
service_status_decode(enum status_kind kind, const char *name, json_t *row)
{
	struct service_status service = service_status_make(kind, name);
	enum row_shape shape = shape_of(kind, VIEW_STREAM);

	service.source = row;
	service.phase = stated_phase(row);
	if (service.phase == PHASE_UNKNOWN)
		service.phase = foreign_phase(kind, row);
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if ((keys[i].always | keys[i].if_set) & shape)
			decode_member(&service, &keys[i], row);
	return service;
}
