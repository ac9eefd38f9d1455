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
		.hooks_file = ".claude/settings.json",
		.hooks_format = &format_claude_hook,
	},
	{
		.name = "codex",
		.program = "codex",
		.format = &format_codex,
		.user_file = ".codex/config.toml",
		.variable = "CODEX_HOME",
		.project_file = ".codex/config.toml",
		.hooks_file = ".codex/hooks.json",
		.hooks_format = &format_codex_hook,
		.hooks_note = "Codex runs a new hook once you have trusted it, "
			      "under /hooks",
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
		.name = "gemini",
		.program = "gemini",
		.format = &format_cursor,
		.user_file = ".gemini/settings.json",
		.project_file = ".gemini/settings.json",
	},
	{
		.name = "omp",
		.program = "omp",
		.format = &format_omp,
		.user_file = ".atlas/omp-plugin/.mcp.json",
		.plan = plan_omp,
	},
	{
		.name = "opencode",
		.program = "opencode",
		.format = &format_opencode,
		.user_file = ".config/opencode/opencode.json",
		.variable = "XDG_CONFIG_HOME",
		.project_file = "opencode.json",
		.jsonc_too = true,
	},
	{
		.name = "vscode",
		.program = "code",
		.format = &format_vscode,
		.user_file = ".config/Code/User/mcp.json",
		.variable = "XDG_CONFIG_HOME",
		.project_file = ".vscode/mcp.json",
		.prefers_project = true,
	},
	{
		.name = "windsurf",
		.program = "windsurf",
		.format = &format_cursor,
		.user_file = ".codeium/windsurf/mcp_config.json",
	},
	{
		.name = "zed",
		.program = "zed",
		.format = &format_zed,
		.user_file = ".config/zed/settings.json",
		.variable = "XDG_CONFIG_HOME",
		.project_file = ".zed/settings.json",
	},
	{0},
};

const struct client *
client_named(const char *name)
{
	for (const struct client *row = clients; row->name != NULL; row++)
		if (strcmp(row->name, name) == 0)
			return row;
	return NULL;
}

static char *
locate(const struct client *client, const struct project *project,
       const char *name)
{
	const char *dir =
		client->variable != NULL ? getenv(client->variable) : NULL;
	const char *slash = strchr(name, '/');

	if (project != NULL)
		return xasprintf("%s/%s", project->root, name);
	if (dir != NULL && dir[0] != '\0')
		return xasprintf("%s/%s", dir,
		                 slash != NULL ? slash + 1 : name);
	return home_path(name);
}

char *
client_file(const struct client *client, const struct project *project)
{
	auto_free char *path = locate(client, project,
	                              project != NULL ? client->project_file
	                                              : client->user_file);
	auto_free char *jsonc = xasprintf("%sc", path);

	return client->jsonc_too && access(jsonc, F_OK) == 0 ? steal(&jsonc)
	                                                     : steal(&path);
}

bool
client_plan_hooks(const struct client *client, struct plan *plan,
                  const struct project *project, struct error *err)
{
	if (client->hooks_file == NULL)
		return true;

	auto_free char *path = locate(client, project, client->hooks_file);
	size_t before = plan->count;

	if (!plan_entry(plan, path, client->hooks_format, err))
		return false;
	if (plan->count > before && !plan->uninstall)
		plan->note = client->hooks_note;
	return true;
}

bool
client_plan(const struct client *client, struct plan *plan, const char *path,
            struct error *err)
{
	return client->plan != NULL
	               ? client->plan(plan, path, err)
	               : plan_entry(plan, path, client->format, err);
}
