/* atlas start, atlas stop and atlas restart */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/wait_result.h"
#include "atlas/status/summary.h"
#include "atlas/tools/stack_tools.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/reader_call.h"

#include <inttypes.h>

#define TIMEOUT_MAX_S (24 * 60 * 60)

struct service_command {
	struct call call; /* first, for show_progress() */
	const char *verb;
	const char *service; /* that is being waited for */
	int64_t since_ms;    /* on clock_wall_ms() */
	int64_t timeout_s;
};

static void
show_progress(struct call *call, const char *message)
{
	const struct service_command *command = (struct service_command *)call;
	auto_error struct error err = {0};
	auto_status struct stack_status status = {0};
	const struct service_status *row =
		status_load(call->project, &status, &err)
			? status_service(&status, command->service, &err)
			: NULL;
	auto_buf struct buf note = {0}, text = {0};

	summary_duration((clock_wall_ms() - command->since_ms) / 1000, &text);
	buf_printf(&text, "  %s", message);
	if (row != NULL)
		summary_cell(row, COLUMN_NOTE, 0, &note);
	buf_puts(&text, note.len > 0 ? ": " : "");
	reply_text(call, buf_span(&note), &text);
	print_progress(buf_span(&text));
}

static bool
await_outcome(struct service_command *command, const json_t *accepted,
              struct error *err)
{
	bool stops = strcmp(command->verb, "stop") == 0;
	int64_t left_s = command->timeout_s -
	                 (clock_wall_ms() - command->since_ms) / 1000;

	command->service = json_get_string(accepted, "service");

	struct wait wait = wait_begin(&command->call, CHANGE_STATUS,
	                              left_s > 0 ? left_s : 0);
	auto_buf struct buf unshown = {0};
	bool ok = stops ? wait_for_stop(&wait, command->service, err)
	                : wait_for_service(
				  &wait, command->service,
				  strcmp(command->verb, "restart") == 0,
				  command->since_ms / 1000, &unshown, err);

	print_progress(SPAN(""));
	if (!ok)
		return false;
	print_text(INK_PLAIN, "%s ", command->service);
	print_text(INK_GOOD, "%s", stops ? "stopped" : "ready");
	print_text(INK_PLAIN, " after %.1fs\n",
	           (double)(clock_wall_ms() - command->since_ms) / 1000);
	return true;
}

/* Appends the runner's acceptance. */
static bool
request(const struct service_command *command, const char *service,
        json_t *accepted, struct error *err)
{
	auto_free char *cmd = xasprintf("%s_service", command->verb);
	json_auto_t *args = json_object();
	json_auto_t *data =
		cli_text_arg(service, args, "service", err)
			? cli_call_runner(&command->call, cmd, args, err)
			: NULL;

	if (data == NULL)
		return false;
	if (json_get_string(data, "service") == NULL)
		return error_set(err, "atlas dev sent an invalid reply");
	json_array_append(accepted, data);
	return true;
}

static int
run(const struct invocation *invocation, struct error *err)
{
	bool waits = flag_given(invocation, "wait") ||
	             flag_given(invocation, "timeout");
	uint64_t timeout_s = STACK_WAIT_READY_S;
	json_auto_t *accepted = json_array();
	json_t *one;
	size_t index;

	if (!cli_bounded_number(invocation, "timeout", TIMEOUT_MAX_S,
	                        &timeout_s, err))
		return EXIT_USAGE;

	struct service_command command = {.call.progress = show_progress,
	                                  .verb = invocation->command->name,
	                                  .since_ms = clock_wall_ms(),
	                                  .timeout_s = (int64_t)timeout_s};
	if (!cli_call_begin(&command.call, invocation, err))
		return EXIT_FAILURE;
	for (size_t i = 0; i < invocation->operand_count; i++) {
		if (!request(&command, invocation->operands[i], accepted, err))
			return exit_status_of(err);
		if (!waits)
			print_text(INK_PLAIN, "%s: %s requested\n",
			           invocation->operands[i], command.verb);
	}
	json_array_foreach(waits ? accepted : NULL, index, one)
		if (!await_outcome(&command, one, err))
			return exit_status_of(err);
	return EXIT_SUCCESS;
}

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "wait", .letter = 'w', .help = "return only with the outcome"},
	{.name = "timeout",
         .value = "SECONDS",
         .help = "wait, for this long at most (default: 60)"},
	FLAG_NO_MASK,
	{0},
};

#define SERVICE_COMMAND(name_, summary_)                                      \
	{                                                                     \
		.name = (name_), .operands = "SERVICE...", .min_operands = 1, \
		.max_operands = SIZE_MAX, .summary = (summary_),              \
		.flags = flags, .run = run                                    \
	}

const struct command cmd_start =
	SERVICE_COMMAND("start", "Start services that are not running.");
const struct command cmd_stop =
	SERVICE_COMMAND("stop", "Stop services, until they are started again.");
const struct command cmd_restart =
	SERVICE_COMMAND("restart", "Stop services and start them again.");
