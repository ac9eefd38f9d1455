#include "runner/server/socket_request.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/rawjson.h"
#include "atlas/base/utf8.h"
#include "atlas/config/agents.h"
#include "atlas/config/config.h"
#include "atlas/project/wire.h"
#include "runner/request/request_text.h"

#include <time.h>

#define DEPTH_MAX 32
#define AUDIT_CHARS 200

struct request_type {
	const char *cmd;
	enum request_kind kind;
	const char *argument; /* that it requires, or NULL */
	const char *hint;     /* follows the argument's name if it is missing */
	const char *list;     /* an optional one, of strings; or NULL */
	bool human_only;
	bool governed; /* by the agents policy, and audited */
	enum agent_request rule;
};

#define SERVICE_REQUEST(name, what)                                           \
	{                                                                     \
		.cmd = (name), .kind = REQUEST_##what, .argument = "service", \
		.list = "services", .governed = true,                         \
		.rule = AGENT_##what##_SERVICE                                \
	}

static const struct request_type types[] = {
	SERVICE_REQUEST("start_service", START),
	SERVICE_REQUEST("restart_service", RESTART),
	SERVICE_REQUEST("stop_service", STOP),
	{
		.cmd = "run_action",
		.kind = REQUEST_ACTION,
		.argument = "action",
		.hint = " (key or label)",
		.list = "args",
		.governed = true,
		.rule = AGENT_RUN_ACTION,
	},
	{
		.cmd = "request",
		.kind = REQUEST_HTTP,
		.argument = "service",
		.governed = true,
		.rule = AGENT_SAFE_REQUEST,
	},
	{
		.cmd = "open_session",
		.kind = REQUEST_SESSION,
		.argument = "action",
		.human_only = true,
		.governed = true,
		.rule = AGENT_RUN_ACTION,
	},
	{
		.cmd = "add_service",
		.kind = REQUEST_ADD,
		.argument = "command",
		.human_only = true,
	},
	{
		.cmd = "send_input",
		.kind = REQUEST_INPUT,
		.argument = "service",
		.governed = true,
		.rule = AGENT_SEND_INPUT,
	},
	{
		.cmd = "attach",
		.kind = REQUEST_ATTACH,
		.argument = "service",
		.human_only = true,
		.governed = true,
		.rule = AGENT_SEND_INPUT,
	},
	{.cmd = "reload", .kind = REQUEST_RELOAD, .governed = true},
	{.cmd = "info", .kind = REQUEST_INFO},
	{.cmd = "shutdown", .kind = REQUEST_SHUTDOWN, .human_only = true},
	{.cmd = "subscribe", .kind = REQUEST_SUBSCRIBE, .human_only = true},
};

void
socket_request_free(struct socket_request *request)
{
	json_decref(request->json);
	free(request->target);
}

/* A caller that cannot be made out gets no more than an agent does. */
static bool
is_agent(const json_t *caller)
{
	const char *kind = json_get_string(caller, "kind");

	if (caller == NULL || json_is_null(caller))
		return false;
	return kind == NULL || strcmp(kind, "human") != 0;
}

static bool
take_target(struct socket_request *request, struct error *err)
{
	const struct request_type *type = request->type;
	const char *text = json_get_string(request->args, type->argument);
	struct span target = span_trim(span_of(text != NULL ? text : ""));

	if (target.len == 0)
		return error_set(err, "missing required arg: %s%s",
		                 type->argument,
		                 type->hint != NULL ? type->hint : "");
	request->target = xstrndup(target.data, target.len);
	return true;
}

static bool
take_list(struct socket_request *request, struct error *err)
{
	json_t *list = json_object_get(request->args, request->type->list),
	       *item;
	bool valid = list == NULL || json_is_null(list) || json_is_array(list);
	size_t index;

	json_array_foreach(list, index, item)
		valid &= json_is_string(item);
	request->list = json_array_size(list) > 0 ? list : NULL;
	return valid || error_set(err, "%s must be a list of strings",
	                          request->type->list);
}

bool
socket_request_parse(struct socket_request *request, struct span line,
                     struct error *err)
{
	json_error_t problem;

	if (!rawjson_within(line, DEPTH_MAX, WIRE_LINE_MAX))
		return error_set(err, "invalid request: nested too deeply");
	request->json = json_loadb(line.data, line.len, 0, &problem);
	if (request->json == NULL)
		return error_set(err, "invalid request: %s", problem.text);

	const char *cmd = json_get_string(request->json, "cmd");

	if (cmd == NULL)
		return error_set(err, "invalid request: it has no cmd");
	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		if (strcmp(cmd, types[i].cmd) == 0)
			request->type = &types[i];
	if (request->type == NULL)
		return error_set(err, "unknown cmd: %s", cmd);
	request->kind = request->type->kind;
	request->agent |= is_agent(json_object_get(request->json, "caller"));
	request->args = json_object_get(request->json, "args");
	request->awaited =
		request->agent || json_get_bool(request->json, "awaited");
	return (request->type->argument == NULL || take_target(request, err)) &&
	       (request->type->list == NULL || take_list(request, err));
}

static const char *
target_of(const struct socket_request *request)
{
	return request->target != NULL ? request->target : "the stack";
}

bool
socket_request_permitted(const struct socket_request *request,
                         const struct config *config, struct error *err)
{
	const struct request_type *type = request->type;

	if (request->agent &&
	    (type->human_only ||
	     (request->list != NULL && request->kind != REQUEST_ACTION)))
		return error_of_kind(err, ERROR_DENIED,
		                     "agents may not use this command: ask the "
		                     "developer to run it");
	if (request->agent && type->kind == REQUEST_HTTP &&
	    !request_text_is_safe(request->args) &&
	    !agents_allow(config, AGENT_REQUEST, request->target))
		return error_of_kind(err, ERROR_DENIED,
		                     "agents may send %s only GET and HEAD, "
		                     "without a body: ask the developer to set "
		                     "`agents: {request: allow}` in atlas.yaml",
		                     request->target);
	if (request->agent && type->kind == REQUEST_INPUT &&
	    !agents_allow(config, AGENT_SEND_INPUT, request->target))
		return error_of_kind(
			err, ERROR_DENIED,
			"agents may not type at %s, since that can run code: "
			"ask the developer to answer with `" PROGRAM
			" attach`, or to set `agents: {send_input: allow}` in "
			"atlas.yaml",
			request->target);
	if (!request->agent || !type->governed)
		return true;
	if (request->kind == REQUEST_RELOAD)
		return config->agents == NULL ||
		       config->agents->control != VERDICT_DENY ||
		       socket_request_deny(request, err);
	return agents_allow(config, type->rule, request->target) ||
	       socket_request_deny(request, err);
}

bool
socket_request_deny(const struct socket_request *request, struct error *err)
{
	return error_of_kind(
		err, ERROR_DENIED,
		"this project's atlas.yaml denies agents %s on %s: ask "
		"the developer to run it, or to allow it under "
		"`agents:` in atlas.yaml",
		request->type->cmd, target_of(request));
}

static bool
unknown_action(const struct config *config, const char *name, struct error *err)
{
	auto_buf struct buf known = {0};

	for (size_t i = 0; i < config->action_count; i++)
		buf_printf(&known, "%s%s (%s)", i > 0 ? ", " : "",
		           config->actions[i].key, config->actions[i].label);
	return error_set(err, "unknown action '%s'. Known actions: %s", name,
	                 known.len > 0 ? buf_string(&known) : "(none)");
}

static bool
may_run(const struct socket_request *request,
        const struct action_config *action, struct error *err)
{
	if (request->kind == REQUEST_SESSION)
		return true;
	if (action->platform != PLATFORM_NONE)
		return error_set(err,
		                 "action '%s' needs the interactive device "
		                 "picker, which this atlas does not have",
		                 action->label);
	if (action->session)
		return error_set(err,
		                 "action '%s' is an interactive session; "
		                 "sessions are owner-only (" PROGRAM
		                 " run, in a terminal)",
		                 action->label);
	if (request->list != NULL && !action->args)
		return error_set(err, WIRE_NO_ARGS, action->label);
	if (action->confirm == NULL ||
	    json_get_bool(request->args, "confirmed"))
		return true;

	auto_buf struct buf question = {0};

	wire_add_question(&question, action->confirm, request->list);
	return wire_unconfirmed(err, action->label, buf_string(&question));
}

const struct action_config *
socket_request_action(const struct socket_request *request,
                      const struct config *config, struct error *err)
{
	const struct action_config *action =
		config_action(config, request->target);

	if (action == NULL)
		unknown_action(config, request->target, err);
	return action != NULL && may_run(request, action, err) ? action : NULL;
}

static json_t *
clipped(const char *text)
{
	struct span start = utf8_prefix(span_of(text), AUDIT_CHARS);

	return json_sprintf("%.*s%s", SPAN_ARGS(start),
	                    text[start.len] != '\0' ? "…" : "");
}

/* A copy of an object, without the member named skip. */
static json_t *
clipped_members(json_t *object, const char *skip)
{
	json_t *copy = json_object(), *value;
	const char *key;

	json_object_foreach(object, key, value) {
		if (skip == NULL || strcmp(key, skip) != 0)
			json_object_set_new(
				copy, key,
				json_is_string(value)
					? clipped(json_string_value(value))
					: json_incref(value));
	}
	return copy;
}

/* The headers and body of an HTTP request may hold any credential. */
static json_t *
audited_arguments(const struct socket_request *request,
                  const struct secret_set *secrets)
{
	json_t *args = request->args;
	const char *method = json_get_string(args, "method");
	auto_buf struct buf scratch = {0};

	if (request->kind != REQUEST_HTTP)
		return clipped_members(args, request->type->argument);

	json_auto_t *path = json_from_bytes(secret_set_mask(
		secrets, span_of(json_get_text(args, "path")), &scratch));
	return json_pack("{s:o, s:o}", "method",
	                 clipped(method != NULL ? method : "GET"), "path",
	                 clipped(json_string_value(path)));
}

static json_t *
timestamp(void)
{
	int64_t now_ms = clock_wall_ms();
	time_t now = (time_t)(now_ms / 1000);
	char seconds[32], zone[8];
	struct tm local;

	localtime_r(&now, &local);
	strftime(seconds, sizeof(seconds), "%FT%T", &local);
	strftime(zone, sizeof(zone), "%z", &local);
	return json_sprintf("%s.%03d%.3s:%s", seconds, (int)(now_ms % 1000),
	                    zone, zone + 3);
}

/* "name/version", or NULL. */
static json_t *
client_of(const json_t *caller)
{
	const char *name = json_get_string(caller, "name");
	const char *version = json_get_string(caller, "version");

	if (name == NULL)
		return NULL;

	auto_free char *client = version != NULL
	                                 ? xasprintf("%s/%s", name, version)
	                                 : xstrdup(name);

	return clipped(client);
}

void
socket_request_audit(const struct socket_request *request,
                     const struct secret_set *secrets, const char *result,
                     const char *detail, struct buf *out)
{
	if (!request->type->governed)
		return;

	json_t *caller = json_object_get(request->json, "caller");
	json_t *session = json_object_get(caller, "session");
	json_auto_t *record = json_pack(
		"{s:o, s:s, s:o*, s:o*, s:s, s:o, s:o, s:s, s:o*}", "ts",
		timestamp(), "caller", request->agent ? "agent" : "human",
		"client", client_of(caller), "session",
		json_object_size(session) > 0 ? clipped_members(session, NULL)
					      : NULL,
		"tool", request->type->cmd, "target",
		clipped(target_of(request)), "args",
		audited_arguments(request, secrets), "result", result, "detail",
		detail != NULL ? clipped(detail) : NULL);

	json_write(out, record, JSON_COMPACT);
	buf_putc(out, '\n');
}
