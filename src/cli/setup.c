#include "atlas/cli/setup.h"
#include "atlas/base/alloc.h"
#include "atlas/base/rawjson.h"
#include "atlas/base/utf8.h"
#include "atlas/cli/commands.h"
#include "atlas/cli/setup_plan.h"
#include "atlas/cli/setup_program.h"
#include "atlas/project/names.h"

#include <fcntl.h>
#include <stdio.h>

static const struct client {
	const char *name;
	const char *program;
	const struct entry_format *format;
	const char *user_file;    /* under the home directory */
	const char *variable;     /* names another directory for that file */
	const char *project_file; /* NULL if it has no such scope */
	bool prefers_project;
	bool (*plan)(struct plan *plan, const char *path, struct error *err);
} clients[] = {
	{
		.name = "claude-code",
		.program = "claude",
		.format = &format_claude,
		.user_file = ".claude.json",
		.variable = "CLAUDE_CONFIG_DIR",
		.project_file = ".mcp.json",
	},
	{
		.name = "codex",
		.program = "codex",
		.format = &format_codex,
		.user_file = ".codex/config.toml",
		.variable = "CODEX_HOME",
		.project_file = ".codex/config.toml",
	},
	{
		.name = "cursor",
		.program = "cursor",
		.format = &format_cursor,
		.user_file = ".cursor/mcp.json",
		.project_file = ".cursor/mcp.json",
		.prefers_project = true,
	},
	{
		.name = "omp",
		.program = "omp",
		.format = &format_omp,
		.user_file = ".atlas/omp-plugin/.mcp.json",
		.plan = plan_omp,
	},
};

/* In the project if there is one, else the user's own. */
static char *
client_file(const struct client *client, const struct project *project)
{
	const char *dir =
		client->variable != NULL ? getenv(client->variable) : NULL;

	if (project != NULL)
		return xasprintf("%s/%s", project->root, client->project_file);
	if (dir != NULL && dir[0] != '\0')
		return xasprintf("%s/%s", dir, basename(client->user_file));
	return home_path(client->user_file);
}

static bool
make_plan(struct plan *plan, const struct client *client, const char *path,
          struct error *err)
{
	return client->plan != NULL
	               ? client->plan(plan, path, err)
	               : plan_entry(plan, path, client->format, err);
}

static void
say(const char *prefix, const char *text)
{
	auto_buf struct buf shown = {0};

	utf8_printable(&shown, span_of(text));
	printf("%s%s\n", prefix, buf_string(&shown));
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

static const struct client *
choose_client(const char *name, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(clients); i++)
		if (strcmp(clients[i].name, name) == 0)
			return &clients[i];
	error_set(err, "expected %s, not '%s'", cmd_setup.operands, name);
	return NULL;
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
choose_project(const struct invocation *invocation, struct error *err)
{
	auto_project struct project *project = flag_project(invocation, err);

	if (project == NULL ||
	    faccessat(project->fd, NAME_CONFIG, F_OK, 0) == 0)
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
	const struct client *client =
		choose_client(invocation->operands[0], err);
	auto_project struct project *project = NULL;
	auto_plan struct plan plan = {
		.uninstall = flag_given(invocation, "uninstall"),
		.force = flag_given(invocation, "force"),
	};

	if (client == NULL ||
	    !choose_scope(client, flag_value(invocation, "scope"), &plan.shared,
	                  err))
		return EXIT_USAGE;
	if (plan.shared && (project = choose_project(invocation, err)) == NULL)
		return EXIT_FAILURE;

	auto_free char *path = client_file(client, project);
	return make_plan(&plan, client, path, err) &&
	                       carry_out(&plan, path,
	                                 flag_given(invocation, "apply"), err)
	               ? EXIT_SUCCESS
	               : EXIT_FAILURE;
}

const struct command cmd_setup = {
	.name = "setup",
	.operands = "claude-code|codex|cursor|omp",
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
                                 "cursor)"},
			{.name = "uninstall", .help = "remove the entry"},
			{.name = "force",
                         .help = "even if atlas setup did not write the entry"},
			FLAG_DIR,
			{0},
		},
	.run = run,
};

void
registration_free(struct registration *registration)
{
	free(steal(&registration->detail));
	free(steal(&registration->mend));
}

/* Keeps the finding that says most. Takes over detail. */
static void
conclude(struct registration *registration, enum registration_state state,
         char *detail, const char *mend)
{
	if (state <= registration->state) {
		free(detail);
		return;
	}
	registration_free(registration);
	registration->state = state;
	registration->detail = detail;
	registration->mend = mend != NULL ? xstrdup(mend) : NULL;
}

static char *
mend_command(const struct client *client, bool in_project)
{
	const char *scope = in_project ? " --scope project" : " --scope user";

	return xasprintf("atlas setup %s%s --apply", client->name,
	                 in_project == client->prefers_project ? "" : scope);
}

static void
examine_presence(struct registration *r, const struct client *client,
                 bool in_project)
{
	auto_free char *path = client_file(client, NULL);
	auto_free char *mend =
		mend_command(client, in_project && client->prefers_project);

	if (program_exists(client->program) || access(path, F_OK) == 0)
		conclude(r, REGISTRATION_ABSENT, xstrdup("not registered"),
		         mend);
}

static void
examine_scope(struct registration *r, const struct client *client,
              const struct project *project)
{
	auto_free char *path = client_file(client, project);
	auto_error struct error err = {0};
	auto_plan struct plan plan = {0};
	bool planned = make_plan(&plan, client, path, &err);
	auto_free char *mend = mend_command(client, project != NULL);

	/* One with --read-only or --dir is a choice, and none of our business.
	 */
	if (plan.found == FOUND_FOREIGN)
		conclude(r, REGISTRATION_OK,
		         xasprintf("%s has an entry written by hand, which was "
		                   "not checked",
		                   path),
		         NULL);
	else if (!planned)
		conclude(r, REGISTRATION_BROKEN, steal(&err.text), NULL);
	else if (plan.found == FOUND_STALE)
		conclude(r, REGISTRATION_BROKEN,
		         xasprintf("%s does not start this atlas", path), mend);
	else if (plan.found == FOUND_CURRENT && plan.count > 0)
		conclude(r, REGISTRATION_BROKEN,
		         xasprintf("still to %s",
		                   buf_string(&plan.changes[0].shown)),
		         mend);
	else if (plan.found == FOUND_CURRENT)
		conclude(r, REGISTRATION_OK,
		         xasprintf("registered in %s", path), NULL);
}

/* "claude mcp add" files an entry under the project's path unless told not to.
 */
static void
examine_claude_local(struct registration *r, const struct client *client,
                     const struct project *project)
{
	auto_free char *path = client_file(client, NULL);
	auto_settings struct settings file = {0};
	auto_entry struct server_entry entry = {0};
	auto_error struct error err = {0};

	if (!settings_read(&file, path, &err))
		return;

	struct span local =
		rawjson_member(rawjson_member(buf_span(&file.text), "projects"),
	                       project->root);
	if (client->format->find(client->format, local, &entry, &err) &&
	    entry.present)
		conclude(r, REGISTRATION_OK,
		         xasprintf("registered for this project in %s", path),
		         NULL);
}

bool
setup_registration(size_t index, const struct project *project,
                   struct registration *registration)
{
	if (index >= ARRAY_LEN(clients))
		return false;

	const struct client *client = &clients[index];
	bool in_project = project != NULL && client->project_file != NULL &&
	                  faccessat(project->fd, NAME_CONFIG, F_OK, 0) == 0;

	*registration = (struct registration){
		.client = client->name, .detail = xstrdup("not installed")};
	examine_presence(registration, client, in_project);
	examine_scope(registration, client, NULL);
	if (in_project)
		examine_scope(registration, client, project);
	if (in_project && client->format == &format_claude)
		examine_claude_local(registration, client, project);
	return true;
}
