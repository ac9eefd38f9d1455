/*
 * Messages on a stream, with no event loop. It is read with read(), so a
 * descriptor sent along is dropped by the kernel.
 */
#ifndef ATLAS_PRIVSEP_MESSAGE_IO_H
#define ATLAS_PRIVSEP_MESSAGE_IO_H

#include "atlas/privsep/message.h"

/* False if the message breaks the protocol. */
typedef bool message_fn(void *arg, struct message message);

enum peer_state {
	PEER_OPEN,
	PEER_GONE,
	PEER_BREACH,
};

/* Reads once, and hands on each whole message. in keeps the rest. */
enum peer_state message_receive(int fd, struct buf *in, message_fn *take,
                                void *arg);

/* Blocks to read one message, and no more, into an empty buffer. */
enum peer_state message_read(int fd, struct buf *in, struct message *message);

/* Blocks until all is sent. */
bool message_write(int fd, struct message message);

#endif
