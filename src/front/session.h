/*
 * One client's conversation: the whole life of stdio, or one HTTP request.
 * Messages come in through rpc_receive() and leave through the transport.
 */
#ifndef ATLAS_FRONT_SESSION_H
#define ATLAS_FRONT_SESSION_H

#include "atlas/front/server.h"
#include "front/dispatch.h"
#include "front/http/mcp_headers.h"

#include <sys/queue.h>

enum revision {
	REVISION_2024_11_05,
	REVISION_2025_03_26,
	REVISION_2025_06_18,
	REVISION_2025_11_25,
	REVISION_2026_07_28, /* no handshake: each request speaks for itself */
};

enum rpc_code {
	RPC_OK = 0,
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_INTERNAL_ERROR = -32603,
	RPC_RESOURCE_NOT_FOUND = -32002,
	RPC_HEADER_MISMATCH = -32020,
	RPC_UNSUPPORTED_VERSION = -32022,
};

/* What a client has said of itself. */
struct peer {
	enum revision revision;
	bool can_elicit;
	bool has_roots;
	json_t *info; /* its name, version and threadId, or NULL */
};

struct session;

/* None of these may receive a message or close the session; they defer that. */
struct transport {
	/* The answer to a request or a batch. */
	void (*reply)(struct session *session, struct span message,
	              enum rpc_code code);
	/* A notification, or a request of ours. */
	void (*push)(struct session *session, struct span message);
	/* A request has ended, answered or not. */
	void (*settled)(struct session *session);
	/* What came of a call of an engine tool, ahead of its reply; or NULL.
	 */
	void (*engine_answered)(struct session *session,
	                        const struct tool *tool, struct answer answer);
};

struct session {
	const struct server *server;
	const struct transport *transport;
	struct peer peer; /* from initialize */
	TAILQ_HEAD(, request) requests;
	size_t request_count;
	size_t request_bytes;
	bool input_ended;
	bool tools_unknown; /* the last tools/list had to do without the engine
	                     */
	bool tools_listed_as_newest;

	/* Of an HTTP request; all zero on stdio. */
	const struct mcp_headers *headers;
	struct span credentials; /* the context of its calls of the engine */
	bool reply_only;         /* the client takes no stream of events */
};

/* Whether the session ends with its one reply, as over HTTP. */
static inline bool
session_is_stateless(const struct session *session)
{
	return session->headers != NULL;
}

static inline bool
session_tools_may_change(const struct session *session)
{
	return session->server->toolset->depends_on_engine &&
	       !session_is_stateless(session);
}

/* revision is the one to assume without a handshake. */
void session_init(struct session *session, const struct server *server,
                  const struct transport *transport, enum revision revision);

/* No more will come: ends what only the client could have ended. */
void session_end_input(struct session *session);

/* Cancels every request. */
void session_close(struct session *session);

const char *revision_name(enum revision revision);
bool revision_parse(struct span name, enum revision *revision);

/* Adds the id of the conversation that a request's _meta names, as Codex's do.
 */
void peer_add_thread(struct peer *peer, const json_t *meta);

/* Replaces all but the revision. */
void peer_describe(struct peer *peer, const json_t *capabilities,
                   const json_t *info);

#endif
