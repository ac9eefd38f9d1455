#include "atlas/base/stdout_queue.h"

#define PENDING_MAX (4 << 20)
#define LAST_WAIT_MS 500

void
stdout_queue_init(struct stdout_queue *queue, struct event_base *loop, int fd)
{
	write_queue_init(&queue->out, loop, fd, NULL, NULL);
}

void
stdout_queue_finish(struct stdout_queue *queue)
{
	write_queue_drain(&queue->out, LAST_WAIT_MS);
}

void
stdout_queue_free(struct stdout_queue *queue)
{
	stdout_queue_finish(queue);
	write_queue_free(&queue->out);
}

void
stdout_queue_write(struct stdout_queue *queue, struct span lines)
{
	size_t pending = write_queue_len(&queue->out);

	if (queue->dropping && pending > 0)
		return;
	queue->dropping = pending > PENDING_MAX;
	if (queue->dropping)
		lines = SPAN(
			"[atlas] lines are left out here, as they were not "
			"read in time; the logs have them\n");
	/* The descriptor may have been replaced by one that works. */
	queue->out.broken = false;
	write_queue_send(&queue->out, lines);
}
