/* The Streamable HTTP transport. It keeps nothing from one POST to the next. */
#ifndef ATLAS_FRONT_HTTP_H
#define ATLAS_FRONT_HTTP_H

#include "atlas/front/http_access.h"
#include "atlas/front/listener.h"
#include "atlas/front/server.h"

struct http_options {
	struct http_access access;
	bool engine_authenticates; /* callers' credentials go to the engine */
};

/*
 * Confines a server that has forked its brokers. The listener is bound, and it
 * and the options must last.
 */
bool http_start(struct server *server, const struct listener *listener,
                const struct http_options *options, struct error *err);

_Noreturn void http_serve(void);

#endif
