/*
 * The streams are shared with the client's other processes, so they are never
 * made non-blocking: each is read or written only as far as poll() promises.
 */
#include "atlas/front/stdio.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/loop.h"
#include "atlas/base/utf8.h"
#include "atlas/front/dispatch.h"
#include "front/rpc.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define READ_BYTES (64 << 10)

/* Past any of these, no more input is read until there is room. */
#define PENDING_MAX 1024
#define PENDING_BYTES_MAX (16 << 20)
#define UNSENT_MAX (1 << 20)

#define HANG_UP_CHECK_MS 200

static struct {
	struct session session;
	struct event *readable;
	struct event *writable;
	struct event *resume;

	struct buf in;
	size_t scanned;  /* bytes of in that hold no newline */
	bool discarding; /* the rest of a line that is too long */
	bool at_end;
	bool paused;

	struct buf out;
	size_t sent;
	bool out_is_own;    /* and never blocks */
	bool out_is_socket; /* until send() says otherwise */
} self = {.out_is_socket = true};

static int
output_state(void)
{
	struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};

	return poll(&output, 1, 0) > 0 ? output.revents : 0;
}

/* A pipe that is opened anew has flags of its own. */
static void
reopen_output(void)
{
	struct stat output;

	if (fstat(STDOUT_FILENO, &output) < 0 || !S_ISFIFO(output.st_mode))
		return;

	auto_close int own =
		open(io_fd_path(STDOUT_FILENO).text, O_WRONLY | O_NONBLOCK);
	self.out_is_own = own >= 0 && dup2(own, STDOUT_FILENO) >= 0;
}

static ssize_t
write_some(struct span bytes)
{
	if (self.out_is_own)
		return write(STDOUT_FILENO, bytes.data, bytes.len);
	if (self.out_is_socket) {
		ssize_t count = send(STDOUT_FILENO, bytes.data, bytes.len,
		                     MSG_DONTWAIT);

		if (count >= 0 || errno != ENOTSOCK)
			return count;
		self.out_is_socket = false;
	}
	errno = EAGAIN;
	if (output_state() == 0)
		return -1;
	return write(STDOUT_FILENO, bytes.data,
	             bytes.len < PIPE_BUF ? bytes.len : PIPE_BUF);
}

static void
flush(void)
{
	while (self.sent < self.out.len) {
		ssize_t count =
			write_some(span_skip(buf_span(&self.out), self.sent));

		if (count < 0 && errno != EAGAIN && errno != EINTR)
			server_exit(EXIT_SUCCESS);
		if (count < 0) {
			event_add(self.writable, NULL);
			break;
		}
		self.sent += (size_t)count;
	}
	if (self.sent >= self.out.len / 2) {
		buf_drop(&self.out, self.sent);
		buf_relax(&self.out);
		self.sent = 0;
	}
}

static bool
is_congested(void)
{
	return self.out.len - self.sent > UNSENT_MAX;
}

static void
push(struct session *session, struct span message)
{
	bool waiting = self.out.len > 0;

	(void)session;
	buf_add(&self.out, message);
	buf_putc(&self.out, '\n');
	if (!waiting)
		flush();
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
	if (self.paused || self.at_end)
		event_active(self.resume, 0, 0);
}

static bool
has_room(void)
{
	return self.session.request_count < PENDING_MAX &&
	       self.session.request_bytes < PENDING_BYTES_MAX &&
	       !is_congested();
}

static void
refuse_long_line(void)
{
	rpc_refuse(&self.session, RPC_INVALID_REQUEST,
	           "the message is larger than 16 MiB, and was skipped");
}

static void
take_line(struct span line)
{
	line = span_trim(line);
	if (self.discarding)
		self.discarding = false;
	else if (line.len > RPC_MESSAGE_MAX)
		refuse_long_line();
	else if (line.len > 0)
		rpc_receive(&self.session, line);
}

/* Returns whether whole lines may be left. */
static bool
take_lines(void)
{
	struct span rest = buf_span(&self.in);
	bool room;

	while ((room = has_room())) {
		const char *end = memchr(rest.data + self.scanned, '\n',
		                         rest.len - self.scanned);

		self.scanned = end != NULL ? 0 : rest.len;
		if (end == NULL)
			break;
		take_line(span_between(rest.data, end));
		rest = span_between(end + 1, span_end(rest));
	}
	if (room && (self.discarding || rest.len > RPC_MESSAGE_MAX + 1)) {
		if (!self.discarding)
			refuse_long_line();
		self.discarding = true;
		rest.len = self.scanned = 0;
	}
	buf_drop(&self.in, self.in.len - rest.len);
	buf_relax(&self.in);
	return !room;
}

static void
on_resume(evutil_socket_t fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	self.paused = take_lines();
	if (self.paused || self.at_end)
		event_del(self.readable);
	else
		event_add(self.readable, NULL);
	if (self.paused || !self.at_end)
		return;
	if (!self.session.input_ended)
		session_end_input(&self.session);
	if (self.session.request_count == 0 && self.out.len == 0)
		server_exit(EXIT_SUCCESS);
}

/* A client that crashed has closed both streams; its waits are for nobody. */
static void
on_check(evutil_socket_t fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	if ((output_state() & (POLLERR | POLLHUP | POLLNVAL)) != 0)
		server_exit(EXIT_SUCCESS);
}

static void
end_input(void)
{
	struct timeval interval = clock_timeval(HANG_UP_CHECK_MS);

	self.at_end = true;
	buf_putc(&self.in, '\n');
	event_add(xcheck(event_new(self.session.server->base, -1, EV_PERSIST,
	                           on_check, NULL)),
	          &interval);
}

static void
on_readable(evutil_socket_t fd, short what, void *arg)
{
	ssize_t count = read(fd, buf_room(&self.in, READ_BYTES), READ_BYTES);

	if (count > 0)
		self.in.len += (size_t)count;
	else if (count == 0 || (errno != EINTR && errno != EAGAIN))
		end_input();
	on_resume(fd, what, arg);
}

static void
on_writable(evutil_socket_t fd, short what, void *arg)
{
	flush();
	dispatch_hold(is_congested());
	on_resume(fd, what, arg);
}

void
stdio_serve(struct server *server, const char *subject, struct error *err)
{
	static const struct transport transport = {
		.reply = reply, .push = push, .settled = settled};
	auto_buf struct buf printable = {0};

	if (!server_fork(server, err))
		return;
	dispatch_close_others(-1);
	reopen_output();
	if (!server_confine(server, loop_new_polling(), &front_stdio_policy,
	                    err))
		return;
	utf8_printable(&printable, span_of(subject));
	fprintf(stderr, "atlas mcp: serving %s on stdio\n",
	        buf_string(&printable));
	session_init(&self.session, server, &transport, REVISION_2025_11_25);
	self.readable =
		xcheck(event_new(server->base, STDIN_FILENO,
	                         EV_READ | EV_PERSIST, on_readable, NULL));
	self.writable = xcheck(event_new(server->base, STDOUT_FILENO, EV_WRITE,
	                                 on_writable, NULL));
	self.resume = xcheck(event_new(server->base, -1, 0, on_resume, NULL));
	event_add(self.readable, NULL);
	event_base_dispatch(server->base);
	server_exit(EXIT_FAILURE);
}
