/* A command's descriptor drives its option parsing and its --help. */
#ifndef ATLAS_CLI_COMMAND_H
#define ATLAS_CLI_COMMAND_H

#include "atlas/base/error.h"
#include "atlas/project/project.h"

#include <stddef.h>
#include <stdint.h>

enum {
	EXIT_USAGE = 2,
	EXIT_NOT_RUNNING = 3,
	EXIT_TIMED_OUT = 4,
};

/* The exit status that goes with an error's kind. */
int exit_status_of(const struct error *err);

struct flag {
	const char *name; /* NULL ends a list */
	char letter;
	const char *value; /* its name in the help; NULL if it takes none */
	const char *help;  /* NULL hides it */
};

#define FLAG_DIR                                                          \
	{                                                                 \
		.name = "dir", .letter = 'd', .value = "DIR",             \
		.help = "the project (default: the nearest atlas.yaml's)" \
	}

struct invocation {
	const struct command *command;
	struct given_flag {
		const struct flag *flag;
		char *value; /* points into argv */
	} * given;
	size_t given_count;
	char **operands;
	size_t operand_count;
};

struct command {
	const char *name;
	const char *operands; /* as the usage line shows them */
	size_t min_operands;
	size_t max_operands;
	const char *summary;
	const struct flag *flags;
	bool single_dash; /* -name is --name too, as for a program in Go */
	/*
	 * Returns the exit status. If it sets err and returns other than 0,
	 * "error: TEXT" is printed.
	 */
	int (*run)(const struct invocation *invocation, struct error *err);
};

/* argv[0] is the command's name. Returns the exit status. */
int command_run(const struct command *command, int argc, char **argv);

bool flag_given(const struct invocation *invocation, const char *name);

/* The flag's last value, or NULL. */
char *flag_value(const struct invocation *invocation, const char *name);

/* The flag's values in turn, then NULL. *next starts at 0. */
char *flag_next(const struct invocation *invocation, const char *name,
                size_t *next);

/* Reads a whole number, leaving *value alone if the flag was not given. */
bool flag_number(const struct invocation *invocation, const char *name,
                 uint64_t *value, struct error *err);

/* The project that FLAG_DIR names, or the one found from here. */
struct project *flag_project(const struct invocation *invocation,
                             struct error *err);

#endif
