/* The engine's tool table, and the requests that are built from it. */
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/engine/upstream.h"
#include "engine/engine_request.h"
#include "unit.h"

#include <event2/http.h>

static bool
has_param(const struct tool *tool, struct span name)
{
	PARAM_FOREACH(param, tool->params)
		if (span_is(name, param->name))
			return true;
	return false;
}

static void
check_names(const struct tool *tool, const char *names)
{
	struct span rest = span_of(names != NULL ? names : ""), name;

	while (span_split(&rest, ' ', &name))
		assert_true(has_param(tool, name));
}

/* Every tool that it names exists, and none is in its first sentence. */
static void
check_text(const char *about)
{
	const char *at = about;

	while ((at = strstr(at, "atlas_")) != NULL) {
		struct span name = ascii_take(span_of(at), ASCII_IDENT);

		assert_non_null(toolset_lookup(&engine_toolset, name, NULL));
		assert_non_null(ascii_find(span_between(about, at), ". "));
		at += name.len;
	}
}

/* Returns whether the param fills a place in the path. */
static bool
check_param(const struct tool *tool, const struct param *param)
{
	const struct param_route *route = &param->route;
	auto_free char *place = xasprintf("{%s}", param->name);
	bool in_path = strstr(tool->route.path, place) != NULL;

	assert_true(in_path ? param->required : route->place != PLACE_PATH);
	assert_true(route->place != PLACE_BODY || tool->route.method[0] == 'P');
	assert_int_equal(param->type == PARAM_INTEGER,
	                 route->place == PLACE_NONE);
	check_names(tool, route->needs);
	check_names(tool, route->unless);
	check_text(param->about);
	return in_path;
}

TEST(every_row_is_whole)
{
	const struct tool *tool;

	for (size_t i = 0; (tool = toolset_at(&engine_toolset, i)) != NULL;
	     i++) {
		const struct param *end = tool->params;
		size_t filled = 0, places = 0;

		assert_ptr_equal(toolset_find(&engine_toolset, tool->name),
		                 tool);
		PARAM_FOREACH(param, tool->params) {
			filled += check_param(tool, param);
			end = param + 1;
		}
		for (const char *c = tool->route.path; *c != '\0'; c++)
			places += *c == '{';
		assert_int_equal(filled, places);
		assert_true(tool->effect != EFFECT_DESTRUCTIVE ||
		            (end != NULL && end->route.closed));
		assert_true(end == NULL ||
		            (tool->effect == EFFECT_READ) ==
		                    has_param(tool, SPAN("offset")));
		assert_int_equal(tool->route.reply == REPLY_PAGE,
		                 tool->route.rows != NULL);
		check_names(tool, tool->route.cursor);
		check_names(tool, tool->route.cursor != NULL ? "limit" : NULL);
		check_text(tool->about);
	}
}

static void
check_round_trip(const char *tool, const char *name, const char *prefix,
                 const char *text)
{
	struct engine_request request = {0};
	auto_buf struct buf args = {0};
	struct error err = {0};

	buf_printf(&args, "{\"%s\":", name);
	json_write_string(&args, span_of(text));
	buf_putc(&args, '}');
	assert_true(engine_request_build(&request,
	                                 toolset_find(&engine_toolset, tool),
	                                 buf_span(&args), &err));
	assert_true(span_starts(buf_span(&request.target), prefix));

	const char *encoded = buf_string(&request.target) + strlen(prefix);
	auto_free char *decoded =
		evhttp_uridecode(encoded, strchr(prefix, '?') != NULL, NULL);
	assert_null(strpbrk(encoded, "/?#&=; \r\n\\"));
	assert_string_equal(decoded, text);
	engine_request_free(&request);
}

TEST(any_text_stays_one_part_of_the_url)
{
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		auto_buf struct buf text = {0};

		for (size_t n = random_below(&seed, 20); n > 0; n--)
			buf_putc(&text, (char)(1 + random_below(&seed, 127)));
		buf_puts(&text, "é");
		check_round_trip("atlas_get_form", "id", "/api/v1/forms/",
		                 buf_string(&text));
		check_round_trip(
			"atlas_search_instances", "q",
			"/api/v1/instances/search?q=", buf_string(&text));
	}
}

TEST(a_caller_gets_no_token_and_adds_no_header)
{
	static const struct {
		const char *context;
		const char *header; /* NULL if it is refused */
		bool private_connection;
	} cases[] = {
		{"{}", "Authorization: Bearer ours", false},
		{"{\"Cookie\":\"a=é\"}", "Cookie: a=é", false},
		{"{\"X-Atlas-Via-MCP\":\"v\",\"Host\":\"h\"}",
	         "X-Atlas-Via-MCP: v", false},
		{"{\"Authorization\":\"ntlm x\"}", "Authorization: ntlm x",
	         true},
		{"{\"Cookie\":\"a\\r\\nHost: h\"}", NULL, false},
		{"{\"Authorization\":\"a\\u0000Host: h\"}", NULL, false},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct engine_request request = {0};
		auto_error struct error err = {0};
		const char *header = cases[i].header;

		assert_int_equal(engine_request_identify(
					 &request, span_of(cases[i].context),
					 "ours", &err),
		                 header != NULL);
		assert_int_equal(request.headers.len,
		                 header != NULL ? strlen(header) + 1 : 0);
		assert_string_equal(buf_string(&request.headers),
		                    header != NULL ? header : "");
		assert_int_equal(request.private_connection,
		                 cases[i].private_connection);
		engine_request_free(&request);
	}
}

TEST(urls_give_a_host_and_a_port)
{
	static const struct {
		const char *url;
		const char *host;
		int port;
		bool loopback;
	} cases[] = {
		{"http://localhost:8080/", "localhost", 8080, true},
		{"HTTPS://engine.example/atlas", "engine.example", 443, false},
		{"http://[::1]", "::1", 80, true},
		{"http://engine.localhost", "engine.localhost", 80, true},
		{"http://localhost.example", "localhost.example", 80, false},
		{"http://127.0.0.1.example", "127.0.0.1.example", 80, false},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct upstream upstream;
		struct error err = {0};

		assert_true(upstream_parse(cases[i].url, &upstream, &err));
		assert_string_equal(upstream.host, cases[i].host);
		assert_int_equal(upstream.port, cases[i].port);
		assert_int_equal(upstream_is_loopback(&upstream),
		                 cases[i].loopback);
		upstream_free(&upstream);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_row_is_whole),
		cmocka_unit_test(any_text_stays_one_part_of_the_url),
		cmocka_unit_test(a_caller_gets_no_token_and_adds_no_header),
		cmocka_unit_test(urls_give_a_host_and_a_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
