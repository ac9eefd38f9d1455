/* The control socket and its connections. */
#ifndef ATLAS_RUNNER_SOCKET_SERVER_H
#define ATLAS_RUNNER_SOCKET_SERVER_H

#include "atlas/base/error.h"

struct runner;
struct socket_server;

struct socket_server *socket_server_new(struct runner *runner,
                                        struct error *err);

/* The rest accept NULL, for a runner that serves no socket. */
void socket_server_free(struct socket_server *server);

/* Call each second: binds again if the socket was deleted. */
void socket_server_recover(struct socket_server *server);

#endif
