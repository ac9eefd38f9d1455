#include "runner/process/logger_client.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/spawn.h"
#include "atlas/privsep/packet.h"
#include "runner/process/output.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A logger that answers nothing for this long hangs. */
#define CALL_MS 10000

/* One that keeps dying is started no more often than this, but for calls. */
#define RESPAWN_MS 250

#define REPLY_MAX (4 * (size_t)OUTPUT_TAIL_BYTES)

static void
end_process(struct logger_client *logger)
{
	if (logger->pid > 0) {
		kill(logger->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(logger->pid, NULL, 0));
	}
	logger->pid = 0;
	callback_cancel(&logger->readable);
	cleanup_close(&logger->socket);
	buf_free(&logger->parts);
	logger->state = (struct logger_state){0};
}

static bool
lose(struct logger_client *logger, const char *what)
{
	end_process(logger);
	if (logger->loss == NULL)
		logger->loss = what;
	callback_after(&logger->respawn,
	               logger->spawned_ms + RESPAWN_MS - clock_steady_ms());
	return false;
}

static bool
take_state(struct logger_client *logger, struct span body)
{
	struct logger_state state;

	if (!logger_body_as(body, &state, sizeof(state)))
		return false;
	state.failure[sizeof(state.failure) - 1] = '\0';
	if (state.failures != logger->state.failures ||
	    state.lost_lines != logger->state.lost_lines)
		logdir_lost_lines(logger->dir, state.failure,
		                  state.failure_code,
		                  state.lost_lines - logger->state.lost_lines);
	if (state.subscribers != logger->state.subscribers)
		logger->changed(logger->context);
	logger->state = state;
	return true;
}

static bool
take_report(struct logger_client *logger, struct logger_message message)
{
	struct output_report report;

	if (message.id >= logger->output_count ||
	    !logger_body_as(message.body, &report, sizeof(report)))
		return false;
	report.last_line[sizeof(report.last_line) - 1] = '\0';
	if (logger->outputs[message.id] == NULL)
		return true;
	logger->outputs[message.id]->report = report;
	logger->outputs[message.id]->has_news = true;
	if (!callback_pending(&logger->news))
		callback_after(&logger->news, 0);
	return true;
}

/* Takes one packet. The body of a reply stays in logger->parts. */
static bool
receive(struct logger_client *logger, enum logger_op *op)
{
	struct logger_message message;

	if (!logger_receive(logger->socket, &logger->parts, &message, NULL))
		return lose(logger, "died");
	*op = message.op;
	if (message.op == LOGGER_PART || message.op == LOGGER_DONE ||
	    message.op == LOGGER_FAILED)
		return logger->parts.len <= REPLY_MAX ||
		       lose(logger, "broke the protocol");

	bool valid = message.op == LOGGER_REPORT
	                     ? take_report(logger, message)
	                     : message.op == LOGGER_STATE &&
	                               take_state(logger, message.body);
	logger->parts.len = 0;
	return valid || lose(logger, "broke the protocol");
}

/*
 * The time is counted in steps, since both processes may have been stopped, or
 * the machine asleep, for any part of it.
 */
static bool
await_reply(struct logger_client *logger, struct buf *reply)
{
	const int step_ms = CALL_MS / 10;
	struct pollfd peer = {.fd = logger->socket, .events = POLLIN};
	enum logger_op op = LOGGER_PART;

	for (int step = 0; step < 10; step++) {
		int64_t until = clock_steady_ms() + step_ms;

		while (clock_steady_ms() < until) {
			if (poll(&peer, 1, step_ms) <= 0)
				continue;
			if (!receive(logger, &op))
				return false;
			if (op != LOGGER_DONE && op != LOGGER_FAILED)
				continue;
			if (reply != NULL)
				buf_add(reply, buf_span(&logger->parts));
			logger->parts.len = 0;
			return op == LOGGER_DONE || lose(logger, "failed");
		}
	}
	return lose(logger, "hung");
}

void
logger_client_send(struct logger_client *logger, struct logger_message request,
                   int fd)
{
	if (logger->socket >= 0 &&
	    !logger_send(logger->socket, request, fd, CALL_MS))
		lose(logger, errno == EAGAIN ? "hung" : "died");
}

static bool
spawn_process(struct logger_client *logger)
{
	const struct logger_settings *settings = &logger->settings;
	auto_close int theirs = -1;

	if (pwrite(logger->program.settings, settings, sizeof(*settings), 0) <
	            0 ||
	    !packet_pair(&logger->socket, &theirs))
		return false;

	const int fds[] = {
		SPAWN_NULL,
		settings->headless ? STDOUT_FILENO : SPAWN_NULL,
		logger->detached ? SPAWN_NULL : STDERR_FILENO,
		[PROGRAM_CHANNEL] = theirs,
		[LOGGER_LOGS_FD] = logger->dir->fd,
		[PROGRAM_SETTINGS] = logger->program.settings,
	};
	struct fd_path executable = io_fd_path(logger->program.executable);
	pid_t pid = spawn(&(struct spawn_options){
		.program = executable.text,
		.argv = (const char *[]){LOGGER_NAME, NULL},
		.fds = fds,
		.fd_count = ARRAY_LEN(fds),
		.new_session = true,
	});

	logger->pid = pid > 0 ? pid : 0;
	return pid > 0;
}

static void
send_secrets(struct logger_client *logger)
{
	logger_client_send(
		logger,
		(struct logger_message){.op = LOGGER_SECRETS,
	                                .body = buf_span(&logger->secrets)},
		-1);
}

static bool
start_process(struct logger_client *logger, struct error *err)
{
	auto_buf struct buf why = {0};

	logger->spawned_ms = clock_steady_ms();
	logger->logs_made_ms = logger->dir->recreated_ms;
	callback_cancel(&logger->respawn);
	if (!spawn_process(logger)) {
		error_sys(err, "cannot start the logger");
		return lose(logger, "could not be started");
	}
	if (!await_reply(logger, &why))
		return error_set(err, "cannot start the logger: %s",
		                 why.len > 0 ? buf_string(&why) : "it ended");
	callback_on(&logger->readable, logger->socket, EV_READ);
	send_secrets(logger);
	return true;
}

static bool
replace(struct logger_client *logger)
{
	auto_error struct error err = {0};

	if (!start_process(logger, &err)) {
		logdir_lost_lines(logger->dir, err.text, err.code, 0);
		return false;
	}

	const char *loss = steal(&logger->loss);
	for (size_t i = 0; i < logger->output_count; i++)
		if (logger->outputs[i] != NULL)
			output_restore(logger->outputs[i], loss);
	if (loss != NULL)
		logger->dir->logger_lost_ms = clock_steady_ms();
	logger->changed(logger->context);
	return logger->socket >= 0;
}

bool
logger_client_call(struct logger_client *logger, struct logger_message request,
                   int fd, struct buf *reply)
{
	for (int attempt = 0; logger->started && attempt < 2; attempt++) {
		if (logger->socket < 0 && !replace(logger))
			continue;
		logger_client_send(logger, request, fd);
		/* A connection that one logger has begun to use is spent. */
		if (logger->socket >= 0 &&
		    (await_reply(logger, reply) || fd >= 0))
			return true;
	}
	return false;
}

static void
on_news(void *context)
{
	struct logger_client *logger = context;

	for (size_t i = 0; i < logger->output_count; i++)
		if (logger->outputs[i] != NULL)
			output_tell_news(logger->outputs[i]);
}

/* A call may have taken the packet since the loop saw it. */
static void
on_readable(void *context)
{
	struct logger_client *logger = context;
	enum logger_op op;

	if (poll(&(struct pollfd){logger->socket, POLLIN, 0}, 1, 0) > 0 &&
	    receive(logger, &op) && op != LOGGER_REPORT && op != LOGGER_STATE)
		lose(logger, "broke the protocol");
}

static void
on_respawn(void *logger)
{
	replace(logger);
}

bool
logger_client_start(struct logger_client *logger, struct error *err)
{
	logger->socket = logger->program.executable = logger->program.settings =
		-1;
	logger->readable = callback_make(logger->loop, on_readable, logger);
	logger->respawn = callback_make(logger->loop, on_respawn, logger);
	logger->news = callback_make(logger->loop, on_news, logger);
	logger->started = true;
	return program_open(&logger->program, NULL, SPAN(""), err) &&
	       fcntl(logger->program.settings, F_SETFD, FD_CLOEXEC) == 0 &&
	       start_process(logger, err);
}

/* The end of the socket is its reply. */
static void
let_finish(struct logger_client *logger)
{
	const char *loss = logger->loss;

	logger_client_send(logger, (struct logger_message){.op = LOGGER_QUIT},
	                   -1);
	if (logger->socket >= 0)
		await_reply(logger, NULL);
	end_process(logger);
	logger->loss = loss;
}

void
logger_client_recover(struct logger_client *logger)
{
	if (logger->logs_made_ms == logger->dir->recreated_ms)
		return;
	let_finish(logger);
	replace(logger);
}

void
logger_client_reaped(struct logger_client *logger, pid_t pid)
{
	if (pid == logger->pid)
		logger->pid = 0;
}

void
logger_client_free(struct logger_client *logger)
{
	if (logger->started) {
		let_finish(logger);
		cleanup_close(&logger->program.executable);
		cleanup_close(&logger->program.settings);
	}
	callback_free(&logger->readable);
	callback_free(&logger->respawn);
	callback_free(&logger->news);
	buf_free(&logger->secrets);
	free(logger->outputs);
}

void
logger_client_set_secrets(struct logger_client *logger, struct buf *entries)
{
	buf_free(&logger->secrets);
	logger->secrets = *entries;
	*entries = (struct buf){0};
	if (logger->started)
		send_secrets(logger);
}

void
logger_client_set_limits(struct logger_client *logger,
                         struct store_limits limits)
{
	logger->settings.limits = limits;
	logger_client_send(logger,
	                   (struct logger_message){.op = LOGGER_LIMITS,
	                                           .body = LOGGER_BODY(limits)},
	                   -1);
}

void
logger_client_publish(struct logger_client *logger, struct span events,
                      bool skippable)
{
	if (logger->state.subscribers > 0)
		logger_client_send(logger,
		                   (struct logger_message){LOGGER_PUBLISH, 0,
		                                           skippable, events},
		                   -1);
}
