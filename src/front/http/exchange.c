#include "front/http/exchange.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "front/http/engine_auth.h"
#include "front/http/http_write.h"
#include "front/request.h"
#include "front/rpc.h"

#define WHY_MAX 1024

enum auth_state {
	AUTH_UNKNOWN,
	AUTH_ACCEPTED,
	AUTH_REFUSED,
};

struct exchange {
	struct session session; /* first, so that its address is ours */
	struct connection *connection;
	const struct http_head *head;
	struct mcp_headers headers;
	struct buf context;
	struct buf body;

	/* Nothing but a refusal leaves until the caller is accepted. */
	enum auth_state auth;
	struct ticket *verifying;
	void (*when_accepted)(struct exchange *exchange);
	enum http_status held_status;
	struct buf held;
	bool tool_failed;

	bool receiving;
	bool concluded;
	bool abandoned;
	LIST_ENTRY(exchange) entry;
};

static struct {
	const struct server *server;
	const struct http_access *access;
	LIST_HEAD(, exchange) all;
} self;

static struct exchange *
exchange_of(struct session *session)
{
	return (struct exchange *)session;
}

static void
refuse(struct exchange *exchange, enum http_status status, const char *why)
{
	exchange->concluded = true;
	connection_refuse(exchange->connection,
	                  (struct http_fault){status, why});
}

static void
refuse_caller(struct exchange *exchange)
{
	refuse(exchange, STATUS_UNAUTHORIZED,
	       "the engine needs a valid credential: send its token as "
	       "\"Authorization: Bearer TOKEN\", or its session cookie");
}

static void
on_verified(void *arg, struct answer answer)
{
	struct exchange *exchange = arg;

	exchange->verifying = NULL;
	if (answer.ok)
		engine_auth_note_verified(answer.text);
	if (answer.kind == ERROR_UNAUTHORIZED) {
		refuse_caller(exchange);
	} else if (answer.ok || exchange->tool_failed) {
		/* Only the tool's error says whether a write may have landed.
		 */
		exchange->auth = AUTH_ACCEPTED;
		exchange->when_accepted(exchange);
	} else {
		auto_free char *why = xasprintf(
			"the engine could not check the credential: %.*s",
			SPAN_ARGS(utf8_prefix(answer.text, WHY_MAX)));

		refuse(exchange, STATUS_BAD_GATEWAY, why);
	}
}

static void
verify(struct exchange *exchange, void (*when_accepted)(struct exchange *))
{
	auto_error struct error err = {0};

	exchange->when_accepted = when_accepted;
	exchange->verifying = engine_auth_verify(buf_span(&exchange->context),
	                                         on_verified, exchange, &err);
	if (exchange->verifying == NULL)
		on_verified(exchange, answer_lost(err.text));
}

static void
release_held(struct exchange *exchange)
{
	connection_respond(exchange->connection, exchange->held_status,
	                   buf_span(&exchange->held));
}

static void
conclude(struct exchange *exchange, enum http_status status, struct span json)
{
	if (exchange->concluded)
		return;
	exchange->concluded = true;
	switch (exchange->auth) {
	case AUTH_ACCEPTED:
		connection_respond(exchange->connection, status, json);
		break;
	case AUTH_REFUSED:
		refuse_caller(exchange);
		break;
	case AUTH_UNKNOWN:
		exchange->held_status = status;
		buf_add(&exchange->held, json);
		verify(exchange, release_held);
		break;
	}
}

static void
conclude_fault(struct exchange *exchange, struct http_fault fault)
{
	auto_buf struct buf json = {0};

	http_write_refusal(&json, fault);
	conclude(exchange, fault.status, buf_span(&json));
}

/* With a code, the session has one request: errors in a batch come as RPC_OK.
 */
static enum http_status
status_for(const struct session *session, enum rpc_code code)
{
	const struct request *request = TAILQ_FIRST(&session->requests);

	if (code == RPC_OK)
		return STATUS_OK;
	if (!request->well_formed)
		return STATUS_BAD_REQUEST;
	return code == RPC_METHOD_NOT_FOUND && request_is_newest(request)
	               ? STATUS_NOT_FOUND
	               : STATUS_OK;
}

static void
reply(struct session *session, struct span message, enum rpc_code code)
{
	conclude(exchange_of(session), status_for(session, code), message);
}

static void
push(struct session *session, struct span message)
{
	struct exchange *exchange = exchange_of(session);

	if (!exchange->concluded && exchange->auth == AUTH_ACCEPTED &&
	    !session->reply_only)
		connection_push(exchange->connection, message);
}

static void
settled(struct session *session)
{
	struct exchange *exchange = exchange_of(session);

	if (exchange->receiving || exchange->concluded ||
	    session->request_count > 0)
		return;
	if (exchange->abandoned) {
		exchange->concluded = true;
		connection_drop(exchange->connection);
	} else if (mcp_headers_version_unknown(&exchange->headers)) {
		conclude_fault(exchange,
		               (struct http_fault){STATUS_BAD_REQUEST,
		                                   MCP_VERSION_UNKNOWN});
	} else {
		conclude(exchange, STATUS_ACCEPTED, SPAN(""));
	}
}

static void
engine_answered(struct session *session, const struct tool *tool,
                struct answer answer)
{
	struct exchange *exchange = exchange_of(session);

	exchange->tool_failed = !answer.ok;
	/* A 401 for a whole batch would hide what its other calls have done. */
	if (answer.kind == ERROR_UNAUTHORIZED &&
	    TAILQ_FIRST(&session->requests)->batch == NULL)
		exchange->auth = AUTH_REFUSED;
	else if (exchange->auth == AUTH_UNKNOWN &&
	         engine_auth_is_proven(tool, answer))
		exchange->auth = AUTH_ACCEPTED;
}

/*
 * In the older revisions a disconnect does not cancel. But a wait changes
 * nothing, and nobody could hear its end or ever cancel it.
 */
static void
abandon(struct exchange *exchange)
{
	struct request *request = TAILQ_FIRST(&exchange->session.requests);

	for (struct request *next; request != NULL; request = next) {
		next = TAILQ_NEXT(request, entry);
		if (request_is_newest(request) || request->waits) {
			exchange->abandoned = true;
			request_end(request);
		}
	}
}

static void
receive(struct exchange *exchange)
{
	exchange->receiving = true;
	rpc_receive(&exchange->session, buf_span(&exchange->body));
	exchange->receiving = false;
	buf_free(&exchange->body);
	if (connection_has_gone(exchange->connection))
		abandon(exchange);
	settled(&exchange->session);
}

static void
on_body(void *arg, struct buf body)
{
	struct exchange *exchange = arg;

	exchange->body = body;
	if (exchange->auth == AUTH_ACCEPTED ||
	    engine_auth_will_check(self.server->toolset, buf_span(&body)))
		receive(exchange);
	else
		verify(exchange, receive);
}

static void
read_body(struct exchange *exchange)
{
	connection_read_body(exchange->connection,
	                     exchange->auth == AUTH_ACCEPTED);
}

static void
on_large(void *exchange)
{
	verify(exchange, read_body);
}

static void
on_gone(void *exchange)
{
	abandon(exchange);
}

static void
route(struct exchange *exchange)
{
	const struct http_head *head = exchange->head;
	struct http_fault fault = http_check_post(head);

	/* Older clients end their session so, whether or not they have one. */
	if (span_is(head->method, "DELETE") &&
	    exchange->session.peer.revision != REVISION_2026_07_28)
		conclude(exchange, STATUS_NO_CONTENT, SPAN(""));
	else if (fault.why != NULL)
		conclude_fault(exchange, fault);
	else
		read_body(exchange);
}

static struct exchange *
exchange_new(struct connection *connection, const struct http_head *head)
{
	static const struct transport transport = {
		.reply = reply,
		.push = push,
		.settled = settled,
		.engine_answered = engine_answered,
	};
	struct exchange *exchange = xcalloc(1, sizeof(*exchange));
	enum revision revision = REVISION_2025_03_26;

	exchange->connection = connection;
	exchange->head = head;
	exchange->headers =
		(struct mcp_headers){.version = head->fields[FIELD_MCP_VERSION],
	                             .method = head->fields[FIELD_MCP_METHOD],
	                             .name = head->fields[FIELD_MCP_NAME]};
	if (exchange->headers.version.data != NULL &&
	    !revision_parse(exchange->headers.version, &revision))
		revision = REVISION_2025_11_25;
	session_init(&exchange->session, self.server, &transport, revision);
	exchange->session.headers = &exchange->headers;
	exchange->session.reply_only = !head->accepts_events;
	LIST_INSERT_HEAD(&self.all, exchange, entry);
	return exchange;
}

static void *
on_begin(struct connection *connection, const struct http_head *head)
{
	struct exchange *exchange = exchange_new(connection, head);
	struct http_fault fault = http_access_check(self.access, head);

	if (fault.why == NULL && self.access->engine_authenticates) {
		fault = engine_auth_context(head, &exchange->context);
		exchange->session.credentials = buf_span(&exchange->context);
	}
	if (!self.access->engine_authenticates || engine_auth_is_off())
		exchange->auth = AUTH_ACCEPTED;
	if (fault.why != NULL)
		refuse(exchange, fault.status, fault.why);
	else
		route(exchange);
	return exchange;
}

static void
on_end(void *arg)
{
	struct exchange *exchange = arg;

	exchange->concluded = true;
	if (exchange->verifying != NULL)
		dispatch_cancel(exchange->verifying);
	session_close(&exchange->session);
	LIST_REMOVE(exchange, entry);
	buf_free(&exchange->context);
	buf_free(&exchange->body);
	buf_free(&exchange->held);
	free(exchange);
}

const struct connection_handlers exchange_handlers = {
	.begin = on_begin,
	.large = on_large,
	.body = on_body,
	.gone = on_gone,
	.end = on_end,
};

void
exchanges_init(const struct server *server, const struct http_access *access)
{
	self.server = server;
	self.access = access;
}

void
exchanges_end_input(void)
{
	struct exchange *exchange;

	LIST_FOREACH(exchange, &self.all, entry)
		session_end_input(&exchange->session);
}

void
exchanges_fail(const char *why)
{
	struct exchange *exchange;

	LIST_FOREACH(exchange, &self.all, entry)
		while (!TAILQ_EMPTY(&exchange->session.requests))
			request_fail(TAILQ_FIRST(&exchange->session.requests),
			             RPC_INTERNAL_ERROR, "%s", why);
}
