/* The control socket and its connections. */
#ifndef ATLAS_RUNNER_SOCKET_SERVER_H
#define ATLAS_RUNNER_SOCKET_SERVER_H

#include "atlas/base/error.h"
#include "atlas/base/span.h"

struct runner;
struct server;

struct server *server_new(struct runner *runner, struct error *err);

/* The rest accept NULL, for a runner that serves no socket. */
void server_free(struct server *server);

/* Call each second: binds again if the socket was deleted. */
void server_recover(struct server *server);

size_t server_subscribers(const struct server *server);

/* Whether any subscriber keeps up, so that log events are worth making. */
bool server_wants_logs(const struct server *server);

/* Sends events to every subscriber. */
void server_publish(struct server *server, struct span events);

/* The same for events that one who lags can do without. */
void server_offer(struct server *server, struct span events, size_t log_lines);

#endif
