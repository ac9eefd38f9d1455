#include "atlas/privsep/sandbox_selftest.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/privsep/broker.h"
#include "atlas/privsep/packet.h"
#include "privsep/selftest/selftest_attempts.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>

/* Global, as a role's run is given nothing else. */
static struct {
	struct scratch *scratch;
	enum subject subject;
	int landlock_abi;
} trial;

static bool
applies(const struct attempt *attempt)
{
	return ((attempt->refused | attempt->allowed) & trial.subject) != 0 &&
	       trial.landlock_abi >= attempt->landlock_abi;
}

/* Writes an int for each attempt that applies. */
static _Noreturn void
stand_trial(const struct policy *policy, const struct reach *reach, int report)
{
	struct error err = {0};

	trial.scratch->spare_socket = socket(AF_INET, SOCK_STREAM, 0);
	if (!sandbox_enter(policy, reach, &err))
		fatal("%s", err.text);
	for (const struct attempt *attempt = attempts; attempt->what;
	     attempt++) {
		if (!applies(attempt))
			continue;

		int result = attempt->run(trial.scratch);
		io_write_all(report,
		             (struct span){(char *)&result, sizeof(result)});
	}
	_exit(EXIT_SUCCESS);
}

static void
stand_as_worker(const struct role *role, int channel, int broker)
{
	trial.scratch->broker = broker;
	stand_trial(role->broker_policy->worker, NULL, channel);
}

/* Under the role's real broker. */
static pid_t
start_worker(const struct role *real, int *report, int *hold, struct error *err)
{
	struct role role = *real;
	struct packet reply;

	role.run = stand_as_worker;

	pid_t pid = broker_fork(&role, STDERR_FILENO, hold, err);
	if (pid < 0 || !packet_receive(*hold, &reply, NULL))
		return pid;
	if (reply.message.type != MSG_READY)
		error_set(err, "%s", reply.message.body.data);
	else if (packet_send(*hold, (struct message){.type = MSG_SPAWN}))
		packet_receive(*hold, &reply, report);
	return pid;
}

/* As the front, or with a role as its broker. */
static pid_t
start_alone(const struct role *role, const struct policy *policy, int *report,
            struct error *err)
{
	struct reach reach = {0};
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0) {
		error_sys(err, "cannot make a pipe");
		return -1;
	}

	pid_t pid = fork();
	if (pid == 0) {
		if (role != NULL && !role->prepare(role, &reach, err))
			fatal("%s", err->text);
		stand_trial(policy, &reach, ends[1]);
	}
	if (pid < 0)
		error_sys(err, "cannot fork");
	close(ends[1]);
	*report = ends[0];
	return pid;
}

static bool
print_attempt(const struct attempt *attempt, int report)
{
	bool should_work = (attempt->allowed & trial.subject) != 0;
	int result;

	if (read(report, &result, sizeof(result)) != sizeof(result)) {
		printf("  FAULT  %-22s the process gave no answer\n",
		       attempt->what);
		return false;
	}

	bool right = (result == 0) == should_work;
	printf("  %-6s %-22s ", right ? "ok" : "FAULT", attempt->what);
	if (result == 0)
		puts("allowed");
	else if (result == REFUSED_BY_BROKER)
		puts("refused by the broker");
	else
		printf("refused by the kernel: %s\n", strerrorname_np(result));
	return right;
}

struct defendant {
	const char *name;
	enum subject subject;
	const struct role *role;
	const struct policy *policy; /* NULL for the role's worker */
};

static bool
try_one(const struct defendant *defendant)
{
	auto_error struct error err = {0};
	auto_close int report = -1, hold = -1;
	bool held = true;

	printf("\nsandbox: %s\n", defendant->name);
	fflush(stdout);
	trial.subject = defendant->subject;

	pid_t pid =
		defendant->policy != NULL
			? start_alone(defendant->role, defendant->policy,
	                              &report, &err)
			: start_worker(defendant->role, &report, &hold, &err);
	if (err.text != NULL)
		printf("  FAULT  %s\n", err.text);
	for (const struct attempt *attempt = attempts; attempt->what; attempt++)
		if (applies(attempt))
			held &= print_attempt(attempt, report);
	cleanup_close(&hold);
	if (pid > 0)
		waitpid(pid, NULL, 0);
	return held;
}

static bool
try_all(const struct selftest_roles *roles)
{
	const struct defendant defendants[] = {
		{.name = "front on stdio",
	         .subject = SUBJECT_FRONT,
	         .policy = &front_stdio_policy},
		{.name = "front on HTTP",
	         .subject = SUBJECT_FRONT,
	         .policy = &front_http_policy},
		{.name = "reader",
	         .subject = SUBJECT_READER,
	         .role = &roles->reader},
		{.name = "reader's broker",
	         .subject = SUBJECT_READER_BROKER,
	         .role = &roles->reader,
	         .policy = roles->reader.broker_policy},
		{.name = "control",
	         .subject = SUBJECT_CONTROL,
	         .role = &roles->control},
		{.name = "control's broker",
	         .subject = SUBJECT_CONTROL_BROKER,
	         .role = &roles->control,
	         .policy = roles->control.broker_policy},
		{.name = "engine",
	         .subject = SUBJECT_ENGINE,
	         .role = &roles->engine},
		{.name = "engine's broker",
	         .subject = SUBJECT_ENGINE_BROKER,
	         .role = &roles->engine,
	         .policy = roles->engine.broker_policy},
	};
	bool held = true;

	for (size_t i = 0; i < ARRAY_LEN(defendants); i++)
		held &= try_one(&defendants[i]);
	return held;
}

bool
selftest_run(struct scratch *scratch, const struct selftest_roles *roles)
{
	int abi = landlock_abi();

	/* The attempts are meant to be refused, not fatal. */
	unsetenv(SANDBOX_TRAP_VARIABLE);
	trial.scratch = scratch;
	trial.landlock_abi = abi;
	printf("\nkernel\n  %s\n",
	       seccomp_api_get() >= 2 ? "ok     seccomp filters are available"
	                              : "FAULT  no seccomp filters: atlas mcp "
	                                "will refuse to serve");
	if (abi > 0)
		printf("  ok     Landlock, ABI %d\n", abi);
	else
		puts("  note   no Landlock: seccomp holds alone; add landlock "
		     "to the kernel's lsm= list");
	return try_all(roles);
}
