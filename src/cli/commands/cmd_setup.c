#include "atlas/base/utf8.h"
#include "atlas/config/config.h"
#include "atlas/project/names.h"
#include "atlas/setup/setup_client.h"
#include "cli/commands.h"

#include <fcntl.h>
#include <stdio.h>

static void
say(const char *prefix, const char *text)
{
	utf8_print(stdout, "%s%s\n", prefix, text);
	fflush(stdout);
}

static bool
carry_out(struct plan *plan, const char *path, bool apply, struct error *err)
{
	for (size_t i = 0; i < plan->count; i++) {
		if (apply && !change_apply(plan, &plan->changes[i], err))
			return false;
		say(apply ? "done: " : "would ",
		    buf_string(&plan->changes[i].shown));
	}
	if (plan->count == 0)
		say(plan->uninstall ? "nothing to do: atlas is not in "
		                    : "nothing to do: atlas is already in ",
		    path);
	else if (!apply)
		say("", "nothing was changed; add --apply to do it");
	if (plan->note != NULL)
		say("note: ", plan->note);
	return true;
}

static bool
choose_scope(const struct client *client, const char *scope, bool *in_project,
             struct error *err)
{
	*in_project = scope != NULL ? strcmp(scope, "project") == 0
	                            : client->prefers_project;
	if (scope != NULL && !*in_project && strcmp(scope, "user") != 0)
		return error_set(err, "--scope is user or project, not '%s'",
		                 scope);
	return !*in_project || client->project_file != NULL ||
	       error_set(err, "%s has no project scope", client->name);
}

static struct project *
choose_project(const struct invocation *invocation, const struct plan *plan,
               struct error *err)
{
	auto_project struct project *project =
		plan->trusted != NULL ? project_find(plan->trusted, err)
				      : flag_project(invocation, err);

	if (project == NULL || config_exists(project))
		return steal(&project);
	error_set(err,
	          "no " NAME_CONFIG " in %s; run this in a project, or with "
	          "--scope user",
	          project->root);
	return NULL;
}

static int
run(const struct invocation *invocation, struct error *err)
{
	const struct client *client = client_named(invocation->operands[0]);
	auto_project struct project *project = NULL;
	auto_plan struct plan plan = {
		.uninstall = flag_given(invocation, "uninstall"),
		.force = flag_given(invocation, "force"),
	};

	bool hooks = flag_given(invocation, "hooks");

	if (client == NULL)
		error_set(err, "expected %s, not '%s'", cmd_setup.operands,
		          invocation->operands[0]);
	else if (hooks && client->hooks_file == NULL)
		error_set(err, "--hooks is for %s", cmd_hook.operands);
	if (err->text != NULL || client == NULL ||
	    !choose_scope(client, flag_value(invocation, "scope"), &plan.shared,
	                  err))
		return EXIT_USAGE;
	if ((!flag_given(invocation, "dir") && !plan_trust(&plan, err)) ||
	    (plan.shared &&
	     (project = choose_project(invocation, &plan, err)) == NULL))
		return EXIT_FAILURE;

	auto_free char *path = client_file(client, project);
	return ((hooks && plan.uninstall) ||
	        client_plan(client, &plan, path, err)) &&
	                       (!(hooks || plan.uninstall) ||
	                        client_plan_hooks(client, &plan, project,
	                                          err)) &&
	                       carry_out(&plan, path,
	                                 flag_given(invocation, "apply"), err)
	               ? EXIT_SUCCESS
	               : EXIT_FAILURE;
}

const struct command cmd_setup = {
	.name = "setup",
	.operands = "claude-code|codex|cursor|gemini|omp|opencode|vscode|"
		    "windsurf|zed",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Register atlas with a coding agent.",
	.flags =
		(const struct flag[]){
			{.name = "apply",
                         .help = "make the change, rather than show it"},
			{.name = "scope",
                         .value = "SCOPE",
                         .help = "user or project (default: user; project for "
                                 "cursor and vscode)"},
			{.name = "hooks",
                         .help = "also check the stack after each edit "
                                 "(claude-code, codex)"},
			{.name = "uninstall", .help = "remove the entry"},
			{.name = "force",
                         .help = "even if " PROGRAM
                                 " setup did not write the entry"},
			FLAG_DIR,
			{0},
		},
	.run = run,
};
