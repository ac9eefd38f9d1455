/*
 * atlas-keeper. As a subreaper it inherits whatever its program leaves behind,
 * so no descendant escapes by forking twice or by changing session. It is an
 * executable of its own so that it holds no copy of the runner's memory.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/proc_tree.h"
#include "atlas/base/spawn.h"
#include "atlas/runner/keeper.h"

#include <err.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* Doubles each time: a process may be beyond the reach of signals. */
#define KILL_AGAIN_MS 50

static void
report(enum keeper_news news, int value)
{
	struct keeper_report message = {.news = news, .value = value};

	send(KEEPER_CHANNEL_FD, &message, sizeof(message), MSG_NOSIGNAL);
}

static _Noreturn void
die(const char *verb, const char *what)
{
	warn("cannot %s %s", verb, what);
	report(KEEPER_EXITED, W_EXITCODE(KEEPER_CANNOT_START, 0));
	exit(EXIT_SUCCESS);
}

/* Returns the directory, the arguments, NULL, the environment and NULL. */
static char **
read_order(struct keeper_order *order, struct buf *text)
{
	auto_close int fd = KEEPER_ORDER_FD;
	char **strings = NULL;
	size_t count = 0;

	if (lseek(fd, 0, SEEK_SET) < 0 || !io_read_all(fd, SIZE_MAX, text) ||
	    text->len < sizeof(*order))
		errx(2, "only atlas dev runs this");
	memcpy(order, buf_string(text), sizeof(*order));
	for (size_t at = sizeof(*order); at < text->len;
	     at += strlen(text->data + at) + 1) {
		*array_push(strings, count) = text->data + at;
		if (count == 1 + (size_t)order->argument_count)
			*array_push(strings, count) = NULL;
	}
	if (order->argument_count == 0 || count <= order->argument_count)
		errx(2, "the order is incomplete");
	*array_push(strings, count) = NULL;
	return strings;
}

/* A pipe's write end stays open here for as long as the keeper lives. */
static int
open_stdin(bool hold)
{
	int ends[2];

	if (!hold)
		return open("/dev/null", O_RDONLY | O_CLOEXEC);
	return pipe2(ends, O_CLOEXEC) == 0 ? ends[0] : -1;
}

static pid_t
start_program(void)
{
	struct keeper_order order;
	auto_buf struct buf text = {0};
	auto_free char **strings = read_order(&order, &text);
	auto_close int input = open_stdin(order.hold_stdin != 0);
	struct rlimit limit;

	if (input < 0)
		die("open", "standard input");
	if (chdir(strings[0]) < 0)
		die("enter", strings[0]);
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = order.open_files;
	setrlimit(RLIMIT_NOFILE, &limit);

	pid_t leader = spawn(&(struct spawn_options){
		.argv = (const char *const *)strings + 1,
		.envp = strings + order.argument_count + 2,
		.fds = &input,
		.fd_count = 1,
		.new_session = true,
		.default_signals = true,
	});

	if (leader < 0)
		die("run", strings[1]);
	return leader;
}

/*
 * The leader's group is signalled as one, which no fork can slip past. Its
 * number is safe to use while a member has it.
 */
static void
signal_tree(pid_t group, int signal)
{
	auto_tree struct tree tree = tree_below(getpid());
	bool group_signalled = false;

	for (size_t i = 0; i < tree.count; i++) {
		if (getpgid(tree.members[i].pid) != group)
			member_signal(&tree.members[i], signal);
		else if (!group_signalled)
			group_signalled = killpg(group, signal) == 0;
	}
}

/* False once no child is left. */
static bool
reap(pid_t leader)
{
	static bool reported;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		if (pid == leader && !reported) {
			reported = true;
			report(KEEPER_EXITED, status);
		}
	}
	return pid == 0;
}

/* Waits for a signal, or for the channel to close. True if told to stop. */
static bool
await(int signals, int channel, int timeout_ms)
{
	struct pollfd fds[] = {{.fd = signals, .events = POLLIN},
	                       {.fd = channel, .events = POLLIN}};
	struct signalfd_siginfo info;

	poll(fds, ARRAY_LEN(fds), timeout_ms);
	return fds[1].revents != 0 || (read(signals, &info, sizeof(info)) > 0 &&
	                               info.ssi_signo != SIGCHLD);
}

static void
stop_tree(int signals, pid_t leader)
{
	int64_t kill_ms = clock_steady_ms() + KEEPER_GRACE_MS;

	signal_tree(leader, SIGTERM);
	signal_tree(leader, SIGCONT);
	while (reap(leader)) {
		int64_t left = kill_ms - clock_steady_ms();

		if (left <= 0)
			signal_tree(leader, SIGKILL);
		await(signals, -1,
		      (int)(left > 0 ? left : KILL_AGAIN_MS - left));
	}
}

static int
catch_signals(void)
{
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGCHLD);
	sigaddset(&caught, SIGHUP);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

int
main(void)
{
	int signals = catch_signals();

	if (signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		die("keep", "a process tree");

	pid_t leader = start_program();

	report(KEEPER_SPAWNED, leader);
	malloc_trim(0);
	while (reap(leader))
		if (await(signals, KEEPER_CHANNEL_FD, -1))
			stop_tree(signals, leader);
	return EXIT_SUCCESS;
}
