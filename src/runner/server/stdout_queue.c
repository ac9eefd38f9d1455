#include "runner/server/stdout_queue.h"

#define PENDING_MAX (4 << 20)
#define LAST_WAIT_MS 500

void
echo_init(struct echo *echo, struct event_base *loop, int fd)
{
	write_queue_init(&echo->out, loop, fd, NULL, NULL);
}

void
echo_finish(struct echo *echo)
{
	write_queue_drain(&echo->out, LAST_WAIT_MS);
}

void
echo_free(struct echo *echo)
{
	echo_finish(echo);
	write_queue_free(&echo->out);
}

void
echo_write(struct echo *echo, struct span lines)
{
	size_t pending = write_queue_len(&echo->out);

	if (echo->dropping && pending > 0)
		return;
	echo->dropping = pending > PENDING_MAX;
	if (echo->dropping)
		lines = SPAN(
			"[atlas] lines are left out here, as they were not "
			"read in time; the logs have them\n");
	/* The descriptor may have been replaced by one that works. */
	echo->out.broken = false;
	write_queue_send(&echo->out, lines);
}
