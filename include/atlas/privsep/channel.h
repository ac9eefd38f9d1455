/* The stream of messages to and from a worker, in an event loop. */
#ifndef ATLAS_PRIVSEP_CHANNEL_H
#define ATLAS_PRIVSEP_CHANNEL_H

#include "atlas/privsep/message_io.h"

struct channel;
struct event_base;

struct channel_handlers {
	message_fn *message;
	/* The peer hung up or broke the protocol. It must free the channel. */
	void (*ended)(void *arg, bool breach);
};

/* Takes the descriptor. */
struct channel *channel_new(struct event_base *base, int fd,
                            const struct channel_handlers *handlers, void *arg);

/* Not from the message handler. */
void channel_free(struct channel *channel);

/* While paused it reads nothing, so the peer's writes come to block. */
void channel_pause(struct channel *channel, bool paused);

/* Sends or queues; never blocks. False if the peer has gone. */
bool channel_send(struct channel *channel, struct message message);

#endif
