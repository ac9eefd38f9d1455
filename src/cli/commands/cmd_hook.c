/* atlas hook. A client shows every failure of a hook, so this has none. */
#include "atlas/base/io.h"
#include "atlas/privsep/role.h"
#include "atlas/reader/stack_check.h"
#include "atlas/setup/hook.h"
#include "atlas/setup/setup_client.h"
#include "atlas/status/status.h"
#include "cli/commands.h"

static void
check_after(struct span event)
{
	auto_error struct error err = {0};
	auto_free char *dir = hook_edited_dir(event);
	auto_project struct project *project =
		dir == NULL || chdir(dir) == 0 ? project_find(NULL, &err)
					       : NULL;
	auto_status struct stack_status status = {0};
	auto_buf struct buf fine = {0}, answer = {0};
	struct call call = {.project = project};
	const struct check_request request = {.timeout_s = HOOK_WAIT_S,
	                                      .only_new = true};

	if (project == NULL || !status_require(project, &status, &err) ||
	    !viewer_confine(project, &err) ||
	    check_stack(&call, &request, &fine, &err) ||
	    err.kind != ERROR_UNWELL)
		return;
	hook_answer(span_of(err.text), &answer);
	io_write_all(STDOUT_FILENO, buf_span(&answer));
}

static int
run(const struct invocation *invocation, struct error *err)
{
	const struct client *client = client_named(invocation->operands[0]);
	auto_buf struct buf event = {0};

	if (client == NULL || client->hooks_file == NULL) {
		error_set(err, "expected %s", cmd_hook.operands);
		return EXIT_USAGE;
	}
	io_read_all(STDIN_FILENO, HOOK_EVENT_MAX_BYTES, &event);
	check_after(buf_span(&event));
	return EXIT_SUCCESS;
}

const struct command cmd_hook = {
	.name = "hook",
	.operands = "claude-code|codex",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Tell an agent of new errors after its edit.\n"
		   "A client runs this, once '" PROGRAM
		   " setup --hooks' has told it to.",
	.flags = (const struct flag[]){{0}},
	.run = run,
};
