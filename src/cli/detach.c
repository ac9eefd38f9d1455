#include "cli/detach.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/spawn.h"
#include "atlas/project/wire.h"
#include "atlas/runner/runner_entry.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>

/* For a runner that has the lock to begin serving, or to exit. */
#define LOCK_WAIT_MS 8000
#define POLL_MS 10
#define MESSAGES_MAX (8 << 20)

enum outcome {
	OUTCOME_SERVING,
	OUTCOME_FAILED,
	OUTCOME_NOT_YET,
	OUTCOME_STOPPING, /* which takes as long as its services do */
};

static enum outcome
ask_runner(const struct project *project, struct detached *runner,
           struct error *err)
{
	auto_error struct error silence = {0};
	json_auto_t *info = wire_call(project, "info", NULL, NULL, &silence);
	const char *mode = json_get_string(info, "mode");

	if (info == NULL || json_get_bool(info, "stopping"))
		return info == NULL ? OUTCOME_NOT_YET : OUTCOME_STOPPING;
	runner->pid = (pid_t)json_get_int(info, "pid", 0);
	if (mode != NULL && strcmp(mode, "runner") == 0)
		return OUTCOME_SERVING;
	error_set(err, LOGDIR_HELD, (int)runner->pid);
	return OUTCOME_FAILED;
}

static const char **
make_arguments(const struct project *project, const struct selection *selection)
{
	const char *fixed[] = {"atlas", "dev", "--runner", "--dir",
	                       project->root};
	const char **argv = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(fixed); i++)
		*array_push(argv, count) = fixed[i];
	for (size_t i = 0; i < selection->profiles.count; i++) {
		*array_push(argv, count) = "--profile";
		*array_push(argv, count) = selection->profiles.items[i];
	}
	if (selection->no_deps)
		*array_push(argv, count) = "--no-deps";
	if (selection->services.count > 0)
		*array_push(argv, count) = "--";
	for (size_t i = 0; i < selection->services.count; i++)
		*array_push(argv, count) = selection->services.items[i];
	*array_push(argv, count) = NULL;
	return argv;
}

/* The runner's first messages come here; it closes the pipe once it serves. */
static bool
spawn_and_listen(const char **argv, pid_t *pid, struct buf *messages)
{
	/* By its real path, so that the process is not called "exe". */
	auto_free char *self = realpath("/proc/self/exe", NULL);
	int ends[2];

	if (self == NULL || pipe2(ends, O_CLOEXEC) < 0)
		return false;

	auto_close int input = ends[0], output = ends[1];

	*pid = spawn(&(struct spawn_options){
		.program = self,
		.argv = argv,
		.fds = (int[]){SPAWN_NULL, output, output},
		.fd_count = 3,
		.new_session = true,
	});
	cleanup_close(&output);
	return *pid > 0 && io_read_all(input, MESSAGES_MAX, messages);
}

/* True once it serves. Otherwise it has ended, or does not answer. */
static bool
await_runner(const struct project *project, pid_t pid, int *status)
{
	int64_t deadline = clock_steady_ms() + LOCK_WAIT_MS;
	auto_error struct error err = {0};
	struct detached found;

	while (ask_runner(project, &found, &err) != OUTCOME_SERVING ||
	       found.pid != pid) {
		if (waitpid(pid, status, WNOHANG) != 0 ||
		    clock_steady_ms() > deadline)
			return false;
		poll(NULL, 0, POLL_MS);
	}
	return true;
}

static enum outcome
start_runner(const struct project *project, const struct selection *selection,
             struct detached *runner, struct error *err)
{
	auto_free const char **argv = make_arguments(project, selection);
	auto_buf struct buf messages = {0};
	int status = 0;
	pid_t pid;

	if (!spawn_and_listen(argv, &pid, &messages)) {
		error_sys(err, "cannot start the runner");
		return OUTCOME_FAILED;
	}
	runner->started = await_runner(project, pid, &status);
	runner->pid = pid;
	if (status == W_EXITCODE(DETACH_LOCKED, 0))
		return OUTCOME_NOT_YET;
	fputs(buf_string(&messages), stderr);
	if (!runner->started && messages.len == 0)
		error_set(err,
		          "the runner did not come up; see .logs/runner.log");
	return runner->started ? OUTCOME_SERVING : OUTCOME_FAILED;
}

bool
detach_runner(const struct project *project, const struct selection *selection,
              struct detached *runner, struct error *err)
{
	int64_t deadline = clock_steady_ms() + LOCK_WAIT_MS;

	*runner = (struct detached){0};
	for (;;) {
		enum outcome outcome = ask_runner(project, runner, err);
		pid_t holder = 0;

		if (outcome == OUTCOME_NOT_YET &&
		    (holder = logdir_holder(project)) == 0)
			outcome = start_runner(project, selection, runner, err);
		if (outcome == OUTCOME_STOPPING)
			deadline = clock_steady_ms() + LOCK_WAIT_MS;
		else if (outcome != OUTCOME_NOT_YET)
			return outcome == OUTCOME_SERVING;
		if (clock_steady_ms() > deadline)
			return error_set(err, LOGDIR_HELD, (int)holder);
		poll(NULL, 0, POLL_MS);
	}
}
