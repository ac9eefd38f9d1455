/*
 * JSON-RPC dispatch. Each line is a client's message, or after a mark a
 * worker's answer to the oldest call: "+" a result, "-" an error, "?" a refusal
 * that a yes would lift, "~" progress. The linker sends the front's calls here.
 */
#include "atlas/base/ascii.h"
#include "front/dispatch.h"
#include "front/rpc.h"
#include "fuzz.h"

#include <event2/event.h>

struct ticket {
	struct work work;
	TAILQ_ENTRY(ticket) entry;
};

static TAILQ_HEAD(, ticket) tickets = TAILQ_HEAD_INITIALIZER(tickets);

__typeof__(dispatch_submit) __wrap_dispatch_submit;
__typeof__(dispatch_cancel) __wrap_dispatch_cancel;

static void
require_json(struct span text)
{
	json_auto_t *value =
		json_loadb(text.data, text.len,
	                   JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);

	REQUIRE(value != NULL);
}

struct ticket *
__wrap_dispatch_submit(const struct work *work, struct error *err)
{
	struct ticket *ticket = xmalloc(sizeof(*ticket));

	(void)err;
	require_json(work->body.args);
	ticket->work = *work;
	TAILQ_INSERT_TAIL(&tickets, ticket, entry);
	return ticket;
}

void
__wrap_dispatch_cancel(struct ticket *ticket)
{
	TAILQ_REMOVE(&tickets, ticket, entry);
	free(ticket);
}

static void
push(struct session *session, struct span message)
{
	(void)session;
	REQUIRE(memchr(message.data, '\n', message.len) == NULL);
	require_json(message);
}

static void
reply(struct session *session, struct span message, enum rpc_code code)
{
	(void)code;
	push(session, message);
}

static void
settled(struct session *session)
{
	(void)session;
}

static void
take_line(struct session *session, struct span line)
{
	struct ticket *oldest = TAILQ_FIRST(&tickets);

	if (oldest == NULL || line.len == 0 ||
	    !ascii_among(line.data[0], "+-?~")) {
		rpc_receive(session, line);
		return;
	}

	struct work work = oldest->work;
	if (line.data[0] == '~') {
		work.progressed(work.arg, span_skip(line, 1));
		return;
	}
	__wrap_dispatch_cancel(oldest);

	struct span text = span_skip(line, 1);
	work.answered(work.arg,
	              (struct answer){.ok = line.data[0] == '+',
	                              .kind = line.data[0] == '?'
	                                              ? ERROR_UNCONFIRMED
	                                              : ERROR_OTHER,
	                              .text = text,
	                              .subject = text,
	                              .detail = text});
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct transport transport = {
		.reply = reply, .push = push, .settled = settled};
	static struct server server;
	struct span rest = {(const char *)data, size}, line;
	struct session session;

	if (server.base == NULL)
		server.base = event_base_new();
	server.toolset = &stack_toolset;
	session_init(&session, &server, &transport, REVISION_2025_11_25);
	while (span_split(&rest, '\n', &line))
		take_line(&session, line);
	session_end_input(&session);
	session_close(&session);
	REQUIRE(TAILQ_EMPTY(&tickets) && session.request_bytes == 0);
	return 0;
}
