#include "cli/command.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"

#include <getopt.h>
#include <stdio.h>

/* getopt_long() returns this plus the index of a long flag. */
#define FIRST_LONG 256

static const struct flag help_flag = {
	.name = "help", .letter = 'h', .help = "show this help"};

/* The command's flags, then --help, then NULL. */
static const struct flag *
flag_at(const struct command *command, size_t index)
{
	size_t count = 0;

	while (command->flags != NULL && command->flags[count].name != NULL)
		count++;
	if (index > count)
		return NULL;
	return index < count ? &command->flags[index] : &help_flag;
}

static void
print_help(const struct command *command)
{
	const struct flag *flag;

	printf("usage: " PROGRAM " %s [options]%s%s\n"
	       "\n"
	       "%s\n"
	       "\n"
	       "options:\n",
	       command->name, command->operands != NULL ? " " : "",
	       command->operands != NULL ? command->operands : "",
	       command->summary);
	for (size_t i = 0; (flag = flag_at(command, i)) != NULL; i++) {
		auto_free char *usage =
			xasprintf("--%s %s", flag->name,
		                  flag->value != NULL ? flag->value : "");

		if (flag->help == NULL)
			continue;
		if (flag->letter != '\0')
			printf("  -%c, %-20s %s\n", flag->letter, usage,
			       flag->help);
		else
			printf("      %-20s %s\n", usage, flag->help);
	}
}

static struct option *
getopt_tables(const struct command *command, struct buf *letters)
{
	struct option *options = NULL;
	const struct flag *flag;
	size_t count = 0;

	buf_putc(letters, ':');
	while ((flag = flag_at(command, count)) != NULL) {
		struct option option = {.name = flag->name,
		                        .has_arg = flag->value != NULL,
		                        .val = FIRST_LONG + (int)count};

		*array_push(options, count) = option;
		if (flag->letter != '\0')
			buf_printf(letters, "%c%s", flag->letter,
			           flag->value != NULL ? ":" : "");
	}
	array_push(options, count);
	return options;
}

static const struct flag *
flag_for(const struct command *command, int code)
{
	const struct flag *flag;

	for (size_t i = 0; (flag = flag_at(command, i)) != NULL; i++)
		if (code == flag->letter || code == FIRST_LONG + (int)i)
			break;
	return flag;
}

static bool
refuse_flag(int code, const char *word, struct error *err)
{
	/* What follows "=" may be a token. */
	int len = (int)strcspn(word, "=");

	if (code == ':')
		return error_set(err, "option %s needs a value", word);
	if (optopt >= FIRST_LONG)
		return error_set(err, "option %.*s takes no value", len, word);
	if (optopt != 0)
		return error_set(err, "unknown option -%c", optopt);
	return error_set(err, "unknown option %.*s", len, word);
}

static bool
parse(struct invocation *invocation, int argc, char **argv, struct error *err)
{
	const struct command *command = invocation->command;
	auto_buf struct buf letters = {0};
	auto_free struct option *options = getopt_tables(command, &letters);
	int code;

	while ((code = (command->single_dash ? getopt_long_only : getopt_long)(
			argc, argv, buf_string(&letters), options, NULL)) !=
	       -1) {
		struct given_flag given = {flag_for(command, code), optarg};

		if (given.flag == NULL)
			return refuse_flag(code, argv[optind - 1], err);
		*array_push(invocation->given, invocation->given_count) = given;
	}
	invocation->operands = argv + optind;
	invocation->operand_count = (size_t)(argc - optind);
	if (flag_given(invocation, "help"))
		return true;
	if (invocation->operand_count < command->min_operands)
		return error_set(err, "missing %s", command->operands);
	if (invocation->operand_count > command->max_operands)
		return error_set(err, "unexpected argument '%s'",
		                 invocation->operands[command->max_operands]);
	return true;
}

int
command_run(const struct command *command, int argc, char **argv)
{
	struct invocation invocation = {.command = command};
	auto_error struct error err = {0};
	int status = EXIT_SUCCESS;

	if (!parse(&invocation, argc, argv, &err))
		status = EXIT_USAGE;
	else if (flag_given(&invocation, "help"))
		print_help(command);
	else
		status = command->run(&invocation, &err);
	free(invocation.given);

	if (status == EXIT_SUCCESS || err.text == NULL)
		return status;
	fflush(stdout);
	if (status == EXIT_USAGE)
		utf8_print(stderr, "error: %s; see '" PROGRAM " %s --help'\n",
		           err.text, command->name);
	else
		utf8_print(stderr, "error: %s\n", err.text);
	return status;
}

int
exit_status_of(const struct error *err)
{
	return err->kind == ERROR_NOT_RUNNING ? EXIT_NOT_RUNNING
	       : err->kind == ERROR_TIMED_OUT ? EXIT_TIMED_OUT
	       : err->kind == ERROR_USAGE     ? EXIT_USAGE
	                                      : EXIT_FAILURE;
}

bool
flag_given(const struct invocation *invocation, const char *name)
{
	for (size_t i = 0; i < invocation->given_count; i++)
		if (strcmp(invocation->given[i].flag->name, name) == 0)
			return true;
	return false;
}

char *
flag_next(const struct invocation *invocation, const char *name, size_t *next)
{
	while (*next < invocation->given_count) {
		const struct given_flag *given = &invocation->given[(*next)++];

		if (strcmp(given->flag->name, name) == 0)
			return given->value;
	}
	return NULL;
}

char *
flag_value(const struct invocation *invocation, const char *name)
{
	char *last = NULL, *value;
	size_t next = 0;

	while ((value = flag_next(invocation, name, &next)) != NULL)
		last = value;
	return last;
}

bool
flag_number(const struct invocation *invocation, const char *name,
            uint64_t *value, struct error *err)
{
	const char *text = flag_value(invocation, name);

	if (text == NULL || span_to_u64(span_of(text), value))
		return true;
	return error_set(err, "--%s takes a whole number, not '%s'", name,
	                 text);
}

struct project *
flag_project(const struct invocation *invocation, struct error *err)
{
	return project_find(flag_value(invocation, "dir"), err);
}
