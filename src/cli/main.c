#include "atlas/base/json.h"
#include "atlas/confine/confine.h"
#include "atlas/control/control.h"
#include "atlas/engine/engine.h"
#include "atlas/logger/logger.h"
#include "atlas/privsep/logger_protocol.h"
#include "atlas/runner/requester.h"
#include "cli/commands.h"
#include "cli/complete.h"

#include <fcntl.h>
#include <stdio.h>

static const struct command *const commands[] = {
	&cmd_mcp,     &cmd_dev,     &cmd_down,    &cmd_check,  &cmd_status,
	&cmd_logs,    &cmd_errors,  &cmd_history, &cmd_start,  &cmd_stop,
	&cmd_restart, &cmd_reload,  &cmd_run,     &cmd_attach, &cmd_init,
	&cmd_config,  &cmd_sandbox, &cmd_allow,   &cmd_setup,  &cmd_hook,
	&cmd_doctor,
};

/* The confined processes that run this same executable, by their argv[0]. */
static const struct {
	const char *name;
	void (*main)(void);
} programs[] = {
	{"atlas-control", control_main},
	{RESOLVER_NAME, resolver_main},
	{LOGGER_NAME, logger_main},
	{REQUESTER_NAME, requester_main},
};

static void
print_usage(FILE *to)
{
	fputs("usage: " PROGRAM " COMMAND [options]\n"
	      "\n"
	      "commands:\n",
	      to);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		fprintf(to, "  %-9s %.*s\n", commands[i]->name,
		        (int)strcspn(commands[i]->summary, "\n"),
		        commands[i]->summary);
	fputs("\n"
	      "See '" PROGRAM " COMMAND --help' and 'man atlas'.\n",
	      to);
}

/* A file opened later must not become a standard stream by accident. */
static void
fill_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			_exit(EXIT_FAILURE);
}

static int
dispatch(int argc, char **argv)
{
	struct span word = span_of(argv[0]);

	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (span_is(word, commands[i]->name))
			return command_run(commands[i], argc, argv);
	if (span_is(word, CONFINE_VERB))
		confine_main(argv + 1);
	if (span_is(word, "__complete"))
		return complete(commands, ARRAY_LEN(commands), argv + 1);
	if (span_is(word, "--version") || span_is(word, "-V")) {
		puts(PACKAGE_STRING);
		return EXIT_SUCCESS;
	}
	if (span_is(word, "help") && argc > 1 && strcmp(argv[1], "help") != 0)
		return dispatch(2, (char *[]){argv[1], "--help", NULL});
	if (span_is(word, "--help") || span_is(word, "-h") ||
	    span_is(word, "help")) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	fprintf(stderr,
	        "error: unknown command '%s'; see '" PROGRAM " --help'\n",
	        argv[0]);
	return EXIT_USAGE;
}

int
main(int argc, char **argv)
{
	fill_standard_streams();
	json_init();
	for (size_t i = 0; argc == 1 && i < ARRAY_LEN(programs); i++)
		if (strcmp(argv[0], programs[i].name) == 0)
			programs[i].main();
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}

	int status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) != 0 && status == EXIT_SUCCESS) {
		perror("error: cannot write the output");
		return EXIT_FAILURE;
	}
	return status;
}
