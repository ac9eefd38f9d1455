#include "runner/process/terminal.h"
#include "atlas/base/alloc.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

/* The time to a look: after a prompt, after other output, while it waits. */
#define LOOK_PROMPT_MS 50
#define LOOK_QUIET_MS 400
#define LOOK_WAITING_MS 1000
#define LOOK_MAX_MS 30000

enum terminal_kind
terminal_kind_of(enum choice tty, bool lasting)
{
	if (tty == CHOICE_TRUE)
		return TERMINAL_FULL;
	if (!lasting)
		return TERMINAL_NONE;
	return tty == CHOICE_FALSE ? TERMINAL_PIPES : TERMINAL_DUMB;
}

/* Returns the program's end. Ours does not block. */
static int
open_pipe(int *ours, bool we_read)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*ours = ends[!we_read];
	fcntl(*ours, F_SETFL, O_NONBLOCK);
	return ends[we_read];
}

/* It is wide, so that few programs wrap or cut their lines to fit it. */
static int
open_terminal(int *ours, bool dumb)
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	const struct winsize size = {.ws_row = dumb ? 24 : 50, .ws_col = 200};
	auto_close int master = posix_openpt(flags | O_NONBLOCK);
	auto_close int slave = master >= 0 && unlockpt(master) == 0
	                               ? ioctl(master, TIOCGPTPEER, flags)
	                               : -1;
	struct termios modes;

	if (slave < 0 || ioctl(slave, TIOCSWINSZ, &size) < 0 ||
	    tcgetattr(slave, &modes) < 0)
		return -1;
	modes.c_iflag |= IUTF8;
	/* The kernel then passes output on in blocks, not line by line. */
	if (dumb)
		cfmakeraw(&modes);
	tcsetattr(slave, TCSANOW, &modes);
	*ours = steal_fd(&master);
	return steal_fd(&slave);
}

static bool
open_streams(struct terminal *terminal, int ours[OUTPUT_STREAMS], int ends[3])
{
	if (terminal->kind == TERMINAL_FULL)
		return (ends[0] = open_terminal(&ours[OUTPUT_TERMINAL],
		                                false)) >= 0 &&
		       (ends[1] = fcntl(ends[0], F_DUPFD_CLOEXEC, 0)) >= 0 &&
		       (ends[2] = fcntl(ends[0], F_DUPFD_CLOEXEC, 0)) >= 0 &&
		       (terminal->input = fcntl(ours[OUTPUT_TERMINAL],
		                                F_DUPFD_CLOEXEC, 0)) >= 0;
	if (terminal->kind == TERMINAL_DUMB)
		ends[1] = open_terminal(&ours[OUTPUT_STDOUT], true);
	/* A machine has only so many terminals, and a chroot may have none. */
	if (ends[1] < 0)
		ends[1] = open_pipe(&ours[OUTPUT_STDOUT], true);
	return ends[1] >= 0 &&
	       (ends[2] = open_pipe(&ours[OUTPUT_STDERR], true)) >= 0 &&
	       (terminal->kind == TERMINAL_NONE ||
	        (ends[0] = open_pipe(&terminal->input, false)) >= 0);
}

bool
terminal_open(struct terminal *terminal, enum terminal_kind kind,
              const char *ready_log, int ends[3])
{
	int ours[OUTPUT_STREAMS] = {-1, -1, -1};
	struct stat input = {0};

	terminal->kind = kind;
	ends[0] = ends[1] = ends[2] = -1;

	bool opened = open_streams(terminal, ours, ends);
	int saved = errno;

	fstat(ends[0], &input);
	terminal->source = (struct input_source){input.st_dev, input.st_ino,
	                                         kind == TERMINAL_FULL};
	output_open(terminal->output, ready_log, ours);
	errno = saved;
	return opened;
}

static void
set_waits(struct terminal *terminal, bool waits)
{
	if (terminal->waits == waits)
		return;
	terminal->waits = waits;
	terminal->changed(terminal->context);
}

static void
on_look(void *context)
{
	struct terminal *terminal = context;
	bool waits = input_is_awaited(terminal->keeper, terminal->source,
	                              terminal->output->report.asks);

	terminal->typed = false;
	/* Whoever sees that it waits will look for its answer. */
	if (waits && !terminal->waits)
		output_drain(terminal->output);
	if (waits)
		terminal->pause_ms = LOOK_WAITING_MS;
	else if (terminal->pause_ms < LOOK_MAX_MS)
		terminal->pause_ms *= 2;
	callback_after(&terminal->look, terminal->pause_ms);
	set_waits(terminal, waits);
}

void
terminal_watch(struct terminal *terminal, pid_t keeper)
{
	bool asks = terminal->output->report.asks;

	if (terminal->input < 0 || keeper == 0)
		return;
	terminal->keeper = keeper;
	/* Output puts the look off, except after typing or at a prompt. */
	if (terminal->typed || (asks && terminal->asked))
		return;
	terminal->pause_ms =
		asks || terminal->asked ? LOOK_PROMPT_MS : LOOK_QUIET_MS;
	terminal->asked = asks;
	if (!terminal->waits || terminal->pause_ms == LOOK_PROMPT_MS)
		callback_after(&terminal->look, terminal->pause_ms);
}

void
terminal_close(struct terminal *terminal)
{
	callback_cancel(&terminal->look);
	cleanup_close(&terminal->input);
	terminal->waits = terminal->asked = terminal->typed = false;
}

void
terminal_init(struct terminal *terminal, struct output *output,
              callback_fn *changed, void *context)
{
	*terminal = (struct terminal){
		.output = output,
		.changed = changed,
		.context = context,
		.input = -1,
		.look = callback_make(output->logger->loop, on_look, terminal),
	};
}

void
terminal_free(struct terminal *terminal)
{
	terminal_close(terminal);
	callback_free(&terminal->look);
}

bool
terminal_takes_input(const struct terminal *terminal, const char *name,
                     struct error *err)
{
	if (!output_is_open(terminal->output))
		return error_set(err, "'%s' is not running", name);
	return terminal->input >= 0 ||
	       error_set(err,
	                 "'%s' has no input; give it tty: true in atlas.yaml",
	                 name);
}

bool
terminal_type(struct terminal *terminal, const char *name, const char *text,
              struct error *err)
{
	auto_free char *line = xasprintf(
		"%s%c", text, terminal->kind == TERMINAL_FULL ? '\r' : '\n');

	if (!terminal_takes_input(terminal, name, err))
		return false;
	if (strlen(text) > TERMINAL_LINE_MAX)
		return error_set(err, "the text is longer than %d bytes",
		                 TERMINAL_LINE_MAX);

	ssize_t count = write(terminal->input, line, strlen(line));
	if (count != (ssize_t)strlen(line))
		return error_set(err, "'%s' %s", name,
		                 count < 0 && errno != EAGAIN
		                         ? "has closed its input"
		                         : "does not read its input");
	set_waits(terminal, false);
	terminal->typed = true;
	terminal->asked = false;
	terminal->pause_ms = LOOK_PROMPT_MS;
	callback_after(&terminal->look, terminal->pause_ms);
	return true;
}
