#include "atlas/setup/setup_client.h"
#include "atlas/base/alloc.h"
#include "atlas/base/path.h"
#include "setup/setup_program.h"

const struct client clients[] = {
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
	{0},
};

char *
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

bool
client_plan(const struct client *client, struct plan *plan, const char *path,
            struct error *err)
{
	return client->plan != NULL
	               ? client->plan(plan, path, err)
	               : plan_entry(plan, path, client->format, err);
}
