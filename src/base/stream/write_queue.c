#include "atlas/base/write_queue.h"

#include <limits.h>
#include <poll.h>
#include <sys/socket.h>

#define PENDING_MAX (4 << 20)
#define LAST_WAIT_MS 500

static void
on_writable(void *queue)
{
	write_queue_flush(queue);
}

void
write_queue_init(struct write_queue *queue, struct event_base *loop, int fd,
                 callback_fn *writable, void *context)
{
	*queue = (struct write_queue){
		.fd = fd,
		.writable = writable != NULL
	                            ? callback_make(loop, writable, context)
	                            : callback_make(loop, on_writable, queue),
	};
}

static void
empty(struct write_queue *queue)
{
	callback_cancel(&queue->writable);
	buf_free(&queue->bytes);
	queue->sent = 0;
}

void
write_queue_free(struct write_queue *queue)
{
	empty(queue);
	callback_free(&queue->writable);
}

void
write_queue_break(struct write_queue *queue)
{
	empty(queue);
	queue->broken = true;
}

static bool
is_writable(int fd, int wait_ms)
{
	return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, wait_ms) >
	       0;
}

static ssize_t
write_some(struct write_queue *queue, struct span bytes)
{
	if (!queue->not_socket) {
		ssize_t count = send(queue->fd, bytes.data, bytes.len,
		                     MSG_DONTWAIT | MSG_NOSIGNAL);

		if (count >= 0 || errno != ENOTSOCK)
			return count;
		queue->not_socket = true;
	}
	if (queue->nonblocking)
		return write(queue->fd, bytes.data, bytes.len);
	/* poll() promises room for only this much. */
	if (is_writable(queue->fd, 0))
		return write(queue->fd, bytes.data,
		             bytes.len < PIPE_BUF ? bytes.len : PIPE_BUF);
	errno = EAGAIN;
	return -1;
}

size_t
write_queue_flush(struct write_queue *queue)
{
	size_t total = 0;
	ssize_t count = 1;

	while (write_queue_len(queue) > 0 &&
	       (count = write_some(queue, span_skip(buf_span(&queue->bytes),
	                                            queue->sent))) > 0) {
		queue->sent += (size_t)count;
		total += (size_t)count;
	}
	if (count < 0 && errno != EAGAIN && errno != EINTR)
		write_queue_break(queue);
	else if (write_queue_len(queue) == 0)
		empty(queue);
	/* epoll would refuse a regular file, but one is never full. */
	else if (!callback_pending(&queue->writable))
		callback_on(&queue->writable, queue->fd, EV_WRITE);
	return total;
}

void
write_queue_send_parts(struct write_queue *queue, const struct span *parts,
                       size_t count)
{
	bool full = write_queue_len(queue) > 0;
	size_t total = 0;

	if (queue->broken)
		return;
	if (queue->sent >= queue->bytes.len / 2) {
		buf_drop(&queue->bytes, queue->sent);
		queue->sent = 0;
	}
	for (size_t i = 0; i < count; i++)
		total += parts[i].len;
	buf_room(&queue->bytes, total);
	for (size_t i = 0; i < count; i++)
		buf_add(&queue->bytes, parts[i]);
	if (!full)
		write_queue_flush(queue);
}

void
write_queue_drain(struct write_queue *queue, int wait_ms)
{
	while (write_queue_len(queue) > 0 && is_writable(queue->fd, wait_ms))
		write_queue_flush(queue);
	empty(queue);
}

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
