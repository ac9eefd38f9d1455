/*
 * atlas-keeper. As a subreaper it inherits whatever its program leaves behind,
 * so no descendant escapes by forking twice or by changing session. It is an
 * executable of its own so that it holds no copy of the runner's memory.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/spawn.h"
#include "atlas/base/tree_stop.h"
#include "atlas/runner/keeper.h"

#include <err.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* The pause between looks at a stopping tree grows to this. */
#define POLL_MAX_MS 200

struct keeper {
	struct keeper_order order;
	int signals;
	int channel; /* -1 once it has closed */
	pid_t leader;
	bool leader_ended;
	pid_t stopper; /* the stop command, while it runs */
	bool stopper_failed;
};

/* Places among the strings of the order. */
enum {
	DIRECTORY,
	STOP_COMMAND,
	ARGUMENTS
};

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

/* Returns its strings, with a NULL after the arguments and at the end. */
static char **
read_order(struct keeper_order *order, struct buf *text)
{
	const int fd = KEEPER_ORDER_FD;
	char **strings = NULL;
	size_t count = 0;

	if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
	    !io_read_all(fd, SIZE_MAX, text) || text->len < sizeof(*order))
		errx(2, "only " PROGRAM " dev runs this");
	memcpy(order, buf_string(text), sizeof(*order));
	for (size_t at = sizeof(*order); at < text->len;
	     at += strlen(text->data + at) + 1) {
		*array_push(strings, count) = text->data + at;
		if (count == ARGUMENTS + (size_t)order->argument_count)
			*array_push(strings, count) = NULL;
	}
	if (order->argument_count == 0 ||
	    count <= ARGUMENTS + (size_t)order->argument_count)
		errx(2, "the order is incomplete");
	*array_push(strings, count) = NULL;
	return strings;
}

static pid_t
run(const struct keeper_order *order, char **strings, int input)
{
	return spawn(&(struct spawn_options){
		.argv = (const char *const *)strings + ARGUMENTS,
		.envp = strings + ARGUMENTS + order->argument_count + 1,
		.fds = &input,
		.fd_count = 1,
		.new_session = true,
		.takes_terminal = input != SPAWN_NULL &&
	                          order->input == KEEPER_INPUT_TERMINAL,
		.default_signals = true,
	});
}

static pid_t
start_program(struct keeper_order *order)
{
	auto_buf struct buf text = {0};
	auto_free char **strings = read_order(order, &text);
	auto_close int input = KEEPER_INPUT_FD;
	struct rlimit limit;

	/* Many watchers quit at end of file, so a writer outlasts the runner.
	 */
	if (fcntl(input, F_SETFD, FD_CLOEXEC) < 0 ||
	    (order->input == KEEPER_INPUT_PIPE &&
	     open(io_fd_path(input).text, O_WRONLY | O_CLOEXEC) < 0))
		die("open", "standard input");
	if (chdir(strings[DIRECTORY]) < 0)
		die("enter", strings[DIRECTORY]);
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = order->open_files;
	setrlimit(RLIMIT_NOFILE, &limit);

	pid_t leader = run(order, strings, input);

	if (leader < 0)
		die("run", strings[ARGUMENTS]);
	return leader;
}

/*
 * No fork can slip past a signal to the leader's whole group. Its number is
 * safe to use while a member has it.
 */
static void
kill_group(const struct tree *tree, pid_t group)
{
	for (size_t i = 0; i < tree->count; i++)
		if (getpgid(tree->members[i].pid) == group &&
		    killpg(group, SIGKILL) == 0)
			break;
}

/* False once no child is left. */
static bool
reap(struct keeper *keeper)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		if (pid == keeper->leader && !keeper->leader_ended) {
			keeper->leader_ended = true;
			report(KEEPER_EXITED, status);
		} else if (pid == keeper->stopper) {
			keeper->stopper = 0;
			keeper->stopper_failed = status != 0;
		}
	}
	return pid == 0;
}

/* Waits for a signal, or for word from the runner. True if told to stop. */
static bool
await(struct keeper *keeper, int timeout_ms)
{
	struct pollfd fds[] = {{.fd = keeper->signals, .events = POLLIN},
	                       {.fd = keeper->channel, .events = POLLIN}};
	struct signalfd_siginfo info;
	struct keeper_stop stop;

	poll(fds, ARRAY_LEN(fds), timeout_ms);
	if (fds[1].revents == 0)
		return read(keeper->signals, &info, sizeof(info)) > 0 &&
		       info.ssi_signo != SIGCHLD;
	if (recv(keeper->channel, &stop, sizeof(stop), 0) == sizeof(stop))
		keeper->order.stop = stop;
	else
		keeper->channel = -1;
	return true;
}

/*
 * Takes its time out of the rule's. As in the runner, a command that succeeds
 * leaves the program the whole time, and a daemon half of it.
 */
static void
stop_by_command(struct keeper *keeper)
{
	struct keeper_order *order = &keeper->order;
	auto_buf struct buf text = {0};
	auto_free char **strings = read_order(order, &text);
	int64_t end_ms = clock_steady_ms() + order->stop.timeout_ms;
	int64_t left_ms = order->stop.timeout_ms;
	bool daemon = keeper->leader_ended;

	if (strings[STOP_COMMAND][0] == '\0')
		return;
	strings[ARGUMENTS + order->argument_count - 1] = strings[STOP_COMMAND];
	keeper->stopper = run(order, strings, SPAWN_NULL);
	keeper->stopper_failed = keeper->stopper < 0;
	while (reap(keeper) && !keeper->stopper_failed && left_ms > 0 &&
	       (keeper->stopper != 0 || !keeper->leader_ended ||
	        (daemon && left_ms > order->stop.timeout_ms / 2))) {
		await(keeper, TREE_STOP_POLL_MS);
		left_ms = end_ms - clock_steady_ms();
	}
	order->stop.timeout_ms = (uint32_t)MAX(left_ms, 0);
}

static void
stop_tree(struct keeper *keeper)
{
	const struct keeper_stop *rule = &keeper->order.stop;
	struct tree_stop stop = tree_stop_begin(rule->signal, rule->timeout_ms);
	bool killed = false;

	for (int pause_ms = TREE_STOP_POLL_MS; reap(keeper);) {
		auto_tree struct tree left = tree_below(getpid());

		if (tree_stop_step(&stop, &left)) {
			kill_group(&left, keeper->leader);
			if (!killed)
				report(KEEPER_KILLED, 0);
			killed = true;
		}
		if (await(keeper, pause_ms))
			stop.kill_ms =
				MIN(stop.kill_ms,
			            clock_steady_ms() + rule->timeout_ms);
		pause_ms += pause_ms < POLL_MAX_MS;
	}
	tree_free(&stop.signalled);
}

int
main(void)
{
	struct keeper keeper = {.signals = io_signals((int[]){
					SIGCHLD, SIGHUP, SIGINT, SIGTERM, 0}),
	                        .channel = KEEPER_CHANNEL_FD};

	if (keeper.signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		die("keep", "a process tree");
	keeper.leader = start_program(&keeper.order);
	report(KEEPER_SPAWNED, keeper.leader);
	malloc_trim(0);
	while (reap(&keeper) &&
	       !(keeper.leader_ended && keeper.order.release)) {
		if (!await(&keeper, -1))
			continue;
		if (keeper.channel < 0)
			stop_by_command(&keeper);
		stop_tree(&keeper);
	}
	return EXIT_SUCCESS;
}
