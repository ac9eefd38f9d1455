/*
 * The streams are shared with the client's other processes, so they are never
 * made non-blocking.
 */
#include "atlas/front/stdio.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/line_reader.h"
#include "atlas/base/loop.h"
#include "atlas/base/utf8.h"
#include "atlas/base/write_queue.h"
#include "front/dispatch.h"
#include "front/rpc.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

/* Past any of these, no more input is read. */
#define PENDING_MAX 1024
#define PENDING_BYTES_MAX (16 << 20)
#define UNSENT_MAX (1 << 20)

#define HANG_UP_CHECK_MS 200

static struct {
	struct session session;
	struct line_reader in;
	struct write_queue out;
	struct event *readable;
	struct event *resume;
	bool paused;
} self = {.in.max = RPC_MESSAGE_MAX + 1}; /* a line may end in CR LF */

/* A pipe that is opened again has flags of its own. */
static bool
reopen_output(void)
{
	struct stat output;

	if (fstat(STDOUT_FILENO, &output) < 0 || !S_ISFIFO(output.st_mode))
		return false;

	auto_close int own =
		open(io_fd_path(STDOUT_FILENO).text, O_WRONLY | O_NONBLOCK);
	return own >= 0 && dup2(own, STDOUT_FILENO) >= 0;
}

static bool
is_congested(void)
{
	return write_queue_len(&self.out) > UNSENT_MAX;
}

static void
push(struct session *session, struct span message)
{
	(void)session;
	write_queue_send(&self.out, message, SPAN("\n"));
	if (self.out.broken)
		server_exit(EXIT_SUCCESS);
	if (is_congested())
		dispatch_hold(true);
}

static void
reply(struct session *session, struct span message, enum rpc_code code)
{
	(void)code;
	push(session, message);
}

static void
settled(struct session *session)
{
	(void)session;
	if (self.paused || self.in.at_end)
		event_active(self.resume, 0, 0);
}

static bool
can_take_more(void)
{
	return self.session.request_count < PENDING_MAX &&
	       self.session.request_bytes < PENDING_BYTES_MAX &&
	       !is_congested();
}

/* Returns whether whole lines may be left. */
static bool
take_lines(void)
{
	for (struct span line; can_take_more();) {
		enum line_read read = line_reader_next(&self.in, &line);

		if (read == LINE_READ_NONE)
			return false;
		line = span_trim(line);
		if (read == LINE_READ_TOO_LONG || line.len > RPC_MESSAGE_MAX)
			rpc_refuse(&self.session, RPC_INVALID_REQUEST,
			           "the message is larger than 16 MiB, and was "
			           "skipped");
		else if (line.len > 0)
			rpc_receive(&self.session, line);
	}
	return true;
}

static void
on_resume(evutil_socket_t fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	self.paused = take_lines();
	if (self.paused || self.in.at_end)
		event_del(self.readable);
	else
		event_add(self.readable, NULL);
	if (self.paused || !self.in.at_end)
		return;
	if (!self.session.input_ended)
		session_end_input(&self.session);
	if (self.session.request_count == 0 && write_queue_len(&self.out) == 0)
		server_exit(EXIT_SUCCESS);
}

/* A client that crashed has closed both streams, and needs no more replies. */
static void
on_check(evutil_socket_t fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0)
		server_exit(EXIT_SUCCESS);
}

static void
on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct timeval interval = clock_timeval(HANG_UP_CHECK_MS);

	if (!line_reader_fill(&self.in, fd))
		event_add(xcheck(event_new(self.session.server->base, -1,
		                           EV_PERSIST, on_check, NULL)),
		          &interval);
	on_resume(fd, what, arg);
}

static void
on_writable(void *arg)
{
	write_queue_flush(&self.out);
	if (self.out.broken)
		server_exit(EXIT_SUCCESS);
	dispatch_hold(is_congested());
	on_resume(-1, 0, arg);
}

void
stdio_serve(struct server *server, const char *subject, struct error *err)
{
	static const struct transport transport = {
		.reply = reply, .push = push, .settled = settled};

	if (!server_fork(server, err))
		return;
	dispatch_close_others(-1);

	bool nonblocking = reopen_output();
	if (!server_confine(server, loop_new_polling(), &front_stdio_policy,
	                    err))
		return;
	utf8_print(stderr, PROGRAM " mcp: serving %s on stdio\n", subject);
	session_init(&self.session, server, &transport, REVISION_2025_11_25);
	self.readable =
		xcheck(event_new(server->base, STDIN_FILENO,
	                         EV_READ | EV_PERSIST, on_readable, NULL));
	write_queue_init(&self.out, server->base, STDOUT_FILENO, on_writable,
	                 NULL);
	self.out.nonblocking = nonblocking;
	self.resume = xcheck(event_new(server->base, -1, 0, on_resume, NULL));
	event_add(self.readable, NULL);
	event_base_dispatch(server->base);
	server_exit(EXIT_FAILURE);
}
