/*
 * O_NONBLOCK would also be set for the shell that shares the stream, so each
 * write follows a poll() and is small enough not to block.
 */
#include "runner/server/stdout_queue.h"
#include "atlas/base/alloc.h"

#include <event2/buffer.h>
#include <limits.h>
#include <poll.h>

#define PENDING_MAX (4 << 20)
#define LAST_WAIT_MS 500

/* False if the reader has yet to make room. */
static bool
flush(struct echo *echo, int wait_ms)
{
	struct pollfd stream = {.fd = echo->fd, .events = POLLOUT};

	while (evbuffer_get_length(echo->pending) > 0) {
		if (poll(&stream, 1, wait_ms) <= 0)
			return false;
		if (evbuffer_write_atmost(echo->pending, echo->fd, PIPE_BUF) <
		            0 &&
		    errno != EAGAIN && errno != EINTR)
			evbuffer_drain(echo->pending, SIZE_MAX);
	}
	echo->dropping = false;
	return true;
}

static void
on_writable(void *context)
{
	struct echo *echo = context;

	if (flush(echo, 0))
		callback_cancel(&echo->writable);
}

void
echo_init(struct echo *echo, struct event_base *loop, int fd)
{
	*echo = (struct echo){
		.fd = fd,
		.pending = xcheck(evbuffer_new()),
		.writable = callback_make(loop, on_writable, echo),
	};
}

void
echo_finish(struct echo *echo)
{
	flush(echo, LAST_WAIT_MS);
	callback_cancel(&echo->writable);
}

void
echo_free(struct echo *echo)
{
	echo_finish(echo);
	callback_free(&echo->writable);
	evbuffer_free(echo->pending);
}

/* epoll refuses a regular file, but poll() never finds one full. */
void
echo_write(struct echo *echo, struct span lines)
{
	if (echo->dropping)
		return;
	if (evbuffer_get_length(echo->pending) > PENDING_MAX) {
		echo->dropping = true;
		lines = SPAN(
			"[atlas] lines are left out here, as they were not "
			"read in time; the logs have them\n");
	}
	evbuffer_add(echo->pending, lines.data, lines.len);
	if (!callback_pending(&echo->writable) && !flush(echo, 0))
		callback_on(&echo->writable, echo->fd, EV_WRITE);
}
