/*
 * The stream between the front and a worker, which has one format both ways.
 * However the bytes are cut up, the same messages come out.
 */
#include "atlas/base/io.h"
#include "atlas/base/loop.h"
#include "atlas/privsep/channel.h"
#include "fuzz.h"

#include <sys/mman.h>
#include <sys/socket.h>

struct listener {
	struct channel *channel;
	struct buf heard;
	bool breach;
};

static bool
on_message(void *arg, struct message message)
{
	struct listener *listener = arg;
	struct message_header header = message_header(message);
	struct call_body call;
	struct answer answer;

	if (answer_parse(message, &answer))
		REQUIRE(span_end(answer.text) == span_end(message.body) &&
		        answer.kind < ERROR_KIND_COUNT);
	buf_add(&listener->heard,
	        (struct span){(char *)&header, sizeof(header)});
	if (message.type == MSG_CALL && call_body_parse(message.body, &call))
		call_body_write(&listener->heard, call);
	else
		buf_add(&listener->heard, message.body);
	return true;
}

static void
on_ended(void *arg, bool breach)
{
	struct listener *listener = arg;

	listener->breach = breach;
	channel_free(steal(&listener->channel));
}

/* As a worker's threads read it, one message at a time. */
static void
check_single_reads(struct span input)
{
	auto_close int fd = memfd_create("stream", 0);
	enum message_parse parsed;

	REQUIRE(io_write_all(fd, input) && lseek(fd, 0, SEEK_SET) == 0);
	do {
		auto_buf struct buf in = {0};
		struct message got, wanted;
		enum peer_state state = message_read(fd, &in, &got);

		parsed = message_take(&input, &wanted);
		REQUIRE((state == PEER_OPEN) == (parsed == MESSAGE_WHOLE));
		REQUIRE((state == PEER_BREACH) == (parsed == MESSAGE_INVALID));
		REQUIRE(state != PEER_OPEN ||
		        (got.type == wanted.type && got.id == wanted.id &&
		         got.body.len == wanted.body.len &&
		         memcmp(got.body.data, wanted.body.data,
		                got.body.len) == 0));
	} while (parsed == MESSAGE_WHOLE);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct channel_handlers handlers = {.message = on_message,
	                                                 .ended = on_ended};
	static struct event_base *base;
	struct span input = {(const char *)data, size}, rest = input;
	struct listener listener = {0};
	struct message message;
	enum message_parse parsed;
	int pair[2];

	base = base != NULL ? base : loop_new_polling();
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	listener.channel = channel_new(base, pair[0], &handlers, &listener);
	for (size_t at = 0, step = 1; at < size && listener.channel != NULL;
	     at += step, step += 2) {
		REQUIRE(write(pair[1], data + at,
		              step < size - at ? step : size - at) > 0);
		event_base_loop(base, EVLOOP_ONCE);
	}
	close(pair[1]);
	event_base_dispatch(base);

	while ((parsed = message_take(&rest, &message)) == MESSAGE_WHOLE)
		continue;
	REQUIRE(listener.breach == (parsed == MESSAGE_INVALID));
	REQUIRE(listener.heard.len == size - rest.len);
	REQUIRE(size == 0 || memcmp(buf_span(&listener.heard).data, data,
	                            listener.heard.len) == 0);
	buf_free(&listener.heard);
	check_single_reads(input);
	return 0;
}
