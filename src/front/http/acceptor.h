/* Turns those who knock into connections, as many as there is room for. */
#ifndef ATLAS_FRONT_ACCEPTOR_H
#define ATLAS_FRONT_ACCEPTOR_H

#include "atlas/front/listener.h"

struct event_base;

/* Takes the listener's sockets. Call it before the process is confined. */
void acceptor_init(struct event_base *base, const struct listener *listener);

void acceptor_start(void);

/* Closes the sockets, so that a load balancer tries another copy. */
void acceptor_stop(void);

#endif
