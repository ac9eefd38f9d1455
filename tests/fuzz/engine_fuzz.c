/*
 * A call and its response. The input is four lines, the last to its end: a
 * tool's name, its arguments, a header, and the body.
 */
#include "engine/engine_request.h"
#include "engine/engine_response.h"
#include "fuzz.h"

static bool
is_json(struct span text)
{
	json_auto_t *value =
		json_loadb(text.data, text.len,
	                   JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);

	return value != NULL;
}

static void
build(const struct tool *tool, struct span args)
{
	struct engine_request request = {0};
	auto_error struct error err = {0};

	if (engine_request_build(&request, tool, args, &err)) {
		const char *target = buf_string(&request.target);
		struct span headers = buf_span(&request.headers);

		REQUIRE(strcspn(target, " #\r\n") == request.target.len);
		REQUIRE(!strstr(target, "/../") && !strstr(target, "//"));
		REQUIRE(request.body.len == 0 ||
		        is_json(buf_span(&request.body)) ||
		        memmem(headers.data, headers.len, "/xml", 4));
	}
	engine_request_free(&request);
}

static void
render(const struct tool *tool, struct span args, long status,
       struct span header, struct span body)
{
	struct engine_response response = {.status = status};

	engine_response_header(&response, header);
	buf_add(&response.body, body);
	if (engine_response_render(&response, tool, args)) {
		REQUIRE(status == 200);
		REQUIRE(!is_json(body) || is_json(buf_span(&response.body)));
	}
	engine_response_free(&response);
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

	auto_free char *known = xstrndup(name.data, name.len);
	const struct tool *tool = toolset_find(&engine_toolset, known);
	if (tool == NULL || !params_check(tool->params, raw, &args, &err))
		return 0;
	REQUIRE(is_json(buf_span(&args)));
	build(tool, buf_span(&args));
	for (long status = 200; status <= 400; status += 100)
		render(tool, buf_span(&args), status, header, rest);
	return 0;
}
