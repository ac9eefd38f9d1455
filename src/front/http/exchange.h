/* One HTTP request, as one MCP session. */
#ifndef ATLAS_FRONT_EXCHANGE_H
#define ATLAS_FRONT_EXCHANGE_H

#include "atlas/front/http.h"
#include "front/http/connection.h"

extern const struct connection_handlers exchange_handlers;

void exchanges_init(const struct server *server,
                    const struct http_options *options);

/* Ends the streams that only their clients would have ended. */
void exchanges_end_input(void);

/* Fails every request that is still open. */
void exchanges_fail(const char *why);

#endif
