/* The control socket and its connections. */
#ifndef ATLAS_RUNNER_SOCKET_SERVER_H
#define ATLAS_RUNNER_SOCKET_SERVER_H

#include "atlas/base/error.h"
#include "atlas/base/span.h"

struct runner;
struct socket_server;

struct socket_server *socket_server_new(struct runner *runner,
                                        struct error *err);

/* The rest accept NULL, for a runner that serves no socket. */
void socket_server_free(struct socket_server *server);

/* Call each second: binds again if the socket was deleted. */
void socket_server_recover(struct socket_server *server);

size_t socket_server_subscribers(const struct socket_server *server);

/* Whether any subscriber keeps up, so that log events are worth making. */
bool socket_server_wants_logs(const struct socket_server *server);

/* Sends events to every subscriber. */
void socket_server_publish(struct socket_server *server, struct span events);

/* The same for events that one who lags can do without. */
void socket_server_offer(struct socket_server *server, struct span events,
                         size_t log_lines);

#endif
