/* atlas start, atlas stop and atlas restart */
#include "cli/cmd_start_stop.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/wait_result.h"
#include "atlas/status/status.h"
#include "atlas/status/summary.h"
#include "atlas/tools/stack_tools.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/reader_call.h"

#include <inttypes.h>

#define TIMEOUT_MAX_S (24 * 60 * 60)

struct steering {
	struct call call; /* first, for show_progress() */
	const char *verb;
	const char *service; /* that is being waited for */
	int64_t since_ms;    /* on clock_wall_ms() */
	int64_t timeout_s;
};

static void
show_progress(struct call *call, const char *message)
{
	const struct steering *steering = (struct steering *)call;
	auto_error struct error err = {0};
	json_auto_t *status = status_load(call->project, &err);
	const json_t *row = json_object_get(json_object_get(status, "services"),
	                                    steering->service);
	auto_buf struct buf note = {0}, text = {0};

	summary_duration((clock_wall_ms() - steering->since_ms) / 1000, &text);
	buf_printf(&text, "  %s", message);
	summary_fact(row, FACT_NOTE, 0, &note);
	buf_puts(&text, note.len > 0 ? ": " : "");
	reply_text(call, buf_span(&note), &text);
	print_progress(buf_span(&text));
}

bool
steer_await_stop(struct call *call, const char *service, int64_t timeout_s,
                 struct error *err)
{
	struct wait wait = wait_begin(call, CHANGE_STATUS, timeout_s);
	auto_free char *message = xasprintf("%s=stopping", service);

	do {
		json_auto_t *status = verdict_status(call, err);
		const json_t *row = json_object_get(
			json_object_get(status, "services"), service);

		if (status == NULL)
			return false;
		if (summary_tone(row) == TONE_IDLE &&
		    !json_get_bool(row, "stopping"))
			return true;
	} while (wait_next(&wait, message));
	return error_of_kind(err, ERROR_TIMED_OUT,
	                     "timed out waiting for '%s' to stop", service);
}

static bool
await_ready(struct steering *steering, const json_t *accepted,
            int64_t timeout_s, struct error *err)
{
	auto_buf struct buf text = {0}, reply = {0};

	json_write(&text, accepted, JSON_COMPACT | JSON_ENCODE_ANY);

	auto_free char *tool = xasprintf("atlas_%s_service", steering->verb);
	json_auto_t *args = json_pack(
		"{s:s, s:I, s:s, s:I}", "tool", tool, "since",
		(json_int_t)(steering->since_ms / 1000), "accepted",
		buf_string(&text), "timeout_s", (json_int_t)timeout_s);
	return local_call(&steering->call, CALL_OUTCOME, args, &reply, err);
}

static bool
await(struct steering *steering, const json_t *accepted, struct error *err)
{
	bool stops = strcmp(steering->verb, "stop") == 0;
	int64_t left_s = steering->timeout_s -
	                 (clock_wall_ms() - steering->since_ms) / 1000;

	steering->service = json_get_string(accepted, "service");
	left_s = left_s > 0 ? left_s : 0;

	bool ok = stops ? steer_await_stop(&steering->call, steering->service,
	                                   left_s, err)
	                : await_ready(steering, accepted, left_s, err);
	print_progress(SPAN(""));
	if (!ok)
		return false;
	print_text(INK_PLAIN, "%s ", steering->service);
	print_text(INK_GOOD, "%s", stops ? "stopped" : "ready");
	print_text(INK_PLAIN, " after %.1fs\n",
	           (double)(clock_wall_ms() - steering->since_ms) / 1000);
	return true;
}

/* Appends the runner's acceptance. */
static bool
request(const struct steering *steering, const char *service, json_t *accepted,
        struct error *err)
{
	auto_free char *cmd = xasprintf("%s_service", steering->verb);
	json_auto_t *args = json_object();
	json_auto_t *data =
		local_text(service, args, "service", err)
			? local_request(&steering->call, cmd, args, err)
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
	json_auto_t *options = json_object(), *accepted = json_array();
	json_t *one;
	size_t index;

	if (!local_number(invocation, "timeout", TIMEOUT_MAX_S, options,
	                  "timeout_s", err))
		return EXIT_USAGE;

	struct steering steering = {
		.call.progress = show_progress,
		.verb = invocation->command->name,
		.since_ms = clock_wall_ms(),
		.timeout_s =
			json_get_int(options, "timeout_s", STACK_WAIT_READY_S)};
	if (!local_begin(&steering.call, invocation, err))
		return EXIT_FAILURE;
	for (size_t i = 0; i < invocation->operand_count; i++) {
		if (!request(&steering, invocation->operands[i], accepted, err))
			return exit_status_of(err);
		if (!waits)
			print_text(INK_PLAIN, "%s: %s requested\n",
			           invocation->operands[i], steering.verb);
	}
	json_array_foreach(waits ? accepted : NULL, index, one)
		if (!await(&steering, one, err))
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

#define STEERING_COMMAND(name_, summary_)                                     \
	{                                                                     \
		.name = (name_), .operands = "SERVICE...", .min_operands = 1, \
		.max_operands = SIZE_MAX, .summary = (summary_),              \
		.flags = flags, .run = run                                    \
	}

const struct command cmd_start =
	STEERING_COMMAND("start", "Start services that are not running.");
const struct command cmd_stop = STEERING_COMMAND(
	"stop", "Stop services, until they are started again.");
const struct command cmd_restart =
	STEERING_COMMAND("restart", "Stop services and start them again.");
