#include "front/roots.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"

#include <event2/event.h>
#include <event2/http.h>

#define QUESTION_ID "\"roots\""
#define ANSWER_MS 3000

static void
on_no_answer(evutil_socket_t fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	dispatch_set_roots(SPAN(""));
}

void
roots_ask(struct session *session)
{
	static bool asked;
	struct timeval limit = clock_timeval(ANSWER_MS);

	if (asked || !dispatch_awaits_roots())
		return;
	asked = true;
	if (!session->peer.has_roots) {
		dispatch_set_roots(SPAN(""));
		return;
	}
	event_base_once(session->server->base, -1, EV_TIMEOUT, on_no_answer,
	                NULL, &limit);
	session->transport->push(session,
	                         SPAN("{\"jsonrpc\":\"2.0\",\"id\":" QUESTION_ID
	                              ",\"method\":\"roots/list\"}"));
}

void
roots_response(struct span id, const json_t *result)
{
	auto_buf struct buf paths = {0};
	json_t *root;
	size_t index;

	if (!span_is(id, QUESTION_ID))
		return;
	json_array_foreach(json_object_get(result, "roots"), index, root) {
		const char *uri = json_get_text(root, "uri");

		if (!span_starts(span_of(uri), "file:///"))
			continue;

		auto_free char *path = xcheck(
			evhttp_uridecode(uri + strlen("file://"), 0, NULL));

		buf_add(&paths, (struct span){path, strlen(path) + 1});
	}
	dispatch_set_roots(buf_span(&paths));
}
