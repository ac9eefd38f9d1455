/* Writes to a standard stream without ever waiting for its reader. */
#ifndef ATLAS_RUNNER_STDOUT_QUEUE_H
#define ATLAS_RUNNER_STDOUT_QUEUE_H

#include "atlas/base/write_queue.h"

struct echo {
	struct write_queue out;
	bool dropping;
};

void echo_init(struct echo *echo, struct event_base *loop, int fd);

/* Gives a slow reader a last moment. Call before fd is replaced. */
void echo_finish(struct echo *echo);
void echo_free(struct echo *echo);

/* Lines are left out while the reader is too far behind. */
void echo_write(struct echo *echo, struct span lines);

#endif
