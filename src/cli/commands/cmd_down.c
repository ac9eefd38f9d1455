#include "atlas/base/clock.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"
#include "atlas/runner/runner_entry.h"
#include "atlas/status/status.h"
#include "cli/commands.h"
#include "cli/print.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define STOP_WAIT_S 15 /* beyond what the services may take */
#define PROGRESS_MS 500
#define SOCKET_WAIT_MS 3000
#define POLL_MS 2

/*
 * NULL with no error if there is no runner. One that has the lock may be about
 * to bind its socket, or to exit.
 */
static json_t *
find_runner(const struct project *project, struct error *err)
{
	int64_t deadline = clock_steady_ms() + SOCKET_WAIT_MS;

	for (;;) {
		json_t *info = wire_call(project, "info", NULL, NULL, err);
		pid_t holder = info == NULL ? logdir_holder(project) : 0;

		if (info == NULL && err->code == EACCES) {
			error_reword(err,
			             "cannot stop what may be another user's "
			             "stack: %s",
			             err->text);
			return NULL;
		}
		if (holder == 0) {
			error_clear(err);
			return info;
		}
		if (clock_steady_ms() > deadline) {
			error_set(
				err,
				"atlas (pid %d) does not answer on its socket; "
				"signal it to stop it",
				(int)holder);
			return NULL;
		}
		poll(NULL, 0, POLL_MS);
	}
}

/*
 * A pidfd of the runner, or -1 if it is outside our pid namespace. The pid that
 * it gives for itself may be another process's here.
 */
static int
open_runner(const struct project *project)
{
	auto_error struct error err = {0};
	auto_close int fd = wire_connect(project, &err);
	struct ucred peer = {0};

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer,
	           &(socklen_t){sizeof(peer)});
	return (int)syscall(SYS_pidfd_open, peer.pid, 0);
}

static void
show_progress(const struct project *project)
{
	auto_error struct error err = {0};
	auto_status struct stack_status status = {0};
	auto_buf struct buf text = {0};

	status_read(project, &status, &err);
	for (size_t i = 0; i < status.service_count; i++)
		if (status.rows[i].stopping)
			buf_printf(&text, "%s%s",
			           text.len > 0 ? ", " : "stopping ",
			           status.rows[i].name);
	print_progress(buf_span(&text));
}

static void
report_kills(const struct project *project, pid_t pid)
{
	auto_error struct error err = {0};
	auto_status struct stack_status status = {0};

	status_read(project, &status, &err);
	for (size_t i = 0; status.pid == pid && i < status.service_count; i++)
		if (status.rows[i].killed_after_s >= 0)
			print_aside("warning: %s " STATUS_KILLED,
			            status.rows[i].name,
			            (unsigned)status.rows[i].killed_after_s);
}

static bool
stop_runner(const struct project *project, pid_t pid, struct error *err)
{
	int64_t begun_ms = clock_steady_ms(), shown_ms = begun_ms;
	auto_close int process = open_runner(project);
	struct pollfd ended = {.fd = process, .events = POLLIN};

	/* If it ends by itself meanwhile, there is no reply and no harm. */
	json_auto_t *reply = wire_call(project, "shutdown", NULL, NULL, err);
	int64_t limit_s = STOP_WAIT_S + json_get_int(reply, "within_s", 0);

	if (reply == NULL && err->kind == ERROR_DENIED)
		return error_reword(
			err, "this shell is confined, so " PROGRAM
			     " dev takes it for an agent's; run '" PROGRAM
			     " down' in an ordinary terminal, or '" PROGRAM
			     " stop' here");
	error_clear(err);
	while (poll(&ended, 1, POLL_MS) <= 0 &&
	       (process >= 0 || logdir_holder(project) == pid)) {
		if (clock_steady_ms() - shown_ms >= PROGRESS_MS) {
			shown_ms = clock_steady_ms();
			show_progress(project);
		}
		if ((shown_ms - begun_ms) / 1000 >= limit_s)
			return error_set(
				err,
				"atlas (pid %d) is still stopping after "
				"%" PRId64 "s; check: " PROGRAM " dev --status",
				(int)pid, limit_s);
	}
	print_progress(SPAN(""));
	report_kills(project, pid);
	return true;
}

static int
run(const struct invocation *invocation, struct error *err)
{
	auto_project struct project *project = flag_project(invocation, err);

	if (project == NULL)
		return EXIT_FAILURE;

	json_auto_t *info = find_runner(project, err);
	pid_t pid = (pid_t)json_get_int(info, "pid", 0);

	if (err->text != NULL ||
	    (info != NULL && !stop_runner(project, pid, err)))
		return EXIT_FAILURE;
	runner_sweep(project);
	if (info != NULL)
		printf("atlas stopped (pid %d)\n", (int)pid);
	else
		puts("atlas is not running");
	return EXIT_SUCCESS;
}

const struct command cmd_down = {
	.name = "down",
	.summary = "Stop the runner and everything that it started.",
	.flags = (const struct flag[]){FLAG_DIR, {0}},
	.run = run,
};
