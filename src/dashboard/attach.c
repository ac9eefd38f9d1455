/*
 * The runner hands over the program's input, so keys go straight there. Output
 * comes from the logger, on the connection.
 */
#include "atlas/dashboard/attach.h"
#include "atlas/base/io.h"
#include "atlas/base/utf8.h"
#include "atlas/privsep/role.h"
#include "atlas/project/wire.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#define DETACH_KEY 0x1d /* Ctrl-] */

/* After the end of its own input, it stays until the output pauses this long.
 */
#define LAST_WAIT_MS 500

/* Undoes what a program may have left: colours, mouse reports, its screen. */
#define RESET_MODES                                                            \
	"\033[0m\033[?25h\033[?1l\033[?1000l\033[?1002l\033[?1003l\033[?1004l" \
	"\033[?1006l\033[?2004l\033[?1047l"

struct attach_session {
	int output, input, signals;
	bool full;      /* the program has a terminal, which echoes and edits */
	bool entered;   /* the last thing on our terminal is a typed Enter */
	bool line_open; /* the cursor is not at the start of a line */
	bool ended;
};

static bool
receive_reply(struct attach_session *session, struct error *err)
{
	struct pollfd runner = {.fd = session->output, .events = POLLIN};
	auto_buf struct buf line = {0};

	while (!span_ends(buf_span(&line), "\n")) {
		auto_close int fd = -1;

		if (poll(&runner, 1, WIRE_CLIENT_WAIT_MS) <= 0)
			return error_set(err, WIRE_TIMED_OUT);

		/* A read stops after the bytes that came with a descriptor. */
		ssize_t count = io_receive_fds(runner.fd, buf_room(&line, 4096),
		                               4096, &fd, 1);
		if (count <= 0)
			return error_set(err,
			                 PROGRAM " dev closed the connection");
		line.len += (size_t)count;
		if (fd >= 0)
			session->input = steal_fd(&fd);
	}

	json_auto_t *data = wire_parse_reply(buf_span(&line), err);
	session->full = json_get_bool(data, "tty");
	return data != NULL &&
	       (session->input >= 0 ||
	        error_set(err, PROGRAM " dev sent an invalid reply"));
}

/* A change of size makes a full-screen program draw all of itself. */
static void
pass_size(const struct attach_session *session)
{
	struct winsize size;

	if (!session->full || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 ||
	    size.ws_row == 0)
		return;
	size.ws_xpixel ^= 1;
	ioctl(session->input, TIOCSWINSZ, &size);
	size.ws_xpixel ^= 1;
	ioctl(session->input, TIOCSWINSZ, &size);
}

static bool
pass_output(struct attach_session *session)
{
	char bytes[16384];
	ssize_t count = read(session->output, bytes, sizeof(bytes));

	session->ended = count == 0 || (count < 0 && errno != EAGAIN);
	if (count <= 0)
		return !session->ended;

	/* The line break that the prompt was owed has been typed. */
	struct span text = span_skip((struct span){bytes, (size_t)count},
	                             session->entered && bytes[0] == '\n');
	session->entered = false;
	session->line_open = bytes[count - 1] != '\n';
	return io_write_all(STDOUT_FILENO, text);
}

static bool
pass_input(struct attach_session *session, struct pollfd *keys,
           struct buf *typed)
{
	char *bytes = buf_room(typed, 4096);
	ssize_t count = read(keys->fd, bytes, 4096);
	const char *detach =
		count > 0 ? memchr(bytes, DETACH_KEY, (size_t)count) : NULL;

	if (count <= 0)
		keys->fd = -1;
	else
		typed->len = detach != NULL ? (size_t)(detach - bytes)
		                            : (size_t)count;
	session->entered =
		!session->full && session->line_open && isatty(STDIN_FILENO);
	return detach == NULL;
}

static void
relay(struct attach_session *session)
{
	struct pollfd fds[] = {{.fd = session->output, .events = POLLIN},
	                       {.fd = STDIN_FILENO},
	                       {.events = POLLOUT},
	                       {.fd = session->signals, .events = POLLIN}};
	auto_buf struct buf typed = {0};
	struct signalfd_siginfo signal;

	for (bool goes_on = true; goes_on;) {
		fds[1].events = typed.len == 0 ? POLLIN : 0;
		fds[2].fd = typed.len > 0 ? session->input : -1;
		if (poll(fds, ARRAY_LEN(fds),
		         fds[1].fd < 0 ? LAST_WAIT_MS : -1) == 0 ||
		    (fds[0].revents != 0 && !pass_output(session)))
			return;
		if (fds[1].revents != 0 && typed.len == 0)
			goes_on = pass_input(session, &fds[1], &typed);
		if (typed.len > 0) {
			ssize_t count =
				write(session->input, typed.data, typed.len);

			buf_drop(&typed, count >= 0        ? (size_t)count
			                 : errno == EAGAIN ? 0
			                                   : typed.len);
		}
		if (fds[3].revents == 0 ||
		    read(session->signals, &signal, sizeof(signal)) <= 0)
			continue;
		if (signal.ssi_signo != SIGWINCH)
			return;
		pass_size(session);
	}
}

static int
catch_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	return io_signals(
		(int[]){SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH, 0});
}

static void
relay_on_terminal(struct attach_session *session)
{
	struct termios saved, modes;
	bool has_terminal = tcgetattr(STDIN_FILENO, &saved) == 0;

	if (has_terminal) {
		modes = saved;
		modes.c_cc[VQUIT] = DETACH_KEY;
		if (session->full)
			cfmakeraw(&modes);
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	}
	pass_size(session);
	relay(session);
	if (session->full && isatty(STDOUT_FILENO))
		io_write_all(STDOUT_FILENO, SPAN(RESET_MODES));
	if (has_terminal)
		tcsetattr(STDIN_FILENO, TCSANOW, &saved);
	if (session->line_open)
		io_write_all(STDOUT_FILENO, SPAN("\n"));
}

enum attach_end
attach_run(const struct project *project, const char *name, struct error *err)
{
	json_auto_t *args = json_pack("{s:o}", "service", json_from_text(name));
	auto_close int connection = wire_connect(project, err);
	struct attach_session session = {.output = connection, .input = -1};

	if (connection < 0 ||
	    !wire_send(connection, "attach", args, NULL, err) ||
	    !receive_reply(&session, err))
		return ATTACH_FAILED;

	auto_close int input = session.input, signals = catch_signals();
	session.signals = signals;
	if (!viewer_confine(project, err))
		return ATTACH_FAILED;
	utf8_print(stderr, "attached to %s; Ctrl-] detaches\n", name);
	relay_on_terminal(&session);
	utf8_print(stderr,
	           session.ended ? "the output of %s has ended\n"
	                         : "detached; %s keeps running\n",
	           name);
	return session.ended ? ATTACH_ENDED : ATTACH_DETACHED;
}
