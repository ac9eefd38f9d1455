/* One HTTP request, as one MCP session. */
#ifndef ATLAS_FRONT_EXCHANGE_H
#define ATLAS_FRONT_EXCHANGE_H

#include "atlas/front/server.h"
#include "front/http/connection.h"
#include "front/http/http_access.h"

extern const struct connection_handlers exchange_handlers;

void exchanges_init(const struct server *server,
                    const struct http_access *access);

/* Ends the streams that only their clients would have ended. */
void exchanges_end_input(void);

/* Fails every request that is still open. */
void exchanges_fail(const char *why);

#endif
