/*
 * tools/list. An engine is asked each time which tools it has. If it cannot say
 * at once, the list is that of the oldest engine, and the client is told when
 * a later call shows that there is another.
 */
#include "front/methods.h"

struct tool_offer
tool_list_offer(const struct server *server, struct span discovered,
                struct buf *flags)
{
	struct tool_offer engine = {server->toolset, discovered};
	const struct tool *tool;

	for (size_t i = 0; (tool = toolset_at(server->toolset, i)) != NULL;
	     i++) {
		bool exists = discovered.len > 0 ? tool_offer_has(engine, i)
		                                 : !tool->route.is_later;

		buf_putc(flags,
		         exists && server_offers(server, tool) ? '1' : '0');
	}
	return (struct tool_offer){server->toolset, buf_span(flags)};
}

static void
list(struct request *request, struct span discovered)
{
	auto_buf struct buf flags = {0}, out = {0};

	buf_puts(&out, "\"tools\":");
	tool_offer_describe(
		tool_list_offer(request->session->server, discovered, &flags),
		request->peer.revision >= REVISION_2025_03_26, &out);
	request_result(request, buf_span(&out));
}

static void
on_discovered(struct request *request, struct answer answer)
{
	struct session *session = request->session;

	session->tools_unknown = !answer.ok && !session_is_stateless(session);
	session->tools_listed_as_newest = request_is_newest(request);
	list(request, answer.ok ? answer.text : SPAN(""));
}

void
method_list_tools(struct request *request, struct params params)
{
	/* Over HTTP we cannot correct the list later, so it is worth a wait. */
	struct span args = session_is_stateless(request->session)
	                           ? SPAN("{}")
	                           : SPAN("{\"hurry\":true}");

	(void)params;
	if (request->session->server->toolset->depends_on_engine)
		request_call(request, LANE_ENGINE, CALL_DISCOVER, args,
		             on_discovered);
	else
		list(request, SPAN(""));
}

static void
on_rediscovered(struct request *request, struct answer answer)
{
	struct session *session = request->session;
	auto_buf struct buf before = {0}, after = {0};

	tool_list_offer(session->server, SPAN(""), &before);
	tool_list_offer(session->server, answer.ok ? answer.text : SPAN(""),
	                &after);
	if (strcmp(buf_string(&before), buf_string(&after)) != 0) {
		if (session->tools_listed_as_newest)
			subscriptions_tell_of_tools(session);
		else
			request_push(request, NULL, TOOLS_CHANGED, SPAN("{}"));
	}
	request_end(request);
}

void
tool_list_engine_is_up(struct session *session)
{
	if (!session->tools_unknown || session->input_ended)
		return;

	struct request *request = request_new(session, NULL, SPAN(""), 0);
	session->tools_unknown = false;
	request->answered = true;
	request->on_input_end = request_end;
	request_call(request, LANE_ENGINE, CALL_DISCOVER, SPAN("{}"),
	             on_rediscovered);
}
