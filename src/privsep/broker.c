#include "atlas/privsep/broker.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/privsep/packet.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct broker {
	const struct role *role;
	int front;
	int worker; /* -1 while there is none */
	pid_t worker_pid;
};

/* Forks a process that dies with this one, and shows in ps as what it is. */
static pid_t
fork_bound(const char *prefix, const char *role)
{
	pid_t parent = getpid();
	pid_t pid = fork();
	char name[16];

	if (pid != 0)
		return pid;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
	snprintf(name, sizeof(name), "%s%s", prefix, role);
	prctl(PR_SET_NAME, name);
	return 0;
}

static void
stop_worker(struct broker *broker)
{
	if (broker->worker < 0)
		return;
	kill(broker->worker_pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(broker->worker_pid, NULL, 0));
	cleanup_close(&broker->worker);
}

static bool
make_pair(int type, int *ours, int *theirs)
{
	int pair[2];

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair) < 0)
		return false;
	*ours = pair[0];
	*theirs = pair[1];
	return true;
}

/* Returns the front's end of the new worker's channel. */
static int
start_worker(struct broker *broker)
{
	auto_close int front = -1, channel = -1, ours = -1, requests = -1;

	if (!make_pair(SOCK_STREAM, &front, &channel) ||
	    !make_pair(SOCK_SEQPACKET, &ours, &requests))
		return -1;

	pid_t pid = fork_bound("atlas-", broker->role->name);
	if (pid < 0)
		return -1;
	if (pid == 0) {
		const int *inherited = broker->role->inherited;

		io_close_others((int[]){channel, requests,
		                        inherited != NULL ? *inherited : -1},
		                3);
		broker->role->run(broker->role, channel, requests);
		_exit(EXIT_FAILURE);
	}
	broker->worker_pid = pid;
	broker->worker = steal_fd(&ours);
	return steal_fd(&front);
}

static bool
answer_front(struct broker *broker)
{
	struct packet request;

	if (!packet_receive(broker->front, &request, NULL) ||
	    request.message.body.len > 0)
		return false;
	stop_worker(broker);
	if (request.message.type != MSG_SPAWN)
		return request.message.type == MSG_STOP;

	struct message reply = {.type = MSG_SPAWNED, .id = request.message.id};
	auto_close int channel = start_worker(broker);

	if (channel >= 0 && packet_send_fd(broker->front, reply, channel))
		return true;
	reply.type = MSG_ERROR;
	reply.body = span_of(strerror(errno));
	return packet_send(broker->front, reply);
}

static bool
answer_worker(struct broker *broker)
{
	struct packet request;
	const struct message *asked = &request.message;

	if (!packet_receive(broker->worker, &request, NULL) ||
	    asked->type != MSG_OPEN ||
	    strlen(asked->body.data) != asked->body.len)
		return false;

	auto_error struct error err = {0};
	struct file_info info = {0};
	auto_close int fd = broker->role->grant(broker->role, asked->id,
	                                        asked->body.data, &info, &err);
	if (fd < 0)
		return packet_send(broker->worker,
		                   (struct message){.type = MSG_REFUSED,
		                                    .id = (uint32_t)err.code,
		                                    .body = span_of(err.text)});
	return packet_send_fd(
		broker->worker,
		(struct message){.type = MSG_OPENED,
	                         .body = {(char *)&info, sizeof(info)}},
		fd);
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
		else if (!answer_worker(broker))
			stop_worker(broker);
	}
	stop_worker(broker);
}

static bool
names_variable(const char *entry, const char *name)
{
	return strncmp(entry, name, strlen(name)) == 0 &&
	       entry[strlen(name)] == '=';
}

/* The user's environment may hold tokens, so its bytes are overwritten. */
static void
wipe_environment(const char *const *kept)
{
	char **to = environ;

	for (char **entry = environ; *entry != NULL; entry++) {
		bool keep = names_variable(*entry, SANDBOX_TRAP_VARIABLE);

		for (size_t i = 0; kept != NULL && kept[i] != NULL; i++)
			keep = keep || names_variable(*entry, kept[i]);
		if (keep)
			*to++ = *entry;
		else
			explicit_bzero(*entry, strlen(*entry));
	}
	*to = NULL;
}

/* Leaves no way to the client's streams or the user's terminal. */
static bool
let_go(const struct role *role, int front, int diagnostics, struct error *err)
{
	int null = open("/dev/null", O_RDWR);

	if (null < 0 || dup2(null, STDIN_FILENO) < 0 ||
	    dup2(null, STDOUT_FILENO) < 0 ||
	    dup2(diagnostics, STDERR_FILENO) < 0)
		return error_sys(err, "cannot redirect to /dev/null");
	io_close_others(
		(int[]){front, role->project != NULL ? role->project->fd : -1},
		2);
	wipe_environment(role->environment);
	return true;
}

static _Noreturn void
become_broker(const struct role *role, int front, int diagnostics)
{
	struct broker broker = {.role = role, .front = front, .worker = -1};
	struct reach reach = {0};
	struct error err = {0};

	if (!let_go(role, front, diagnostics, &err) ||
	    !role->prepare(role, &reach, &err) ||
	    !sandbox_enter(role->broker_policy, &reach, &err)) {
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
	pid_t pid = make_pair(SOCK_SEQPACKET, &ours, &theirs)
	                    ? fork_bound("broker-", role->name)
	                    : -1;

	if (pid == 0)
		become_broker(role, theirs, diagnostics);
	if (pid < 0)
		error_sys(err, "cannot start the %s broker", role->name);
	else
		*socket = steal_fd(&ours);
	return pid;
}

static void
receive_answer(int broker, struct opening *opening)
{
	struct packet reply;

	if (!packet_receive(broker, &reply, &opening->fd))
		_exit(EXIT_FAILURE); /* the broker is gone, or done with us */
	if (reply.message.type == MSG_REFUSED) {
		error_set(&opening->err, "%s", reply.message.body.data);
		opening->err.code = (int)reply.message.id;
	} else if (opening->fd < 0) {
		error_format(&opening->err, EMFILE,
		             "cannot receive a descriptor");
	} else {
		memcpy(&opening->info, reply.message.body.data,
		       sizeof(opening->info));
	}
}

void
broker_open_many(int broker, uint32_t what, struct opening *openings,
                 size_t count)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&turn);
	for (size_t i = 0; i < count; i++)
		if (!packet_send(broker,
		                 (struct message){MSG_OPEN, what,
		                                  span_of(openings[i].name)}))
			_exit(EXIT_FAILURE);
	for (size_t i = 0; i < count; i++)
		receive_answer(broker, &openings[i]);
	pthread_mutex_unlock(&turn);
}

int
broker_open(int broker, uint32_t what, const char *name, struct file_info *info,
            struct error *err)
{
	struct opening one = {.name = name};

	broker_open_many(broker, what, &one, 1);
	return opening_take(&one, info, err);
}
