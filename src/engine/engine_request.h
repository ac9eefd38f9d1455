/* A tool call as an HTTP request. */
#ifndef ATLAS_ENGINE_ENGINE_REQUEST_H
#define ATLAS_ENGINE_ENGINE_REQUEST_H

#include "atlas/tools/tool.h"

#define ENGINE_API_PREFIX "/api/v1"

struct engine_request {
	struct buf target;  /* the path and query, to follow the server's URL */
	struct buf headers; /* "Name: value", each ended by a NUL */
	struct buf body;
	bool has_body;
	/* Its credential may log the connection in, so that is not shared. */
	bool private_connection;
};

/* args is as params_check() leaves it. */
bool engine_request_build(struct engine_request *request,
                          const struct tool *tool, struct span args,
                          struct error *err);

/*
 * Adds the headers that context holds for an HTTP caller. Only a call that
 * brings none of them gets the token, which may be empty.
 */
bool engine_request_identify(struct engine_request *request,
                             struct span context, const char *token,
                             struct error *err);

void engine_request_free(struct engine_request *request);

#endif
