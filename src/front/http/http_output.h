/*
 * What a socket has not taken yet. All outboxes share one allowance of memory;
 * past it, those that have been stuck longest are emptied and broken.
 */
#ifndef ATLAS_FRONT_HTTP_OUTPUT_H
#define ATLAS_FRONT_HTTP_OUTPUT_H

#include "atlas/base/buf.h"

#include <sys/queue.h>

#define OUTBOX_PARTS_MAX 4

struct outbox {
	int fd;
	struct event *wake; /* made active if another's bytes break this one */
	bool broken;        /* it takes nothing more */
	struct buf bytes;
	size_t sent;
	TAILQ_ENTRY(outbox) entry;
};

static inline bool
outbox_is_empty(const struct outbox *outbox)
{
	return outbox->bytes.len == 0;
}

/* Sends the parts as far as the socket takes them, and keeps the rest. */
void outbox_send(struct outbox *outbox, const struct span *parts, size_t count);

/* Returns how many bytes the socket took. */
size_t outbox_flush(struct outbox *outbox);

void outbox_break(struct outbox *outbox);

#endif
