/* atlas run */
#include "atlas/base/alloc.h"
#include "atlas/config/config.h"
#include "atlas/dashboard/attach.h"
#include "atlas/privsep/role.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/wait.h"
#include "atlas/runner/foreground.h"
#include "atlas/status/status.h"
#include "atlas/status/summary.h"
#include "cli/commands.h"
#include "cli/log_lines.h"
#include "cli/print.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>

/* Between looks at a running action: short at first, for one that is quick. */
#define JOIN_AGAIN_MS 200
#define PAUSE_MAX_MS 50
#define SESSION_POLL_MS 20

static bool
confirm(const struct invocation *invocation, const struct call *call,
        const struct action_config *action, const json_t *words,
        struct error *err)
{
	auto_buf struct buf raw = {0}, question = {0};

	if (flag_given(invocation, "yes"))
		return true;
	wire_add_question(&raw, action->confirm, words);
	reply_text(call, buf_span(&raw), &question);
	if (!print_can_ask())
		return error_set(err,
		                 "action '%s' requires confirmation: \""
		                 "%s\". To agree, add --yes.",
		                 action->label, buf_string(&question));
	print_aside("%s", buf_string(&question));
	return print_ask("Run it?") ||
	       error_set(err, "action '%s' was not run", action->label);
}

/*
 * Has the runner pause the action's services, and waits until they are gone.
 * They resume when the connection closes, so also if this process is killed.
 */
static bool
open_session(int runner, const struct action_config *action, struct error *err)
{
	json_auto_t *args = json_pack("{s:s}", "action", action->key);

	for (;; poll(NULL, 0, SESSION_POLL_MS)) {
		json_auto_t *reply =
			wire_exchange(runner, "open_session", args, NULL, err);

		if (reply == NULL)
			return error_reword(err,
			                    "cannot prepare action '%s': %s",
			                    action->label, err->text);
		if (json_get_bool(reply, "ready"))
			return true;
	}
}

static void
ignore_signal(int number)
{
	(void)number;
}

/* A handler, unlike SIG_IGN, is not handed down to the action. */
static void
outlive_signals(void)
{
	static const int numbers[] = {SIGHUP, SIGTERM};

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		if (signal(numbers[i], ignore_signal) == SIG_IGN)
			signal(numbers[i], SIG_IGN);
}

/* On this terminal, with or without a runner. */
static int
run_session(struct call *call, const struct config *config,
            const struct action_config *action, const json_t *words,
            struct error *err)
{
	auto_error struct error absent = {0};
	auto_status struct stack_status status = {0};

	status_load(call->project, &status, &absent);

	/* Only our own runner opens the tunnel for a session. */
	bool opens_tunnel = action->open_tunnel && status.prompt;
	auto_close int runner = action->pause_services.count > 0 || opens_tunnel
	                                ? wire_connect(call->project, &absent)
	                                : -1;
	const struct service_status *tunnel =
		status_find(&status, STATUS_OF_TUNNEL, STEM_TUNNEL);

	if (action->open_tunnel && !opens_tunnel &&
	    (tunnel == NULL || tunnel->phase != PHASE_UP)) {
		error_set(err, "action '%s' needs the tunnel, which is not up",
		          action->label);
		return EXIT_FAILURE;
	}
	if (runner >= 0 && !open_session(runner, action, err))
		return EXIT_FAILURE;
	/* The pause is to last as long as the command does. */
	if (runner >= 0)
		outlive_signals();

	int code = foreground_run_action(call->project, config, action, words,
	                                 err);

	return code >= 0 ? code : EXIT_FAILURE;
}

static void
on_interrupt(int number)
{
	static const char text[] =
		"\n"
		"the action goes on in " PROGRAM " dev; " PROGRAM
		" stop action:LABEL ends it\n";
	ssize_t ignored = write(STDERR_FILENO, text, sizeof(text) - 1);

	(void)ignored;
	/* A confined process can send no signal, not even to itself. */
	_exit(128 + number);
}

static int
conclude(const struct call *call, const char *label,
         const struct service_status *outcome, struct error *err)
{
	auto_buf struct buf why = {0};

	if (outcome == NULL)
		print_aside("this runner does not say when an action ends; see "
		            "'" PROGRAM " logs -f'");
	if (outcome == NULL || outcome->phase != PHASE_FAILED)
		return EXIT_SUCCESS;
	summary_cell(outcome, COLUMN_NOTE, 0, &why);
	error_set(err, "action '%s' failed%s%s", label, why.len > 0 ? ": " : "",
	          buf_string(&why));
	reply_error(call, err);
	return outcome->exit_code > 0 && outcome->exit_code <= UINT8_MAX
	               ? (int)outcome->exit_code
	               : EXIT_FAILURE;
}

/* Prints the action's output after the follower, until it has ended. */
static int
attend(struct call *call, const char *label, struct log_follower *follower,
       struct error *err)
{
	auto_free char *log = xasprintf(NAME_ACTION_PREFIX "%s", label);
	struct log_query query = {.project = call->project,
	                          .service = log,
	                          .terms.unmasked = call->unmasked};

	signal(SIGINT, on_interrupt);
	for (int pause_ms = 1;; pause_ms += pause_ms < PAUSE_MAX_MS) {
		auto_status struct stack_status status = {0};

		if (!status_require(call->project, &status, err))
			return exit_status_of(err);
		if (follower != NULL &&
		    !log_lines_follow(call, &query, follower, 0, LOG_BARE, err))
			return EXIT_FAILURE;
		if (follower != NULL && follower->more)
			continue;

		const struct service_status *outcome =
			status_find(&status, STATUS_OF_ACTION, label);
		if (outcome == NULL || outcome->phase != PHASE_UP)
			return conclude(call, label, outcome, err);
		poll(NULL, 0, pause_ms);
	}
}

/* The action may be queued at first, and may end before it can be joined. */
static enum attach_end
join(const struct project *project, const char *label)
{
	auto_free char *name = xasprintf(NAME_ACTION_PREFIX "%s", label);

	for (;; poll(NULL, 0, JOIN_AGAIN_MS)) {
		auto_error struct error ignored = {0};
		auto_status struct stack_status status = {0};
		enum attach_end end = attach_run(project, name, &ignored);

		if (end != ATTACH_FAILED ||
		    !status_require(project, &status, &ignored))
			return end;

		const struct service_status *row =
			status_find(&status, STATUS_OF_ACTION, label);
		if (row == NULL || row->phase != PHASE_UP || !status.prompt)
			return end;
	}
}

static int
run_in_runner(const struct invocation *invocation, struct call *call,
              bool confirmed, bool joins, json_t *words, struct error *err)
{
	bool detach = flag_given(invocation, "detach");
	json_auto_t *args =
		json_pack("{s:b, s:O*}", "confirmed", confirmed, "args",
	                  json_array_size(words) > 0 ? words : NULL);
	auto_log_follower struct log_follower follower = {0};
	auto_log_records struct log_records none = {0};

	/* The cursor is taken first, so that no line can be missed. */
	if (!cli_text_arg(invocation->operands[0], args, "action", err) ||
	    (!detach &&
	     !log_follow_read(&(struct log_query){.project = call->project},
	                      &follower, &none, err)))
		return EXIT_FAILURE;

	json_auto_t *accepted = cli_call_runner(call, "run_action", args, err);
	const char *label = json_get_string(accepted, "action");
	if (accepted == NULL)
		return exit_status_of(err);

	enum attach_end end = joins && !detach && label != NULL
	                              ? join(call->project, label)
	                              : ATTACH_FAILED;
	if (end == ATTACH_DETACHED)
		return EXIT_SUCCESS;
	if (!detach && label != NULL)
		return viewer_confine(call->project, err)
		               ? attend(call, label,
		                        end == ATTACH_ENDED ? NULL : &follower,
		                        err)
		               : EXIT_FAILURE;
	print_text(INK_PLAIN, "%s: started\n",
	           label != NULL ? label : invocation->operands[0]);
	return EXIT_SUCCESS;
}

static int
run(const struct invocation *invocation, struct error *err)
{
	struct call call = {0};
	json_auto_t *words = json_array();

	if (!cli_call_begin(&call, invocation, err) ||
	    !cli_text_list(invocation->operands + 1,
	                   invocation->operand_count - 1, words, err))
		return EXIT_FAILURE;

	/* The runner may know an action that a half-edited file does not. */
	auto_error struct error unusable = {0};
	auto_config struct config *config =
		config_load(call.project, &unusable);
	const struct action_config *action =
		config != NULL ? config_action(config, invocation->operands[0])
			       : NULL;
	bool session = action != NULL && action->session;
	bool asks = action != NULL && action->confirm != NULL;
	auto_status struct stack_status status = {0};
	bool no_runner =
		!session && !status_require(call.project, &status, err);

	if (no_runner && config == NULL) {
		error_set(err, "%s", unusable.text);
		return EXIT_FAILURE;
	}
	if (no_runner)
		return EXIT_NOT_RUNNING;
	if (config == NULL)
		print_aside("warning: %s", unusable.text);
	if (session && flag_given(invocation, "detach")) {
		error_set(err,
		          "action '%s' is a session, and cannot be detached",
		          action->label);
		return EXIT_USAGE;
	}
	if (action != NULL && !action->args && json_array_size(words) > 0) {
		error_set(err, WIRE_NO_ARGS, action->label);
		return EXIT_USAGE;
	}
	if (asks && !confirm(invocation, &call, action, words, err))
		return EXIT_FAILURE;
	if (session)
		return run_session(&call, config, action, words, err);
	return run_in_runner(invocation, &call,
	                     asks || flag_given(invocation, "yes"),
	                     action != NULL && action->tty == CHOICE_TRUE &&
	                             isatty(STDIN_FILENO),
	                     words, err);
}

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "yes", .letter = 'y', .help = "agree to its confirm text"},
	{.name = "detach", .letter = 'D', .help = "return once it has started"},
	FLAG_NO_MASK,
	{0},
};

const struct command cmd_run = {
	.name = "run",
	.operands = "ACTION [ARGUMENT...]",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.summary = "Run an action, by its key or label.\n"
		   "Prints its output, and exits with its status.",
	.flags = flags,
	.run = run,
};
