#include "atlas/privsep/sandbox_selftest.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/privsep/broker.h"
#include "atlas/privsep/packet.h"
#include "privsep/selftest/selftest_attempts.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>

struct test_process {
	const char *name;
	enum subject subject;
	const struct role *role;
	const struct policy *policy; /* NULL for the role's worker */
	const struct reach *reach;   /* of one that has no role */
};

/* Global, as a role's run is given nothing else. */
static struct {
	struct scratch *scratch;
	enum subject subject;
	int landlock_abi;
} current;

static bool
applies(const struct attempt *attempt)
{
	return ((attempt->refused | attempt->allowed) & current.subject) != 0 &&
	       current.landlock_abi >= attempt->landlock_abi;
}

/* Writes an int for each attempt that applies. */
static _Noreturn void
run_attempts(const struct policy *policy, const struct reach *reach, int report)
{
	struct error err = {0};

	current.scratch->spare_socket = socket(AF_INET, SOCK_STREAM, 0);
	if (!sandbox_enter(policy, reach, &err))
		fatal("%s", err.text);
	for (const struct attempt *attempt = attempts; attempt->what;
	     attempt++) {
		if (!applies(attempt))
			continue;

		int result = attempt->run(current.scratch);
		io_write_all(report,
		             (struct span){(char *)&result, sizeof(result)});
	}
	_exit(EXIT_SUCCESS);
}

static void
run_as_worker(const struct role *role, int channel, int broker)
{
	current.scratch->broker = broker;
	run_attempts(role->broker_policy->worker, NULL, channel);
}

/* Under the role's real broker. */
static pid_t
start_worker(const struct role *real, int *report, int *hold, struct error *err)
{
	struct role role = *real;
	struct packet reply;

	role.run = run_as_worker;

	pid_t pid = broker_fork(&role, STDERR_FILENO, hold, err);
	if (pid < 0 || !packet_receive(*hold, &reply, NULL))
		return pid;
	if (reply.message.type != MSG_READY)
		error_set(err, "%s", reply.message.body.data);
	else if (packet_send(*hold, (struct message){.type = MSG_SPAWN}))
		packet_receive(*hold, &reply, report);
	return pid;
}

/* As a process that is no worker. With a role, as its broker. */
static pid_t
start_alone(const struct test_process *process, int *report, struct error *err)
{
	struct reach reach = {0};
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0) {
		error_sys(err, "cannot make a pipe");
		return -1;
	}

	pid_t pid = fork();
	if (pid == 0) {
		const struct role *role = process->role;

		if (role != NULL && !role->prepare(role, &reach, err))
			fatal("%s", err->text);
		run_attempts(process->policy,
		             process->reach != NULL ? process->reach : &reach,
		             ends[1]);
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
	bool should_work = (attempt->allowed & current.subject) != 0;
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

static bool
test_one(const struct test_process *process)
{
	auto_error struct error err = {0};
	auto_close int report = -1, hold = -1;
	bool held = true;

	printf("\nsandbox: %s\n", process->name);
	fflush(stdout);
	current.subject = process->subject;

	pid_t pid = process->policy != NULL
	                    ? start_alone(process, &report, &err)
	                    : start_worker(process->role, &report, &hold, &err);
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
test_all(const struct selftest_roles *roles)
{
	const struct test_process processes[] = {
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
		{.name = "resolver",
	         .subject = SUBJECT_RESOLVER,
	         .policy = &resolver_policy,
	         .reach = &roles->resolver},
		{.name = "logger",
	         .subject = SUBJECT_LOGGER,
	         .policy = &logger_policy,
	         .reach = &roles->logger},
		{.name = "dashboard, and commands that show logs",
	         .subject = SUBJECT_VIEWER,
	         .role = &roles->reader,
	         .policy = &viewer_policy},
		/* Like the front, it has only sockets that are connected. */
		{.name = "request",
	         .subject = SUBJECT_FRONT,
	         .policy = &requester_policy},
	};
	bool held = true;

	for (size_t i = 0; i < ARRAY_LEN(processes); i++)
		held &= test_one(&processes[i]);
	return held;
}

bool
selftest_run(struct scratch *scratch, const struct selftest_roles *roles)
{
	int abi = landlock_abi();

	/* The attempts are meant to be refused, not fatal. */
	unsetenv(SANDBOX_TRAP_VARIABLE);
	current.scratch = scratch;
	current.landlock_abi = abi;
	printf("\nkernel\n  %s\n",
	       seccomp_api_get() >= 2 ? "ok     seccomp filters are available"
	                              : "FAULT  no seccomp filters: " PROGRAM
	                                " mcp will refuse to serve");
	if (abi > 0)
		printf("  ok     Landlock, ABI %d\n", abi);
	else
		puts("  note   no Landlock: seccomp holds alone; add landlock "
		     "to the kernel's lsm= list");
	return test_all(roles);
}
