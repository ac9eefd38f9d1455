/* The table of methods, and those that describe the server. */
#include "front/methods.h"

static void
describe_server(const struct request *request, struct buf *out)
{
	const struct server *server = request->session->server;
	const struct toolset *toolset = server->toolset;
	auto_buf struct buf flags = {0};

	buf_printf(out, "\"capabilities\":{\"tools\":{\"listChanged\":%s}",
	           session_tools_may_change(request->session) ? "true"
	                                                      : "false");
	if (toolset->has_resources) {
		bool subscribes = request_is_newest(request) ||
		                  !session_is_stateless(request->session);

		buf_printf(out,
		           ",\"resources\":{\"subscribe\":%s,\"listChanged\":"
		           "false},\"prompts\":{\"listChanged\":false}",
		           subscribes ? "true" : "false");
		if (request->peer.revision >= REVISION_2025_03_26)
			buf_puts(out, ",\"completions\":{}");
	}
	buf_puts(out, "},\"instructions\":");
	tool_offer_write_text(tool_list_offer(server, SPAN(""), &flags),
	                      toolset->instructions, out);
}

static void
initialize(struct request *request, struct params params)
{
	struct peer *peer = &request->session->peer;
	const char *asked = json_get_string(params.value, "protocolVersion");
	auto_buf struct buf out = {0};

	if (asked == NULL || !revision_parse(span_of(asked), &peer->revision) ||
	    peer->revision == REVISION_2026_07_28)
		peer->revision = REVISION_2025_11_25;
	peer_describe(peer, json_object_get(params.value, "capabilities"),
	              json_object_get(params.value, "clientInfo"));
	/* Its answer would come in another session. */
	peer->can_elicit &= !session_is_stateless(request->session);
	request->peer.revision = peer->revision;
	buf_printf(&out,
	           "\"protocolVersion\":\"%s\",\"serverInfo\":{\"name\":\"%s\","
	           "\"version\":\"" PACKAGE_VERSION "\"},",
	           revision_name(peer->revision),
	           request->session->server->toolset->server_name);
	describe_server(request, &out);
	request_result(request, buf_span(&out));
}

static void
discover(struct request *request, struct params params)
{
	auto_buf struct buf out = {0};

	(void)params;
	buf_printf(&out, "\"supportedVersions\":[\"%s\"],",
	           revision_name(REVISION_2026_07_28));
	describe_server(request, &out);
	request_result(request, buf_span(&out));
}

static void
ping(struct request *request, struct params params)
{
	(void)params;
	request_result(request, SPAN(""));
}

enum era {
	ANY_ERA,
	OLD_ONLY,
	NEWEST_ONLY,
};

static const struct method {
	const char *name;
	method_fn *run;
	enum era era;
	bool cacheable;
	bool of_resources; /* only a toolset that has them serves it */
	bool stateful;     /* it needs a session that outlasts its reply */
} methods[] = {
	{.name = "tools/call", .run = method_call_tool},
	{.name = "tools/list", .run = method_list_tools, .cacheable = true},
	{.name = "initialize", .run = initialize, .era = OLD_ONLY},
	{.name = "ping", .run = ping, .era = OLD_ONLY},
	{.name = "server/discover", .run = discover, .cacheable = true},
	{.name = "resources/list",
         .run = method_list_resources,
         .cacheable = true,
         .of_resources = true},
	{.name = "resources/templates/list",
         .run = method_list_templates,
         .cacheable = true,
         .of_resources = true},
	{.name = "resources/read",
         .run = method_read_resource,
         .cacheable = true,
         .of_resources = true},
	{.name = "resources/subscribe",
         .run = method_subscribe,
         .stateful = true,
         .era = OLD_ONLY,
         .of_resources = true},
	{.name = "resources/unsubscribe",
         .run = method_unsubscribe,
         .stateful = true,
         .era = OLD_ONLY,
         .of_resources = true},
	{.name = "subscriptions/listen",
         .run = method_listen,
         .era = NEWEST_ONLY},
	{.name = "prompts/list",
         .run = method_list_prompts,
         .cacheable = true,
         .of_resources = true},
	{.name = "prompts/get", .run = method_get_prompt, .of_resources = true},
	{.name = "completion/complete",
         .run = method_complete,
         .of_resources = true},
};

static bool
serves(const struct request *request, const struct method *method)
{
	if (method->of_resources &&
	    !request->session->server->toolset->has_resources)
		return false;
	if (method->stateful && session_is_stateless(request->session))
		return false;
	return method->era !=
	       (request_is_newest(request) ? OLD_ONLY : NEWEST_ONLY);
}

void
method_dispatch(struct request *request, const char *name, struct params params)
{
	request->well_formed = true;
	for (size_t i = 0; i < ARRAY_LEN(methods); i++) {
		if (strcmp(name, methods[i].name) == 0 &&
		    serves(request, &methods[i])) {
			request->cacheable = methods[i].cacheable;
			methods[i].run(request, params);
			return;
		}
	}
	request_fail(request, RPC_METHOD_NOT_FOUND, "method not found: %s",
	             name);
}
