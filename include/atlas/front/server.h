/* What one atlas mcp offers, on whichever transport. */
#ifndef ATLAS_FRONT_SERVER_H
#define ATLAS_FRONT_SERVER_H

#include "atlas/privsep/role.h"
#include "atlas/tools/tool.h"

struct event_base;

struct server {
	const struct toolset *toolset;
	bool read_only;
	const char *groups; /* comma-separated; NULL for all */
	bool user_confirms; /* confirmed: true is not enough */
	const struct role *roles;
	size_t role_count;
	struct event_base *base; /* once started */
};

bool server_offers(const struct server *server, const struct tool *tool);

/*
 * Forks the brokers. A transport then takes what it alone may have, makes its
 * loop, and calls server_confine() before it reads any input.
 */
bool server_fork(const struct server *server, struct error *err);
bool server_confine(struct server *server, struct event_base *base,
                    const struct policy *policy, struct error *err);

/* Ends every process of the server, this one too. */
_Noreturn void server_exit(int status);

#endif
