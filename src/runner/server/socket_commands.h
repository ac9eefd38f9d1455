/* Carries out what the control socket is asked. */
#ifndef ATLAS_RUNNER_SOCKET_COMMANDS_H
#define ATLAS_RUNNER_SOCKET_COMMANDS_H

#include "atlas/base/json.h"

struct runner;

/* What is known of the other end of a connection. */
struct socket_peer {
	int fd;
	bool agent;             /* whatever its requests claim */
	bool handed_over;       /* to a process that answers in our place */
	struct action *session; /* that it runs on its terminal, or NULL */
};

/* Appends the reply to one line. */
void socket_answer(struct runner *runner, struct socket_peer *peer,
                   struct span line, struct buf *reply);

/* Call when the connection has closed, however that came about. */
void socket_peer_gone(struct socket_peer *peer);

#endif
