#include "atlas/setup/registration.h"
#include "atlas/base/alloc.h"
#include "atlas/base/rawjson.h"
#include "atlas/config/config.h"
#include "atlas/project/names.h"
#include "setup/setup_program.h"

#include <fcntl.h>

void
registration_free(struct registration *registration)
{
	free(steal(&registration->detail));
	free(steal(&registration->fix));
}

/* Keeps the finding that says most. Takes over detail. */
static void
conclude(struct registration *registration, enum registration_state state,
         char *detail, const char *fix)
{
	if (state <= registration->state) {
		free(detail);
		return;
	}
	registration_free(registration);
	registration->state = state;
	registration->detail = detail;
	registration->fix = fix != NULL ? xstrdup(fix) : NULL;
}

static char *
fix_command(const struct client *client, bool in_project)
{
	const char *scope = in_project ? " --scope project" : " --scope user";

	return xasprintf(PROGRAM " setup %s%s --apply", client->name,
	                 in_project == client->prefers_project ? "" : scope);
}

static void
examine_presence(struct registration *r, const struct client *client,
                 bool in_project)
{
	auto_free char *path = client_file(client, NULL);
	auto_free char *fix =
		fix_command(client, in_project && client->prefers_project);

	if (program_exists(client->program) || access(path, F_OK) == 0)
		conclude(r, REGISTRATION_ABSENT, xstrdup("not registered"),
		         fix);
}

static void
examine_scope(struct registration *r, const struct client *client,
              const struct project *project)
{
	auto_free char *path = client_file(client, project);
	auto_error struct error err = {0};
	auto_plan struct plan plan = {0};
	bool planned = client_plan(client, &plan, path, &err);
	auto_free char *fix = fix_command(client, project != NULL);

	/* One with --read-only or --dir is the user's choice. */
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
		         xasprintf("%s does not start this atlas", path), fix);
	else if (plan.found == FOUND_CURRENT && plan.count > 0)
		conclude(r, REGISTRATION_BROKEN,
		         xasprintf("still to %s",
		                   buf_string(&plan.changes[0].shown)),
		         fix);
	else if (plan.found == FOUND_CURRENT)
		conclude(r, REGISTRATION_OK,
		         xasprintf("registered in %s", path), NULL);
}

/* By default, "claude mcp add" files an entry under the project's path. */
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

struct registration
registration_of(const struct client *client, const struct project *project)
{
	struct registration r = {.detail = xstrdup("not installed")};
	bool in_project = project != NULL && client->project_file != NULL &&
	                  config_exists(project);

	examine_presence(&r, client, in_project);
	examine_scope(&r, client, NULL);
	if (in_project)
		examine_scope(&r, client, project);
	if (in_project && client->format == &format_claude)
		examine_claude_local(&r, client, project);
	return r;
}
