/* atlas attach */
#include "atlas/dashboard/attach.h"
#include "cli/commands.h"

static int
run(const struct invocation *invocation, struct error *err)
{
	auto_project struct project *project = flag_project(invocation, err);

	return project != NULL &&
	                       attach_run(project, invocation->operands[0], err)
	               ? EXIT_SUCCESS
	               : exit_status_of(err);
}

const struct command cmd_attach = {
	.name = "attach",
	.operands = "SERVICE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Type at a running service, as at a debugger or a prompt.\n"
		   "SERVICE may also be action:LABEL. Ctrl-] detaches.",
	.flags = (const struct flag[]){FLAG_DIR, {0}},
	.run = run,
};
