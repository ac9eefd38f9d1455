/* atlas mcp. */
#include "atlas/cli/commands.h"
#include "atlas/control/control.h"
#include "atlas/front/stdio.h"
#include "atlas/reader/reader.h"

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "read-only", .help = "offer no tool that changes anything"},
	{.name = "confirm",
         .value = "agent|user",
         .help = "whose yes an action needs (default: agent)"},
	{.name = "no-mask", .help = "show secrets in replies"},
	{0},
};

static int
run(const struct invocation *invocation, struct error *err)
{
	const char *confirm = flag_value(invocation, "confirm");
	bool unmasked = flag_given(invocation, "no-mask");
	struct server server = {
		.toolset = &stack_toolset,
		.read_only = flag_given(invocation, "read-only"),
		.user_confirms =
			confirm != NULL && strcmp(confirm, "user") == 0,
	};

	if (confirm != NULL && !server.user_confirms &&
	    strcmp(confirm, "agent") != 0) {
		error_set(err, "--confirm takes agent or user");
		return EXIT_USAGE;
	}

	auto_project struct project *project = flag_project(invocation, err);
	if (project == NULL)
		return EXIT_FAILURE;

	const struct role roles[] = {reader_role(project, unmasked),
	                             control_role(project, unmasked)};
	server.roles = roles;
	server.role_count = server.read_only ? 1 : 2;
	stdio_serve(&server, project->root, err);
	return EXIT_FAILURE;
}

const struct command cmd_mcp = {
	.name = "mcp",
	.summary = "Serve the project's dev stack to an agent over MCP.",
	.flags = flags,
	.run = run,
};
