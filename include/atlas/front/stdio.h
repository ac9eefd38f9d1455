/* The stdio transport: one message a line. */
#ifndef ATLAS_FRONT_STDIO_H
#define ATLAS_FRONT_STDIO_H

#include "atlas/front/server.h"

/* Serves until the client is done, then exits. Returns only if it cannot. */
void stdio_serve(struct server *server, const char *subject, struct error *err);

#endif
