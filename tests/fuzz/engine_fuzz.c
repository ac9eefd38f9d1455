/*
 * A call and the engine's answers. The input is four lines, the last to its
 * end: a call's name, its arguments, a header, and the body of every response.
 */
#include "engine/engine_call.h"
#include "engine/engine_request.h"
#include "fuzz.h"

static bool
is_json(struct span text)
{
	json_auto_t *value =
		json_loadb(text.data, text.len,
	                   JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);

	return value != NULL;
}

static bool
build(const struct tool *tool, struct span args)
{
	struct engine_request request = {0};
	auto_error struct error err = {0};
	bool built = engine_request_build(&request, tool, args, &err);

	REQUIRE(is_json(args));
	if (built) {
		const char *target = buf_string(&request.target);
		struct span headers = buf_span(&request.headers);

		REQUIRE(strcspn(target, " #\r\n") == request.target.len);
		REQUIRE(!strstr(target, "/../") && !strstr(target, "//"));
		REQUIRE(memchr(headers.data, '\n', headers.len) == NULL);
		REQUIRE(request.body.len == 0 ||
		        is_json(buf_span(&request.body)) ||
		        !span_ends((struct span){headers.data, headers.len - 1},
		                   ": application/json") ||
		        strcmp(tool->name, "atlas_upload_document") == 0);
	}
	engine_request_free(&request);
	return built;
}

static void
play(const char *name, struct span args, long status, struct span header,
     struct span body)
{
	auto_buf struct buf offer = {0};
	struct engine_call call;

	while (toolset_at(&engine_toolset, offer.len) != NULL)
		buf_putc(&offer, '1');
	engine_call_begin(&call, name, args, &offer);
	for (int asked = 0;
	     call.step != STEP_DONE && build(call.asked, call.asked_args);
	     asked++) {
		struct engine_response response = {.status = status};

		REQUIRE(asked < 4);
		engine_response_header(&response, header);
		buf_add(&response.body, body);
		engine_call_answered(&call, &response);
		engine_response_free(&response);
	}
	if (call.step == STEP_DONE && call.err.text == NULL &&
	    call.tool != NULL) {
		REQUIRE(status == 200);
		REQUIRE(call.tool->route.reply == REPLY_DOCUMENT ||
		        call.tool->route.reply == REPLY_FILE ||
		        !is_json(body) || is_json(buf_span(&call.reply)));
	}
	engine_call_free(&call);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span rest = {(const char *)data, size}, name, raw, header;
	auto_buf struct buf args = {0};
	auto_error struct error err = {0};

	if (!span_split(&rest, '\n', &name) || !span_split(&rest, '\n', &raw) ||
	    !span_split(&rest, '\n', &header) || !is_json(raw))
		return 0;

	const struct tool *tool = toolset_lookup(&engine_toolset, name, NULL);
	if (!params_check(tool != NULL ? tool->params : NULL, raw, &args, &err))
		return 0;
	for (long status = 200; status <= 400; status += 100)
		play(tool != NULL ? tool->name : CALL_DISCOVER, buf_span(&args),
		     status, header, rest);
	return 0;
}
