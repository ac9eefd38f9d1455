/* Writes to a standard stream without ever waiting for its reader. */
#ifndef ATLAS_BASE_STDOUT_QUEUE_H
#define ATLAS_BASE_STDOUT_QUEUE_H

#include "atlas/base/write_queue.h"

struct stdout_queue {
	struct write_queue out;
	bool dropping;
};

void stdout_queue_init(struct stdout_queue *queue, struct event_base *loop,
                       int fd);

/* Gives a slow reader a last moment. Call before fd is replaced. */
void stdout_queue_finish(struct stdout_queue *queue);
void stdout_queue_free(struct stdout_queue *queue);

/* Lines are left out while the reader is too far behind. */
void stdout_queue_write(struct stdout_queue *queue, struct span lines);

#endif
