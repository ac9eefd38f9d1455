#include "cli/complete.h"
#include "atlas/base/alloc.h"
#include "atlas/config/config.h"
#include "atlas/tools/stack_tools.h"
#include "cli/print.h"
#include "cli/reader_call.h"

#include <ctype.h>
#include <stdio.h>

static void
offer_from_reader(const struct project *project, bool logs)
{
	json_auto_t *args = json_pack("{s:s, s:b}", "prefix", "", "logs", logs);
	auto_error struct error err = {0};
	auto_buf struct buf names = {0};

	cli_call_reader(&(struct call){.project = project}, CALL_COMPLETE, args,
	                &names, &err);
	for (struct span rest = buf_span(&names), name;
	     span_split(&rest, '\n', &name);)
		print_text(INK_PLAIN, "%.*s\n", SPAN_ARGS(name));
}

static void
offer_services(const struct project *project)
{
	offer_from_reader(project, false);
}

static void
offer_logs(const struct project *project)
{
	offer_from_reader(project, true);
}

static void
offer_actions(const struct project *project)
{
	auto_error struct error err = {0};
	auto_config struct config *config = config_load(project, &err);

	for (size_t i = 0; config != NULL && i < config->action_count; i++)
		print_text(INK_PLAIN, "%s\n", config->actions[i].label);
}

static void
offer_profiles(const struct project *project)
{
	auto_error struct error err = {0};
	auto_config struct config *config = config_load(project, &err);

	for (size_t i = 0; config != NULL && i < config->profile_count; i++)
		print_text(INK_PLAIN, "%s\n", config->profiles[i].name);
}

/* What an upper-case word in a usage line stands for. The first match wins. */
static const struct placeholder {
	const char *name;
	const char *of; /* only for this command or flag */
	void (*offer)(const struct project *project);
	const char *words; /* or these, a line each */
} placeholders[] = {
	{.name = "SERVICE", .of = "logs", .offer = offer_logs},
	{.name = "SERVICE", .of = "errors", .offer = offer_logs},
	{.name = "SERVICE", .of = "history", .offer = offer_logs},
	{.name = "SERVICE", .offer = offer_services},
	{.name = "ACTION", .offer = offer_actions},
	{.name = "NAME", .of = "profile", .offer = offer_profiles},
	{.name = "SCOPE", .words = "user\nproject"},
};

/* What the words before the last have said. */
struct typed {
	const struct command *command;
	const struct flag *wants_value;
	const char *dir;
	size_t operands;
	bool flags_ended; /* by "--" */
};

/* An error would land in the middle of the user's command line. */
static void
offer_names(const struct typed *typed, const struct placeholder *row)
{
	const char *dir = typed->dir, *home = getenv("HOME");
	auto_free char *expanded =
		dir != NULL && home != NULL && span_starts(span_of(dir), "~/")
			? xasprintf("%s%s", home, dir + 1)
			: NULL;
	auto_error struct error err = {0};
	auto_project struct project *project =
		project_find(expanded != NULL ? expanded : dir, &err);

	if (project != NULL)
		row->offer(project);
}

static void
offer_placeholder(const struct typed *typed, const char *of, struct span name)
{
	for (size_t i = 0; i < ARRAY_LEN(placeholders); i++) {
		const struct placeholder *row = &placeholders[i];

		if (!span_is(name, row->name) ||
		    (row->of != NULL && strcmp(row->of, of) != 0))
			continue;
		if (row->offer != NULL)
			offer_names(typed, row);
		else
			puts(row->words);
		return;
	}
}

/* usage is such as "[attach | SERVICE...]"; lower-case words are literal. */
static void
offer_usage(const struct typed *typed, const char *of, const char *usage,
            bool literals)
{
	static const char punctuation[] = " []|.,";

	for (usage += strspn(usage, punctuation); *usage != '\0';) {
		struct span word = {usage, strcspn(usage, punctuation)};

		if (!islower((unsigned char)*usage))
			offer_placeholder(typed, of, word);
		else if (literals)
			printf("%.*s\n", SPAN_ARGS(word));
		usage = span_end(word) + strspn(span_end(word), punctuation);
	}
}

static void
offer_value(const struct typed *typed, const struct flag *flag)
{
	if (strcmp(flag->value, "DIR") == 0) {
		puts("directories");
	} else if (strcmp(flag->value, "FILE") == 0) {
		puts("files");
	} else {
		puts("words");
		offer_usage(typed, flag->name, flag->value, true);
	}
}

static void
offer_flags(const struct flag *flag)
{
	for (; flag != NULL && flag->name != NULL; flag++)
		if (flag->help != NULL)
			printf("--%s\t%s\n", flag->name, flag->help);
	puts("--help\tshow this help");
}

/* The flag in word that takes a value. *value is set if word holds that too. */
static const struct flag *
valued_flag(const struct command *command, const char *word, const char **value)
{
	bool is_long = word[1] == '-';

	for (const char *at = word + 1; *at != '\0'; at++) {
		struct span name = {at + 1, strcspn(at + 1, "=")};

		for (const struct flag *flag = command->flags;
		     flag != NULL && flag->name != NULL; flag++) {
			const char *end = is_long ? span_end(name) : at + 1;

			if (flag->value == NULL ||
			    (is_long ? !span_is(name, flag->name)
			             : flag->letter != *at))
				continue;
			*value = *end != '\0' ? end + is_long : NULL;
			return flag;
		}
		if (is_long)
			break;
	}
	return NULL;
}

static void
read_word(struct typed *typed, const char *word)
{
	const struct flag *flag = typed->wants_value;
	const char *value = word;

	if (flag == NULL && (typed->flags_ended || word[0] != '-'))
		typed->operands++;
	else if (flag == NULL && strcmp(word, "--") == 0)
		typed->flags_ended = true;
	else if (flag == NULL)
		flag = valued_flag(typed->command, word, &value);
	typed->wants_value = value == NULL ? flag : NULL;
	if (flag != NULL && strcmp(flag->name, "dir") == 0)
		typed->dir = value;
}

static void
complete_command(const struct command *command, char **words)
{
	struct typed typed = {.command = command};
	const char *value = NULL;

	while (words[1] != NULL)
		read_word(&typed, *words++);

	const struct flag *flag = typed.wants_value;
	bool dashed = !typed.flags_ended && words[0][0] == '-';
	if (flag == NULL && dashed && strchr(words[0], '=') != NULL)
		flag = valued_flag(command, words[0], &value);
	if (flag != NULL) {
		offer_value(&typed, flag);
		return;
	}
	puts("words");
	if (dashed)
		offer_flags(command->flags);
	else if (typed.operands < command->max_operands)
		offer_usage(&typed, command->name, command->operands,
		            typed.operands == 0);
}

static void
offer_commands(const struct command *const *commands, size_t count)
{
	puts("words");
	for (size_t i = 0; i < count; i++)
		printf("%s\t%.*s\n", commands[i]->name,
		       (int)strcspn(commands[i]->summary, "\n"),
		       commands[i]->summary);
}

int
complete(const struct command *const *commands, size_t count, char **words)
{
	if (words[0] == NULL)
		return EXIT_USAGE;
	if (words[1] == NULL && words[0][0] == '-')
		puts("words\n--help\tlist the commands\n"
		     "--version\tshow the version");
	else if (words[1] == NULL ||
	         (strcmp(words[0], "help") == 0 && words[2] == NULL))
		offer_commands(commands, count);
	else
		for (size_t i = 0; i < count; i++)
			if (strcmp(words[0], commands[i]->name) == 0)
				complete_command(commands[i], words + 1);
	return EXIT_SUCCESS;
}
