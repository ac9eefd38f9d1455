#include "dashboard/dashboard_broker.h"
#include "atlas/base/spawn.h"
#include "atlas/privsep/packet.h"
#include "atlas/project/wire.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

/*
 * MSG_OPEN has "CMD ARGS", MSG_SPAWN an enum launch and its operand, and
 * MSG_STOP a signal. The answer is MSG_RESULT with a number, or MSG_REFUSED
 * with an error's kind and text.
 */
static struct {
	const struct project *project;
	const char *atlas;
	pid_t dashboard, pid;
	int socket;
} self = {.socket = -1};

static int
serve_request(const char *body, struct error *err)
{
	static const char *const allowed[] = {"subscribe", "start_service",
	                                      "stop_service", "restart_service",
	                                      "run_action"};
	struct span args = span_of(body), cmd = SPAN("");
	size_t i = 0;

	span_split(&args, ' ', &cmd);
	while (i < ARRAY_LEN(allowed) && !span_is(cmd, allowed[i]))
		i++;
	if (i == ARRAY_LEN(allowed)) {
		error_set(err, "the dashboard may not send that request");
		return -1;
	}

	json_auto_t *parsed = json_loadb(args.data, args.len, 0, NULL);
	auto_close int fd = wire_connect(self.project, err);
	if (fd < 0 || !wire_send(fd, allowed[i], parsed, NULL, err))
		return -1;
	/* A subscriber must keep it open, and is not listened to. */
	if (i > 0)
		shutdown(fd, SHUT_WR);
	return steal_fd(&fd);
}

static int
serve_launch(uint32_t what, const char *operand, struct error *err)
{
	const char *root = self.project->root;
	const char *const commands[][8] = {
		[LAUNCH_RUN] = {"atlas", "run", "-d", root, "--", operand},
		[LAUNCH_RUN_AGREED] = {"atlas", "run", "-d", root, "-y", "--",
	                               operand},
		[LAUNCH_ATTACH] = {"atlas", "attach", "-d", root, "--",
	                           operand},
		[LAUNCH_DOWN] = {"atlas", "down", "-d", root},
	};
	pid_t child = spawn(&(struct spawn_options){
		.program = self.atlas,
		.argv = commands[what % ARRAY_LEN(commands)]});
	int status = 0;

	if (child < 0) {
		error_sys(err, "cannot run %s", self.atlas);
		return EXIT_FAILURE;
	}
	/* Ctrl-Z stops the child, and the shell sees only the dashboard. */
	while (waitpid(child, &status, WUNTRACED) == child &&
	       WIFSTOPPED(status))
		kill(self.dashboard, SIGSTOP);
	return spawn_shell_status(status);
}

static void
serve(struct message request)
{
	auto_error struct error err = {0};
	auto_close int fd = -1;
	struct message reply = {.type = MSG_RESULT};

	if (request.type == MSG_OPEN)
		fd = serve_request(request.body.data, &err);
	else if (request.type == MSG_SPAWN)
		reply.id = (uint32_t)serve_launch(request.id, request.body.data,
		                                  &err);
	else
		kill(request.id == SIGTSTP ? 0 : self.dashboard,
		     (int)request.id);
	if (err.text != NULL)
		reply = (struct message){MSG_REFUSED, err.kind,
		                         span_of(err.text)};
	if (fd >= 0)
		packet_send_fd(self.socket, reply, fd);
	else
		packet_send(self.socket, reply);
}

bool
dashboard_broker_start(const struct project *project, const char *atlas,
                       struct error *err)
{
	auto_close int theirs = -1;

	self.project = project;
	self.atlas = atlas;
	self.dashboard = getpid();
	if (!packet_pair(&self.socket, &theirs) || (self.pid = fork()) < 0)
		return error_sys(err, "cannot start the dashboard's broker");
	if (self.pid > 0)
		return true;
	close(self.socket);
	self.socket = theirs;
	prctl(PR_SET_NAME, "broker-dashboard");
	for (struct packet packet; packet_receive(self.socket, &packet, NULL);)
		serve(packet.message);
	_exit(EXIT_SUCCESS);
}

void
dashboard_broker_end(void)
{
	cleanup_close(&self.socket);
	if (self.pid > 0)
		waitpid(self.pid, NULL, 0);
}

static int
ask(struct message request, int *fd, struct error *err)
{
	struct packet reply;

	if (!packet_send(self.socket, request) ||
	    !packet_receive(self.socket, &reply, fd))
		error_set(err, "the dashboard's broker has died");
	else if (reply.message.type == MSG_REFUSED)
		error_of_kind(err, (enum error_kind)reply.message.id, "%s",
		              reply.message.body.data);
	else
		return (int)reply.message.id;
	return EXIT_FAILURE;
}

int
dashboard_broker_request(const char *cmd, json_t *args, struct error *err)
{
	auto_buf struct buf body = {0};
	int fd = -1;

	buf_printf(&body, "%s ", cmd);
	if (args != NULL)
		json_write(&body, args, JSON_COMPACT);
	if (ask((struct message){.type = MSG_OPEN, .body = buf_span(&body)},
	        &fd, err) == 0 &&
	    fd < 0)
		error_set(err, "%s", strerror(EMFILE));
	return fd;
}

int
dashboard_broker_run(enum launch what, const char *operand, struct error *err)
{
	return ask((struct message){MSG_SPAWN, what, span_of(operand)}, NULL,
	           err);
}

void
dashboard_broker_signal(int number)
{
	auto_error struct error ignored = {0};

	ask((struct message){.type = MSG_STOP, .id = (uint32_t)number}, NULL,
	    &ignored);
}
