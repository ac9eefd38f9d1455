#include "atlas/privsep/broker.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/privsep/grants.h"
#include "atlas/privsep/packet.h"
#include "atlas/privsep/program.h"
#include "atlas/privsep/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A worker that ends sooner than this after its start counts as a crash. */
#define STABLE_MS 10000
#define FREE_CRASHES 3
#define BACKOFF_MIN_MS 50
#define BACKOFF_MAX_MS 3200

#define YIELD_MS 5

struct broker {
	const struct role *role;
	struct program program;
	int front;
	int worker;    /* -1 while there is none */
	int unclaimed; /* the channel of one that the front has not asked for */
	pid_t worker_pid;
	int64_t started_ms;
	int64_t next_start_ms;
	unsigned crashes; /* in a row */
};

static void
stop_worker(struct broker *broker)
{
	if (broker->worker < 0)
		return;
	kill(broker->worker_pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(broker->worker_pid, NULL, 0));
	cleanup_close(&broker->worker);
	cleanup_close(&broker->unclaimed);

	int64_t now = clock_steady_ms(), delay = 0;
	broker->crashes =
		now - broker->started_ms < STABLE_MS ? broker->crashes + 1 : 0;
	for (unsigned i = FREE_CRASHES;
	     i < broker->crashes && delay < BACKOFF_MAX_MS; i++)
		delay = delay == 0 ? BACKOFF_MIN_MS : 2 * delay;
	broker->next_start_ms = now + delay;
}

/*
 * Backoff limits how often an exploit can be tried. It is the broker's job, so
 * that it holds against the front too. False if the front hangs up meanwhile.
 */
static bool
back_off(const struct broker *broker)
{
	struct pollfd front = {.fd = broker->front};

	for (int64_t left;
	     (left = broker->next_start_ms - clock_steady_ms()) > 0;)
		if (poll(&front, 1, (int)left) > 0)
			return false;
	return true;
}

static pid_t
spawn_worker(const struct broker *broker, int channel, int requests)
{
	auto_free char *name = xasprintf("atlas-%s", broker->role->name);

	if (broker->role->run == NULL)
		return program_spawn(&broker->program, name, channel, requests);

	pid_t pid = program_fork(name);

	if (pid != 0)
		return pid;
	io_close_others((int[]){channel, requests}, 2);
	broker->role->run(broker->role, channel, requests);
	_exit(EXIT_FAILURE);
}

/* Returns the front's end of the new worker's channel. */
static int
start_worker(struct broker *broker)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;

	auto_close int front = pair[0], channel = pair[1];
	auto_close int ours = -1, requests = -1;
	pid_t pid = packet_pair(&ours, &requests)
	                    ? spawn_worker(broker, channel, requests)
	                    : -1;

	if (pid < 0)
		return -1;
	broker->worker_pid = pid;
	broker->worker = steal_fd(&ours);
	broker->started_ms = clock_steady_ms();
	return steal_fd(&front);
}

static bool
answer_front(struct broker *broker)
{
	struct packet request;

	if (!packet_receive(broker->front, &request, NULL) ||
	    request.message.body.len > 0)
		return false;
	if (broker->unclaimed < 0)
		stop_worker(broker);
	if (request.message.type != MSG_SPAWN)
		return request.message.type == MSG_STOP;
	if (!back_off(broker))
		return false;

	struct message reply = {.type = MSG_SPAWNED, .id = request.message.id};
	auto_close int channel = broker->unclaimed >= 0
	                                 ? steal_fd(&broker->unclaimed)
	                                 : start_worker(broker);

	if (channel >= 0 && packet_send_fd(broker->front, reply, channel))
		return true;
	reply.type = MSG_ERROR;
	reply.body = span_of(strerror(errno));
	return packet_send(broker->front, reply);
}

static void
serve(struct broker *broker)
{
	for (bool going = true; going;) {
		struct pollfd peers[] = {
			{.fd = broker->front, .events = POLLIN},
			{.fd = broker->worker, .events = POLLIN}};

		if (poll(peers, ARRAY_LEN(peers), -1) < 0)
			going = errno == EINTR;
		else if (peers[0].revents != 0)
			going = answer_front(broker);
		else if (!grants_answer(broker->role, broker->worker))
			stop_worker(broker);
	}
	stop_worker(broker);
}

/* Leaves no way to the client's streams or the user's terminal. */
static bool
isolate(const struct role *role, int front, int diagnostics, struct error *err)
{
	int null = open("/dev/null", O_RDWR);

	if (null < 0 || dup2(null, STDIN_FILENO) < 0 ||
	    dup2(null, STDOUT_FILENO) < 0 ||
	    dup2(diagnostics, STDERR_FILENO) < 0)
		return error_sys(err, "cannot redirect to /dev/null");
	io_close_others(
		(int[]){front, role->project != NULL ? role->project->fd : -1},
		2);
	sandbox_wipe_environment(role->environment);
	return true;
}

static bool
open_program(struct broker *broker, struct error *err)
{
	const struct role *role = broker->role;
	auto_buf struct buf settings = {0};

	if (role->write_settings != NULL)
		role->write_settings(role, &settings);
	else
		worker_write_settings(role, &settings);
	return program_open(&broker->program, role->helper, buf_span(&settings),
	                    err);
}

/*
 * The first worker loads while we confine ourselves; it has no input before it
 * has done the same. Signals are scoped first, so that we can still kill it.
 */
static bool
confine(struct broker *broker, struct reach *reach, struct error *err)
{
	const struct role *role = broker->role;
	struct policy policy = *role->broker_policy;

	if (!sandbox_scope_signals(err))
		return false;
	if (role->start != START_ON_CALL && role->run == NULL)
		broker->unclaimed = start_worker(broker);
	program_reach(&broker->program, reach);
	policy.signals_outside = true;
	return sandbox_enter(&policy, reach, err);
}

/* The client could as well have started us there. It chooses only once. */
static bool
take_roots(struct role *role, int front, int diagnostics, struct error *err)
{
	struct packet roots;

	if (!role->awaits_roots)
		return true;
	io_close_others((int[]){front, diagnostics, role->project->fd}, 3);
	if (!packet_receive(front, &roots, NULL) ||
	    roots.message.type != MSG_ROOTS)
		_exit(EXIT_SUCCESS);

	const struct project *named = project_among(roots.message.body, err);

	if (named != NULL)
		role->project = named;
	return named != NULL || err->text == NULL;
}

static _Noreturn void
become_broker(struct role *role, int front, int diagnostics)
{
	struct broker broker = {
		.role = role, .front = front, .worker = -1, .unclaimed = -1};
	struct reach reach = {0};
	struct error err = {0};

	/* It is not needed yet, so the processes that are go first. */
	if (role->start == START_ON_CALL)
		poll(&(struct pollfd){.fd = front, .events = POLLIN}, 1,
		     YIELD_MS);
	if (!take_roots(role, front, diagnostics, &err) ||
	    !isolate(role, front, diagnostics, &err) ||
	    !role->prepare(role, &reach, &err) ||
	    !open_program(&broker, &err) || !confine(&broker, &reach, &err)) {
		packet_send(front, (struct message){.type = MSG_ERROR,
		                                    .body = span_of(err.text)});
		/* Ending with requests unread would reset the socket first. */
		for (struct packet unread;
		     packet_receive(front, &unread, NULL);)
			continue;
		_exit(EXIT_FAILURE);
	}
	reach_free(&reach);
	packet_send(front, (struct message){.type = MSG_READY});
	serve(&broker);
	_exit(EXIT_SUCCESS);
}

pid_t
broker_fork(const struct role *role, int diagnostics, int *socket,
            struct error *err)
{
	auto_close int ours = -1, theirs = -1;
	auto_free char *name = xasprintf("broker-%s", role->name);
	struct role own = *role;
	pid_t pid = packet_pair(&ours, &theirs) ? program_fork(name) : -1;

	if (pid == 0)
		become_broker(&own, theirs, diagnostics);
	if (pid < 0)
		error_sys(err, "cannot start the %s broker", role->name);
	else
		*socket = steal_fd(&ours);
	return pid;
}
