/* atlas mcp --listen. */
#ifndef ATLAS_CLI_LISTEN_H
#define ATLAS_CLI_LISTEN_H

#include "atlas/front/server.h"
#include "cli/command.h"

/* These functions also read --server, --token and --token-file. */
/* clang-format off */
#define LISTEN_FLAGS \
	{.name = "listen", .value = "ADDRESS", \
	 .help = "serve HTTP on HOST:PORT or unix:PATH, not stdio"}, \
	{.name = "no-auth", \
	 .help = "ask for no token (loopback and unix sockets only)"}, \
	{.name = "allow-host", .value = "NAME", \
	 .help = "answer to this public host name too; repeatable"}, \
	{.name = "allow-origin", .value = "URL", \
	 .help = "accept requests from this origin too; repeatable"}
/* clang-format on */

/* Fails on a usage error. For every invocation, with or without --listen. */
bool listen_check(const struct invocation *invocation, struct error *err);

/*
 * Serves until a signal comes. Returns an exit status only if it cannot.
 * subject is what the line that tells the address says is served.
 */
int listen_serve(const struct invocation *invocation, struct server *server,
                 const char *subject, struct error *err);

#endif
