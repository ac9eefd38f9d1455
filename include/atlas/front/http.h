/* The Streamable HTTP transport. It keeps nothing from one POST to the next. */
#ifndef ATLAS_FRONT_HTTP_H
#define ATLAS_FRONT_HTTP_H

#include "atlas/front/server.h"

struct http_options {
	const char *address;    /* [HOST:]PORT or unix:PATH */
	const char *token_file; /* NULL for the project's default */
	bool no_auth;
	bool engine_authenticates; /* callers' credentials go to the engine */
	const char **hosts;
	size_t host_count;
	const char **origins;
	size_t origin_count;
};

/*
 * Serves until a signal comes, after printing that it serves subject. Returns
 * only if it cannot; err->kind is then ERROR_USAGE if an option is at fault.
 */
void http_serve(struct server *server, const struct http_options *options,
                const char *subject, struct error *err);

#endif
