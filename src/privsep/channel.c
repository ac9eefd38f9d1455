#include "atlas/privsep/channel.h"
#include "atlas/base/alloc.h"
#include "atlas/base/callback.h"
#include "atlas/base/write_queue.h"

struct channel {
	struct callback readable;
	struct buf in;
	struct write_queue out;
	const struct channel_handlers *handlers;
	void *arg;
};

static void
on_readable(void *arg)
{
	struct channel *channel = arg;
	enum peer_state state =
		message_receive(channel->out.fd, &channel->in,
	                        channel->handlers->message, channel->arg);

	if (state != PEER_OPEN)
		channel->handlers->ended(channel->arg, state == PEER_BREACH);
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
