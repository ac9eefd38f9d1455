/*
 * tools/call. Most tools are one call of a worker. A control tool may take
 * more: the runner's refusal, the user's yes, the request again, and then the
 * reader's wait for its outcome.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/json.h"
#include "atlas/base/rawjson.h"
#include "atlas/tools/stack_tools.h"
#include "front/methods.h"

#include <inttypes.h>

#define QUESTIONS_MAX 16

#define NO_WAY_TO_ASK                                                         \
	"\n"                                                                  \
	"This server takes only the user's own answer (--confirm user), and " \
	"this client cannot ask for it. The user can run the action with "    \
	"`" PROGRAM " run`."

struct control_call {
	json_t *args;
	/* To the questions of an earlier attempt; as text, which is smaller. */
	struct buf responses;
	int64_t since;
	char *refusal;
	char *question_id; /* while we wait for the answer */
};

/* Appends the params of the elicitation/create for an action. */
static void
confirm_question(struct span label, struct span text, struct buf *out)
{
	/* The form is never empty: some clients accept such a one unasked. */
	auto_free char *title = xasprintf("Run %.*s", SPAN_ARGS(label));
	json_auto_t *question = json_pack(
		"{s:o, s:{s:s, s:{s:{s:s, s:o}}, s:[s]}}", "message",
		json_from_bytes(text), "requestedSchema", "type", "object",
		"properties", "confirm", "type", "boolean", "title",
		json_from_text(title), "required", "confirm");
	json_write(out, question, JSON_COMPACT);
}

/* Names the question, so that a yes to another one does not count. */
static char *
confirm_key(struct span question)
{
	return xasprintf("confirm_%" PRIx64, span_hash(question));
}

static bool
confirm_is_yes(const json_t *response)
{
	const char *action = json_get_string(response, "action");

	return action != NULL && strcmp(action, "accept") == 0 &&
	       json_get_bool(json_object_get(response, "content"), "confirm");
}

static void
finish(struct request *request, bool ok, struct span text)
{
	auto_buf struct buf result = {0};

	buf_puts(&result, "\"content\":[{\"type\":\"text\",\"text\":");
	json_write_string(&result, text);
	buf_puts(&result, ok ? "}],\"isError\":false" : "}],\"isError\":true");
	request_result(request, buf_span(&result));
}

static void
on_answer(struct request *request, struct answer answer)
{
	finish(request, answer.ok, answer.text);
}

static void
on_engine(struct request *request, struct answer answer)
{
	struct session *session = request->session;

	if (session->transport->engine_answered != NULL)
		session->transport->engine_answered(session, request->row,
		                                    answer);
	if (answer.ok)
		tool_list_engine_is_up(session);
	if (answer.kind == ERROR_NOT_OFFERED)
		request_fail_data(request, RPC_INVALID_PARAMS, answer.text,
		                  NULL);
	else
		on_answer(request, answer);
}

static void
call_with(struct request *request, enum lane lane, const char *name,
          const json_t *args, void (*then)(struct request *, struct answer))
{
	auto_buf struct buf text = {0};

	json_write(&text, args, JSON_COMPACT);
	request_call(request, lane, name, buf_span(&text), then);
}

static void
on_outcome(struct request *request, struct answer answer)
{
	auto_buf struct buf told = {0};

	if (answer.kind == ERROR_LOST)
		buf_puts(&told, PROGRAM " dev accepted the request, but its "
		                        "outcome is unknown: ");
	buf_add(&told, answer.text);
	finish(request, answer.ok, buf_span(&told));
}

static void
await_outcome(struct request *request, struct span accepted)
{
	const struct tool *tool = request->row;
	const struct control_call *control = request->state;
	json_auto_t *args =
		json_pack("{s:s, s:I, s:o, s:O*}", "tool", tool->name, "since",
	                  (json_int_t)control->since, "accepted",
	                  json_from_bytes(accepted), "timeout_s",
	                  json_object_get(control->args, "timeout_s"));

	call_with(request, LANE_WAIT, CALL_OUTCOME, args, on_outcome);
}

static void send_control(struct request *request);

static void
refuse(struct request *request)
{
	const struct control_call *control = request->state;

	finish(request, false, span_of(control->refusal));
}

static void
take_response(struct request *request, const json_t *response)
{
	struct control_call *control = request->state;

	request->on_input_end = NULL;
	free(steal(&control->question_id));
	if (!confirm_is_yes(response)) {
		refuse(request);
		return;
	}
	json_object_set_new(control->args, "confirmed", json_true());
	send_control(request);
}

/* The newest revision ends the call with the question; the client repeats it.
 */
static void
ask_by_result(struct request *request, struct span question)
{
	const struct control_call *control = request->state;
	auto_free char *key = confirm_key(question);
	struct span given = rawjson_member(buf_span(&control->responses), key);
	json_auto_t *response =
		json_loadb(given.data, given.len, JSON_DECODE_ANY, NULL);
	auto_buf struct buf result = {0};

	if (response != NULL) {
		take_response(request, response);
		return;
	}
	buf_printf(&result,
	           "\"inputRequests\":{\"%s\":{\"method\":\"elicitation/"
	           "create\",\"params\":%.*s}}",
	           key, SPAN_ARGS(question));
	request_answer(request, "input_required", buf_span(&result), "");
	request_end(request);
}

static bool
is_asking(const struct request *request)
{
	return request->on_input_end == refuse;
}

static void
ask_by_request(struct request *request, struct span question)
{
	static uint64_t asked;
	struct control_call *control = request->state;
	const struct request *other;
	size_t open = 0;

	TAILQ_FOREACH(other, &request->session->requests, entry)
		open += is_asking(other);
	if (open >= QUESTIONS_MAX || request->session->input_ended) {
		refuse(request);
		return;
	}
	control->question_id = xasprintf("\"confirm-%" PRIu64 "\"", ++asked);
	request->on_input_end = refuse;
	request_push(request, control->question_id, "elicitation/create",
	             question);
}

void
toolcall_response(struct session *session, struct span id, const json_t *result)
{
	struct request *request;

	TAILQ_FOREACH(request, &session->requests, entry) {
		const struct control_call *control = request->state;

		if (is_asking(request) && span_is(id, control->question_id)) {
			take_response(request, result);
			return;
		}
	}
}

static void
ask_user(struct request *request, struct answer refusal)
{
	struct control_call *control = request->state;
	auto_buf struct buf question = {0};
	bool stuck = !request->peer.can_elicit &&
	             request->session->server->user_confirms;

	control->refusal = xasprintf("%.*s%s", SPAN_ARGS(refusal.text),
	                             stuck ? NO_WAY_TO_ASK : "");
	confirm_question(refusal.subject, refusal.detail, &question);
	if (!request->peer.can_elicit)
		refuse(request);
	else if (request_is_newest(request))
		ask_by_result(request, buf_span(&question));
	else
		ask_by_request(request, buf_span(&question));
}

static void
on_control(struct request *request, struct answer answer)
{
	const struct tool *tool = request->row;
	const struct control_call *control = request->state;

	if (answer.ok &&
	    (tool->has_outcome || json_get_bool(control->args, "wait")))
		await_outcome(request, answer.text);
	else if (answer.kind == ERROR_UNCONFIRMED &&
	         json_object_get(control->args, "confirmed") == NULL)
		ask_user(request, answer);
	else
		on_answer(request, answer);
}

static void
send_control(struct request *request)
{
	const struct tool *tool = request->row;
	struct control_call *control = request->state;

	control->since = clock_wall_ms() / 1000;
	call_with(request, tool->lane, tool->name, control->args, on_control);
}

static void
control_free(void *state)
{
	struct control_call *control = state;

	json_decref(control->args);
	buf_free(&control->responses);
	free(control->refusal);
	free(control->question_id);
	free(control);
}

static void
start_control(struct request *request, struct span args, struct params params)
{
	json_t *parsed = json_loadb(args.data, args.len, 0, NULL);

	if (parsed == NULL) {
		finish(request, false,
		       SPAN("a NUL character or a huge number cannot be passed "
		            "on"));
		return;
	}

	struct control_call *control = xcalloc(1, sizeof(*control));
	control->args = parsed;
	buf_add(&control->responses,
	        rawjson_member(params.raw, "inputResponses"));
	if (request->session->server->user_confirms)
		json_object_del(control->args, "confirmed");
	request->state = control;
	request->free_state = control_free;
	send_control(request);
}

static void
start_tool(struct request *request, const struct tool *tool,
           struct params params)
{
	auto_buf struct buf args = {0};
	auto_error struct error err = {0};

	request->row = tool;
	if (!params_check(tool->params, rawjson_member(params.raw, "arguments"),
	                  &args, &err))
		finish(request, false, span_of(err.text));
	else if (tool->lane == LANE_CONTROL)
		start_control(request, buf_span(&args), params);
	else
		request_call(request, tool->lane, tool->name, buf_span(&args),
		             tool->lane == LANE_ENGINE ? on_engine : on_answer);
}

void
method_call_tool(struct request *request, struct params params)
{
	const struct server *server = request->session->server;
	const char *name = json_get_string(params.value, "name");
	const json_t *args = json_object_get(params.value, "arguments");
	const struct tool *tool =
		name != NULL ? toolset_find(server->toolset, name) : NULL;

	if (name == NULL)
		request_fail(request, RPC_INVALID_PARAMS, "missing tool name");
	else if (tool == NULL || !server_offers(server, tool))
		request_fail(request, RPC_INVALID_PARAMS, "unknown tool: %s",
		             name);
	else if (args != NULL && !json_is_null(args) && !json_is_object(args))
		request_fail(request, RPC_INVALID_PARAMS,
		             "arguments must be an object");
	else
		start_tool(request, tool, params);
}
