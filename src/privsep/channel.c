#include "atlas/privsep/channel.h"
#include "atlas/base/alloc.h"
#include "atlas/base/callback.h"
#include "atlas/base/io.h"
#include "atlas/base/write_queue.h"

#include <sys/uio.h>

#define READ_BYTES (64 << 10)

struct channel {
	struct callback readable;
	struct buf in;
	struct write_queue out;
	const struct channel_handlers *handlers;
	void *arg;
};

static bool
deliver(struct channel *channel)
{
	struct span rest = buf_span(&channel->in);
	struct message message;
	enum message_parse parsed;

	while ((parsed = message_take(&rest, &message)) == MESSAGE_WHOLE)
		if (!channel->handlers->message(channel->arg, message))
			return false;
	buf_drop(&channel->in, channel->in.len - rest.len);
	buf_relax(&channel->in);
	return parsed == MESSAGE_PARTIAL;
}

static void
on_readable(void *arg)
{
	struct channel *channel = arg;
	struct buf *in = &channel->in;
	char *end = buf_room(in, READ_BYTES);
	ssize_t count = read(channel->out.fd, end, in->cap - in->len - 1);

	if (count < 0 && (errno == EINTR || errno == EAGAIN))
		return;
	if (count > 0)
		in->len += (size_t)count;
	if (count <= 0 || !deliver(channel))
		channel->handlers->ended(channel->arg, count > 0);
}

struct channel *
channel_new(struct event_base *base, int fd,
            const struct channel_handlers *handlers, void *arg)
{
	struct channel *channel = xmalloc(sizeof(*channel));

	*channel = (struct channel){
		.readable = callback_make(base, on_readable, channel),
		.handlers = handlers,
		.arg = arg,
	};
	write_queue_init(&channel->out, base, fd, NULL, NULL);
	channel_pause(channel, false);
	return channel;
}

void
channel_free(struct channel *channel)
{
	if (channel == NULL)
		return;
	callback_free(&channel->readable);
	write_queue_free(&channel->out);
	close(channel->out.fd);
	buf_free(&channel->in);
	free(channel);
}

void
channel_pause(struct channel *channel, bool paused)
{
	if (paused)
		callback_cancel(&channel->readable);
	else
		callback_on(&channel->readable, channel->out.fd, EV_READ);
}

bool
channel_send(struct channel *channel, struct message message)
{
	struct message_header header = message_header(message);
	struct span head = {(char *)&header, sizeof(header)};

	write_queue_send(&channel->out, head, message.body);
	return !channel->out.broken;
}

bool
channel_write(int fd, struct message message)
{
	struct message_header header = message_header(message);
	struct span head = {(char *)&header, sizeof(header)};
	struct iovec parts[] = {{&header, head.len},
	                        {(char *)message.body.data, message.body.len}};
	ssize_t count = TEMP_FAILURE_RETRY(writev(fd, parts, ARRAY_LEN(parts)));

	if (count < 0)
		return false;

	size_t sent = (size_t)count;
	if (sent == head.len + message.body.len)
		return true;
	return io_write_all(fd, span_skip(head, sent)) &&
	       io_write_all(fd,
	                    span_skip(message.body,
	                              sent > head.len ? sent - head.len : 0));
}
