#include "atlas/base/utf8.h"
#include "atlas/config/config.h"
#include "atlas/config/variables.h"
#include "atlas/project/names.h"
#include "cli/commands.h"

#include <stdio.h>

static int
check(const struct invocation *invocation, struct error *err)
{
	auto_project struct project *project = flag_project(invocation, err);
	auto_config struct config *config =
		project != NULL ? config_load_afresh(project, NULL, err) : NULL;
	auto_dotenv struct dotenv env = {0};
	auto_buf struct buf root = {0};
	json_auto_t *warnings = json_object();
	const char *warning;
	json_t *unused;

	if (config == NULL)
		return EXIT_FAILURE;
	for (size_t i = 0; i < config->warnings.count; i++)
		fprintf(stderr, "warning: %s\n", config->warnings.items[i]);
	if (!dotenv_load(&env, project, config->env_files, err) ||
	    !variables_check(project, config, &env, warnings, err))
		return EXIT_FAILURE;
	json_object_foreach(warnings, warning, unused)
		fprintf(stderr, "warning: %s\n", warning);
	utf8_printable(&root, span_of(project->root));
	if (config->inferred != NULL)
		printf("OK: %s needs no " NAME_CONFIG "; see: " PROGRAM
		       " init --print\n",
		       buf_string(&root));
	else
		printf("OK: %s/" NAME_CONFIG " is valid\n", buf_string(&root));
	return EXIT_SUCCESS;
}

static int
print_schema(void)
{
	json_auto_t *schema = config_schema();
	auto_buf struct buf text = {0};

	json_write(&text, schema, JSON_INDENT(2));
	puts(buf_string(&text));
	return EXIT_SUCCESS;
}

static int
run(const struct invocation *invocation, struct error *err)
{
	const char *verb = invocation->operands[0];

	if (strcmp(verb, "check") == 0)
		return check(invocation, err);
	if (strcmp(verb, "schema") == 0)
		return print_schema();
	error_set(err, "expected check or schema, not '%s'", verb);
	return EXIT_USAGE;
}

const struct command cmd_config = {
	.name = "config",
	.operands = "check|schema",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Check atlas.yaml, or print its JSON Schema.",
	.flags = (const struct flag[]){FLAG_DIR, {0}},
	.run = run,
};
