/* atlas check */
#include "atlas/privsep/role.h"
#include "atlas/reader/stack_check.h"
#include "atlas/tools/stack_tools.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/reader_call.h"

static void
show_progress(struct call *call, const char *message)
{
	(void)call;
	print_progress(span_of(message));
}

static int
run(const struct invocation *invocation, struct error *err)
{
	struct call call = {.progress = show_progress};
	uint64_t timeout_s = STACK_WAIT_READY_S;
	auto_buf struct buf text = {0};

	if (!cli_bounded_number(invocation, "timeout", STACK_WAIT_MAX_S,
	                        &timeout_s, err))
		return EXIT_USAGE;
	if (!cli_call_begin(&call, invocation, err) ||
	    !viewer_confine(call.project, err))
		return EXIT_FAILURE;

	struct check_request request = {
		.service = invocation->operand_count > 0
	                           ? invocation->operands[0]
	                           : NULL,
		.timeout_s = timeout_s > 0 ? (int64_t)timeout_s : 1};
	bool ok = check_stack(&call, &request, &text, err);

	print_progress(SPAN(""));
	if (!ok && err->kind != ERROR_UNWELL && err->kind != ERROR_TIMED_OUT)
		return exit_status_of(err);

	/* A bad verdict is the command's result, and no failure of the command.
	 */
	struct span rest = ok ? buf_span(&text) : span_of(err->text), line;

	for (enum ink ink = ok ? INK_GOOD : INK_BAD;
	     span_split(&rest, '\n', &line); ink = INK_PLAIN)
		print_text(ink, "%.*s\n", SPAN_ARGS(line));
	error_clear(err);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "timeout",
         .value = "SECONDS",
         .help = "wait at most that long (default: 60)"},
	FLAG_NO_MASK,
	{0},
};

const struct command cmd_check = {
	.name = "check",
	.operands = "[SERVICE]",
	.max_operands = 1,
	.summary = "Tell whether the stack works after your last edit.\n"
		   "Waits for reloads and rebuilds; exits 1 with the causes if "
		   "it does not.",
	.flags = flags,
	.run = run,
};
