#include "atlas/base/alloc.h"
#include "atlas/base/path.h"
#include "atlas/config/config.h"
#include "atlas/runner/runner_entry.h"
#include "cli/commands.h"
#include "cli/detach.h"

#include <stdio.h>

#define CI_TIMEOUT_S 60
#define CI_MIN_WAIT_S 10
#define SECONDS_MAX INT32_MAX

static int64_t
as_seconds(uint64_t number)
{
	return number < SECONDS_MAX ? (int64_t)number : SECONDS_MAX;
}

static int
run_here(const struct invocation *invocation, const struct project *project,
         const struct selection *selection, enum runner_mode mode,
         struct error *err)
{
	const char *wait_text = getenv("ATLAS_CI_MIN_WAIT_SECS");
	uint64_t timeout = CI_TIMEOUT_S, min_wait;

	if (!flag_number(invocation, "timeout", &timeout, err))
		return EXIT_USAGE;
	if (wait_text == NULL || !span_to_u64(span_of(wait_text), &min_wait))
		min_wait = CI_MIN_WAIT_S;

	struct runner_options options = {
		.mode = mode,
		.selection = *selection,
		.ci_timeout_s = as_seconds(timeout),
		.ci_min_wait_s = as_seconds(min_wait),
	};
	int status = runner_run(project, &options, err);

	return mode == MODE_DETACHED && err->code == EWOULDBLOCK ? DETACH_LOCKED
	                                                         : status;
}

static int
detach(const struct project *project, const struct selection *selection,
       struct error *err)
{
	struct detached runner;

	if (!detach_runner(project, selection, &runner, err))
		return EXIT_FAILURE;
	printf("atlas runner %s (pid %d) · attach: " PROGRAM
	       " dev · stop: " PROGRAM " down\n",
	       runner.started ? "started" : "already running", (int)runner.pid);
	return EXIT_SUCCESS;
}

/* A service may be called "attach" too. */
static bool
asks_to_attach(const struct project *project, const struct selection *selection)
{
	if (selection->services.count != 1 ||
	    strcmp(selection->services.items[0], "attach") != 0)
		return false;

	auto_error struct error err = {0};
	auto_config struct config *config = config_load(project, &err);

	return config == NULL || config_service(config, "attach") == NULL;
}

static int
open_dashboard(const struct project *project, const struct selection *selection,
               struct error *err)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		error_set(
			err,
			"the dashboard needs a terminal; use '" PROGRAM
			" dev --detach' to run in the background, or '" PROGRAM
			" dev --headless'");
		return EXIT_USAGE;
	}

	auto_free char *path = libexec_path("atlas-dashboard", err);
	auto_free char *self = realpath("/proc/self/exe", NULL);
	struct detached runner;

	if (path == NULL || (!asks_to_attach(project, selection) &&
	                     !detach_runner(project, selection, &runner, err)))
		return EXIT_FAILURE;
	execl(path, "atlas-dashboard", "--dir", project->root, "--atlas", self,
	      (char *)NULL);
	error_sys(err, "cannot run %s", path);
	return EXIT_FAILURE;
}

static int
run(const struct invocation *invocation, struct error *err)
{
	auto_project struct project *project = flag_project(invocation, err);
	auto_free const char **profiles = NULL;
	size_t count = 0, next = 0;

	if (project == NULL)
		return EXIT_FAILURE;
	for (char *name; (name = flag_next(invocation, "profile", &next));)
		*array_push(profiles, count) = name;

	const struct selection selection = {
		.services = {(const char **)invocation->operands,
	                     invocation->operand_count},
		.profiles = {profiles, count},
		.no_deps = flag_given(invocation, "no-deps"),
	};

	if (flag_given(invocation, "status"))
		return dev_status_print(project);
	if (!flag_given(invocation, "runner"))
		allow_offer(project);
	if (flag_given(invocation, "detach"))
		return detach(project, &selection, err);
	if (flag_given(invocation, "ci"))
		return run_here(invocation, project, &selection, MODE_CI, err);
	if (flag_given(invocation, "headless"))
		return run_here(invocation, project, &selection, MODE_HEADLESS,
		                err);
	if (flag_given(invocation, "runner"))
		return run_here(invocation, project, &selection, MODE_DETACHED,
		                err);
	return open_dashboard(project, &selection, err);
}

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "detach", .letter = 'D', .help = "run in the background"},
	{.name = "headless", .help = "run here, printing the services' output"},
	{.name = "status", .help = "show what is running, and exit"},
	{.name = "ci", .help = "start, print a JSON verdict, and stop"},
	{.name = "timeout",
         .value = "SECONDS",
         .help = "how long --ci waits for the services (default: 60)"},
	{.name = "profile",
         .value = "NAME",
         .help = "run this profile's services; may be repeated"},
	{.name = "no-deps", .help = "leave out what the selection depends on"},
	{.name = "runner"},
	{0},
};

const struct command cmd_dev = {
	.name = "dev",
	.operands = "[attach | SERVICE...]",
	.max_operands = SIZE_MAX,
	.summary = "Run the project's services.\n"
		   "In a terminal, with no other option, this also opens the "
		   "dashboard.",
	.flags = flags,
	.run = run,
};
