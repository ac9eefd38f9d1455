/* atlas start, atlas stop, atlas restart and atlas reload */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/privsep/role.h"
#include "atlas/project/names.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/wait.h"
#include "atlas/status/changes.h"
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
	bool waits;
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

static void
report_kill(const struct service_command *command)
{
	auto_error struct error err = {0};
	auto_status struct stack_status status = {0};
	auto_buf struct buf text = {0};

	status_read(command->call.project, &status, &err);
	wait_add_kill(status_find(&status, STATUS_OF_SERVICE, command->service),
	              &text);
	if (text.len > 0)
		print_aside("%s", buf_string(&text) + 1);
}

static bool
await_outcome(struct service_command *command, const char *name,
              struct error *err)
{
	bool stops = strcmp(command->verb, "stop") == 0;
	int64_t left_s = command->timeout_s -
	                 (clock_wall_ms() - command->since_ms) / 1000;

	command->service = name;
	if (!viewer_confine(command->call.project, err))
		return false;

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
	report_kill(command);
	print_text(INK_PLAIN, "%s ", command->service);
	print_text(INK_GOOD, "%s", stops ? "stopped" : "ready");
	print_text(INK_PLAIN, " after %.1fs\n",
	           (double)(clock_wall_ms() - command->since_ms) / 1000);
	return true;
}

static bool
take_acceptance(const struct service_command *command, json_t *data,
                json_t *accepted, struct error *err)
{
	const char *name = json_get_string(data, "service");
	const char *note = json_get_string(data, "note");
	const char *warning = json_get_string(data, "warning");

	if (name == NULL)
		return error_set(err, PROGRAM " dev sent an invalid reply");
	if (warning != NULL)
		print_aside("warning: %s", warning);
	if (!command->waits)
		print_text(INK_PLAIN, "%s: %s requested%s%s\n", name,
		           command->verb, note != NULL ? "; " : "",
		           note != NULL ? note : "");
	json_array_append(accepted, data);
	return true;
}

/*
 * Services go as one list, so that they stop and start in the order of their
 * dependencies. A runner that knows no lists takes only the first.
 */
static bool
request(const struct service_command *command, json_t *names, json_t *accepted,
        struct error *err)
{
	auto_free char *cmd = xasprintf("%s_service", command->verb);
	bool together = json_array_size(names) > 1;
	json_t *name, *result;
	size_t index, other;

	json_array_foreach(names, index, name)
		together &= !span_starts(span_of(json_string_value(name)),
		                         NAME_ACTION_PREFIX);
	json_array_foreach(names, index, name) {
		json_auto_t *args =
			json_pack("{s:O, s:O*}", "service", name, "services",
		                  together && index == 0 ? names : NULL);
		json_auto_t *data =
			cli_call_runner(&command->call, cmd, args, err);
		json_t *results = json_object_get(data, "results");

		json_array_foreach(results, other, result)
			if (!take_acceptance(command, result, accepted, err))
				return false;
		if (results != NULL)
			break;
		if (data == NULL ||
		    !take_acceptance(command, data, accepted, err))
			return false;
	}
	return true;
}

/* What a new run of the stack would start, and what has been started since. */
static bool
add_all(const struct project *project, json_t *names, struct error *err)
{
	auto_status struct stack_status status = {0};

	if (!status_require(project, &status, err))
		return false;
	for (size_t i = 0; i < status.service_count; i++) {
		const struct service_status *row = &status.rows[i];

		if (phase_is_active(row->phase) ||
		    phase_has_failed(row->phase) ||
		    (row->phase == PHASE_DONE && !row->lazy))
			json_array_append_new(names, json_from_text(row->name));
	}
	return json_array_size(names) > 0 ||
	       error_set(err, "no service is running");
}

/* Returns 0, or the exit status. */
static int
begin(struct service_command *command, const struct invocation *invocation,
      struct error *err)
{
	uint64_t timeout_s = STACK_WAIT_READY_S;

	if (!cli_bounded_number(invocation, "timeout", TIMEOUT_MAX_S,
	                        &timeout_s, err))
		return EXIT_USAGE;
	*command = (struct service_command){
		.call.progress = show_progress,
		.verb = invocation->command->name,
		.waits = flag_given(invocation, "wait") ||
	                 flag_given(invocation, "timeout"),
		.since_ms = clock_wall_ms(),
		.timeout_s = (int64_t)timeout_s};
	return cli_call_begin(&command->call, invocation, err) ? 0
	                                                       : EXIT_FAILURE;
}

static int
run(const struct invocation *invocation, struct error *err)
{
	json_auto_t *names = json_array(), *accepted = json_array();
	bool all = flag_given(invocation, "all");
	struct service_command command;
	json_t *one;
	size_t index;

	if (all == (invocation->operand_count > 0)) {
		error_set(err, all ? "--all takes no SERVICE"
		                   : "missing SERVICE, or --all");
		return EXIT_USAGE;
	}

	int status = begin(&command, invocation, err);

	if (status != 0)
		return status;
	if (!cli_text_list(invocation->operands, invocation->operand_count,
	                   names, err) ||
	    (all && !add_all(command.call.project, names, err)) ||
	    !request(&command, names, accepted, err))
		return exit_status_of(err);
	json_array_foreach(command.waits ? accepted : NULL, index, one)
		if (!await_outcome(&command, json_get_string(one, "service"),
		                   err))
			return exit_status_of(err);
	return EXIT_SUCCESS;
}

static int
run_reload(const struct invocation *invocation, struct error *err)
{
	bool dry_run = flag_given(invocation, "dry-run");
	json_auto_t *args =
		json_pack("{s:o*}", "dry_run", dry_run ? json_true() : NULL);
	auto_buf struct buf text = {0};
	struct service_command command;
	int status = begin(&command, invocation, err);
	json_auto_t *reply = status == 0 ? cli_call_runner(&command.call,
	                                                   "reload", args, err)
	                                 : NULL;
	json_t *row;
	size_t index;

	if (reply == NULL)
		return status != 0 ? status : exit_status_of(err);
	config_changes_write(reply, dry_run, &text);
	print_text(INK_PLAIN, "%s\n", buf_string(&text));
	json_array_foreach(command.waits && !dry_run
	                           ? json_object_get(reply, "changes")
	                           : NULL,
	                   index, row) {
		struct config_change change = config_change_decode(row);

		if (config_change_starts(change) &&
		    !await_outcome(&command, change.name, err))
			return exit_status_of(err);
	}
	return EXIT_SUCCESS;
}

#define COMMON_FLAGS                                                   \
	FLAG_DIR,                                                      \
		{.name = "wait",                                       \
	         .letter = 'w',                                        \
	         .help = "return only with the outcome"},              \
		{.name = "timeout",                                    \
	         .value = "SECONDS",                                   \
	         .help = "wait, for this long at most (default: 60)"}, \
		FLAG_NO_MASK

static const struct flag flags[] = {COMMON_FLAGS, {0}};

const struct command cmd_start = {
	.name = "start",
	.operands = "SERVICE...",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.summary = "Start services that are not running.",
	.flags = flags,
	.run = run,
};

const struct command cmd_stop = {
	.name = "stop",
	.operands = "SERVICE...",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.summary = "Stop services, until they are started again.\n"
		   "action:LABEL stops an action.",
	.flags = flags,
	.run = run,
};

static const struct flag restart_flags[] = {
	COMMON_FLAGS,
	{.name = "all", .letter = 'a', .help = "all that are meant to run"},
	{0},
};

const struct command cmd_restart = {
	.name = "restart",
	.operands = "[SERVICE...]",
	.max_operands = SIZE_MAX,
	.summary = "Stop services and start them again.",
	.flags = restart_flags,
	.run = run,
};

static const struct flag reload_flags[] = {
	COMMON_FLAGS,
	{.name = "dry-run", .letter = 'n', .help = "only show the difference"},
	{0},
};

const struct command cmd_reload = {
	.name = "reload",
	.summary = "Apply what has changed in atlas.yaml and the env files.",
	.flags = reload_flags,
	.run = run_reload,
};
