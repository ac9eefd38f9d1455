#include "atlas/runner/requester.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/privsep/program.h"
#include "atlas/privsep/sandbox.h"
#include "atlas/project/wire.h"
#include "runner/request/service_connect.h"
#include "runner/request/service_reply.h"

#include <poll.h>
#include <sys/socket.h>

/* All of it, which must end before the caller's WIRE_CLIENT_WAIT_MS. */
#define LIMIT_MS 25000
#define STREAM_MS 1000
#define READ_BYTES (64 << 10)

enum reply_end {
	END_SATISFIED,
	END_CLOSED,
	END_TIMED_OUT,
};

static int64_t deadline;

/* False once the time is up, or the caller has hung up. */
static bool
await(int fd, short events)
{
	struct pollfd entries[] = {{.fd = fd, .events = events},
	                           {.fd = PROGRAM_CHANNEL}};
	int64_t left = deadline - clock_steady_ms();

	return left > 0 && poll(entries, ARRAY_LEN(entries), (int)left) != 0 &&
	       entries[1].revents == 0;
}

/* A server may answer and hang up before it has read all; that is no fault. */
static void
send_all(int fd, struct span bytes)
{
	while (bytes.len > 0 && await(fd, POLLOUT)) {
		ssize_t count = send(fd, bytes.data, bytes.len, MSG_NOSIGNAL);

		if (count < 0 && errno != EAGAIN)
			return;
		bytes = span_skip(bytes, count < 0 ? 0 : (size_t)count);
	}
}

static enum reply_end
receive(int fd, struct service_reply *reply)
{
	static char bytes[READ_BYTES];

	while (await(fd, POLLIN)) {
		ssize_t count = read(fd, bytes, sizeof(bytes));

		if (count == 0)
			service_reply_end(reply);
		if (count == 0 || (count < 0 && errno != EAGAIN))
			return service_reply_is_whole(reply) ? END_SATISFIED
			                                     : END_CLOSED;
		if (count > 0 &&
		    !service_reply_take(reply,
		                        (struct span){bytes, (size_t)count}))
			return END_SATISFIED;
		if (reply->is_stream &&
		    deadline > clock_steady_ms() + STREAM_MS)
			deadline = clock_steady_ms() + STREAM_MS;
	}
	return END_TIMED_OUT;
}

/* Says what is wrong with the reply, and returns whether anything is. */
static bool
explain(const struct service_reply *reply, enum reply_end end, struct buf *out)
{
	const char *missing =
		reply->status == 0 ? "a reply" : "the end of the body";

	if (reply->is_stream && end == END_TIMED_OUT) {
		buf_puts(out, "\n[the stream goes on; these are its first "
		              "second's events]");
		return false;
	}
	if (end == END_SATISFIED && reply->status != 0 && !reply->is_garbled)
		return false;
	if (out->len > 0)
		buf_putc(out, '\n');
	if (end == END_CLOSED)
		buf_printf(out, "the service closed the connection without %s",
		           missing);
	else if (end == END_TIMED_OUT)
		buf_printf(out,
		           "timed out after %d s without %s; the service may "
		           "still be working on the request",
		           LIMIT_MS / 1000, missing);
	else if (reply->status != 0)
		buf_puts(out, "the chunks of the body are malformed");
	else
		buf_puts(out, "the service did not answer in plain HTTP/1; "
		              "atlas_request speaks no TLS");
	return true;
}

static json_t *
perform(const json_t *order, const struct secret_set *secrets,
        struct error *err)
{
	auto_service_reply struct service_reply reply = {
		.to_head = json_get_bool(order, "head")};
	auto_error struct error refusal = {0};
	auto_buf struct buf text = {0};
	int64_t since_us = clock_wall_us();
	auto_close int fd =
		service_connect((uint16_t)json_get_int(order, "port", 0),
	                        (pid_t)json_get_int(order, "keeper", 0),
	                        json_get_int(order, "wait_ms", 0), &refusal);
	const char *stale = json_get_text(order, "stale");
	bool failed = true;

	deadline = json_get_int(order, "began_ms", 0) + LIMIT_MS;
	if (!sandbox_enter(&requester_policy, NULL, err))
		return NULL;
	if (fd >= 0) {
		since_us = clock_wall_us();
		send_all(fd, span_of(json_get_text(order, "text")));

		enum reply_end end = receive(fd, &reply);
		service_reply_write(&reply, secrets,
		                    !json_get_bool(order, "unmasked"), &text);
		failed = explain(&reply, end, &text);
		if (stale[0] != '\0')
			buf_printf(&text,
			           "\n--- the service has not reloaded since "
			           "%s changed; restart it to try the edit",
			           stale);
	} else {
		buf_printf(&text, "the request was not sent: %s", refusal.text);
	}
	return json_pack("{s:b, s:{s:O, s:I, s:i, s:b, s:o}}", "ok", true,
	                 "data", "service", json_object_get(order, "service"),
	                 "since_us", (json_int_t)since_us, "status",
	                 reply.status, "failed", failed, "text",
	                 json_from_bytes(buf_span(&text)));
}

void
requester_main(void)
{
	struct span settings = program_begin(), text = SPAN("");
	auto_buf struct buf line = {0};
	struct error err = {0};

	sandbox_wipe_environment(NULL);
	io_close_others((int[]){PROGRAM_CHANNEL}, 1);
	span_split(&settings, '\0', &text);

	json_t *answer = perform(json_loadb(text.data, text.len, 0, NULL),
	                         secret_set_from_list(settings), &err);
	if (answer != NULL) {
		json_write(&line, answer, JSON_COMPACT);
		buf_putc(&line, '\n');
	} else {
		wire_write_refusal(&line, &err);
	}
	deadline = clock_steady_ms() + WIRE_CLIENT_WAIT_MS - LIMIT_MS;
	send_all(PROGRAM_CHANNEL, buf_span(&line));
	_exit(EXIT_SUCCESS);
}
