/* atlas logs */
#include "atlas/config/config.h"
#include "atlas/reader/log_audit.h"
#include "log/query/log_set.h"
#include "atlas/tools/stack_tools.h"
#include "cli/commands.h"
#include "cli/log_lines.h"
#include "cli/print.h"

#define DEFAULT_LINES 100
#define FOLLOW_LINES 20

static bool
read_lines(const struct invocation *invocation, json_t *args, struct error *err)
{
	const char *lines = flag_value(invocation, "lines");
	bool follows = flag_given(invocation, "follow");
	bool all = lines != NULL ? strcmp(lines, "all") == 0
	                         : flag_given(invocation, "since");

	json_object_set_new(args, "lines",
	                    json_integer(all       ? LOCAL_PLENTY
	                                 : follows ? FOLLOW_LINES
	                                           : DEFAULT_LINES));
	return all || local_number(invocation, "lines", LOCAL_PLENTY, args,
	                           "lines", err);
}

/* Of the tools, only atlas_logs_follow takes these with the other filters. */
static bool
is_search(const struct invocation *invocation)
{
	return flag_given(invocation, "grep") ||
	       flag_given(invocation, "previous");
}

static bool
read_arguments(const struct invocation *invocation, json_t *args,
               struct error *err)
{
	const char *service =
		invocation->operand_count > 0 ? invocation->operands[0] : NULL;
	enum level level;

	if (log_audit_named(service) &&
	    (flag_given(invocation, "follow") ||
	     flag_given(invocation, "level") ||
	     flag_given(invocation, "since") || is_search(invocation)))
		return error_set(err, "the audit trail cannot be followed or "
		                      "filtered");
	json_object_set_new(args, "include_previous",
	                    json_boolean(flag_given(invocation, "previous")));
	return local_text(service, args, "service", err) &&
	       local_text(flag_value(invocation, "level"), args, "level",
	                  err) &&
	       local_text(flag_value(invocation, "grep"), args, "query", err) &&
	       local_number(invocation, "since", LOCAL_SINCE_MAX, args,
	                    "since_minutes", err) &&
	       read_lines(invocation, args, err) &&
	       log_set_level(&(struct call){.args = args}, &level, err);
}

static bool
is_configured(const struct project *project, const char *service)
{
	auto_error struct error unusable = {0};
	auto_config struct config *config = config_load(project, 0, &unusable);

	return config != NULL && config_service(config, service) != NULL;
}

/*
 * A service that has not yet been started has no log, but will have one. The
 * cursor for that is taken first, so that no line can be missed.
 */
static bool
begin_following(struct call *call, json_t *args, enum log_format format,
                struct error *err)
{
	const char *service = json_get_string(args, "service");
	bool expected =
		service != NULL && is_configured(call->project, service);
	json_auto_t *earlier = json_object();

	if (expected && !log_lines_from_now(call, earlier, err))
		return false;
	if (log_lines_follow(call, args, format, err) != FOLLOWED_ERROR)
		return true;
	if (!expected || err->code != ENOENT)
		return false;
	error_clear(err);
	return json_object_update(args, earlier) == 0;
}

/* Ends only with an error, or by a signal. */
static void
follow(struct call *call, json_t *args, enum log_format format,
       struct error *err)
{
	if (!begin_following(call, args, format, err))
		return;
	json_object_del(args, "since_minutes");
	json_object_set_new(args, "timeout_s", json_integer(STACK_WAIT_MAX_S));
	while (log_lines_follow(call, args, format, err) != FOLLOWED_ERROR)
		continue;
}

static bool
search(struct call *call, json_t *args, enum log_format format,
       struct error *err)
{
	enum followed got = log_lines_follow(call, args, format, err);

	if (got == FOLLOWED_NOTHING)
		print_aside("(no matches)");
	return got != FOLLOWED_ERROR;
}

static bool
tail(struct call *call, json_t *args, enum log_format format, struct error *err)
{
	auto_buf struct buf reply = {0};

	if (!local_call(call, "atlas_logs", args, &reply, err))
		return false;
	log_lines_print(buf_span(&reply), format);
	return true;
}

static int
run(const struct invocation *invocation, struct error *err)
{
	enum log_format format =
		flag_given(invocation, "json") ? LOG_JSON : LOG_TAGGED;
	json_auto_t *args = json_object();
	struct call call = {0};

	if (!read_arguments(invocation, args, err))
		return EXIT_USAGE;
	if (!local_begin(&call, invocation, err))
		return EXIT_FAILURE;
	if (flag_given(invocation, "follow"))
		follow(&call, args, format, err);
	else if ((is_search(invocation) ? search : tail)(&call, args, format,
	                                                 err))
		return EXIT_SUCCESS;
	return EXIT_FAILURE;
}

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "follow", .letter = 'f', .help = "go on printing new lines"},
	{.name = "lines",
         .letter = 'n',
         .value = "N|all",
         .help = "how many (default: 100, or 20 with --follow)"},
	{.name = "level",
         .letter = 'l',
         .value = "error|warn",
         .help = "only that level and above, with stack traces"},
	{.name = "grep",
         .letter = 'g',
         .value = "QUERY",
         .help = "only lines with this text or /regex/, in any case"},
	{.name = "previous",
         .letter = 'p',
         .help = "also the lines of each log's previous run"},
	FLAG_SINCE,
	{.name = "json", .help = "print an object a line"},
	FLAG_NO_MASK,
	{0},
};

const struct command cmd_logs = {
	.name = "logs",
	.operands = "[SERVICE]",
	.max_operands = 1,
	.summary =
		"Print the last lines of the logs, merged by time.\n"
		"SERVICE may also be action:LABEL, or audit for who did what.",
	.flags = flags,
	.run = run,
};
