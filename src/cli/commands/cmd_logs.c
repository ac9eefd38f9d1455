/* atlas logs, and atlas attach */
#include "atlas/config/config.h"
#include "atlas/dashboard/attach.h"
#include "atlas/log/audit.h"
#include "atlas/privsep/role.h"
#include "atlas/reader/log_calls.h"
#include "atlas/tools/stack_tools.h"
#include "cli/commands.h"
#include "cli/log_lines.h"
#include "cli/print.h"

static bool
read_limit(const struct invocation *invocation, size_t *limit,
           struct error *err)
{
	const char *lines = flag_value(invocation, "lines");
	bool all = lines != NULL ? strcmp(lines, "all") == 0
	                         : flag_given(invocation, "since");

	*limit = all                                ? SIZE_MAX
	         : flag_given(invocation, "follow") ? LOGS_FOLLOW_LINES
	                                            : LOGS_DEFAULT_LINES;
	return all || log_lines_count(invocation, "lines", limit, err);
}

static bool
read_query(const struct invocation *invocation, struct log_query *query,
           struct error *err)
{
	json_auto_t *texts = json_object();

	query->terms.query = flag_value(invocation, "grep");
	if (!cli_text_arg(query->terms.query, texts, "grep", err) ||
	    !log_lines_narrow(invocation, query, err) ||
	    !read_limit(invocation, &query->limit, err) ||
	    !log_query_set_level(query, flag_value(invocation, "level"), err))
		return false;
	if (flag_given(invocation, "previous") && query->runs == 0)
		query->runs = 2;
	if (audit_is_named(query->service) &&
	    (flag_given(invocation, "follow") || query->since_us > 0 ||
	     query->terms.level != LEVEL_NONE || query->terms.query != NULL ||
	     query->terms.where != NULL || query->terms.exclude != NULL))
		return error_set(err, "the audit log cannot be followed or "
		                      "filtered");
	return true;
}

static bool
is_configured(const struct project *project, const char *service)
{
	auto_error struct error unusable = {0};
	auto_config struct config *config = config_load(project, &unusable);

	return config != NULL && service != NULL &&
	       config_service(config, service) != NULL;
}

/* Ends only with an error, or by a signal. */
static void
follow(struct call *call, struct log_query *query, enum log_format format,
       struct error *err)
{
	auto_log_follower struct log_follower follower = {0};

	/* A service that has not yet been started will have a log. */
	if (!log_lines_follow(call, query, &follower, 0, format, err) &&
	    (err->code != ENOENT ||
	     !is_configured(call->project, query->service)))
		return;
	error_clear(err);
	follower.placed = true;
	query->since_us = 0;
	while (log_lines_follow(call, query, &follower, STACK_WAIT_MAX_S,
	                        format, err))
		continue;
}

static bool
tail(const struct log_query *query, enum log_format format, struct error *err)
{
	auto_log_records struct log_records records = {0};

	if (!log_query_tail(query, &records, err))
		return false;
	if (records.count == 0)
		print_aside(query->terms.query != NULL || query->runs == 2
		                    ? "(no matches)"
		                    : "(no matching log lines)");
	return log_lines_print(&records, format, err);
}

static int
run(const struct invocation *invocation, struct error *err)
{
	enum log_format format =
		flag_given(invocation, "json") ? LOG_JSON : LOG_TAGGED;
	struct log_query query = {0};
	struct call call = {0};

	if (!read_query(invocation, &query, err))
		return EXIT_USAGE;
	if (!cli_call_begin(&call, invocation, err) ||
	    !viewer_confine(call.project, err))
		return EXIT_FAILURE;
	query.project = call.project;
	if (flag_given(invocation, "follow"))
		follow(&call, &query, format, err);
	else if (tail(&query, format, err))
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
	{.name = "where",
         .letter = 'w',
         .value = "CONDITIONS",
         .help = "only lines with such fields, as in 'status>=500'"},
	FLAG_EXCLUDE,
	{.name = "previous",
         .letter = 'p',
         .help = "also the lines of each log's previous run"},
	{.name = "runs",
         .letter = 'r',
         .value = "N|all",
         .help = "the lines of that many runs, from the latest back"},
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

static int
run_attach(const struct invocation *invocation, struct error *err)
{
	auto_project struct project *project = flag_project(invocation, err);

	return project != NULL && attach_run(project, invocation->operands[0],
	                                     err) != ATTACH_FAILED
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
	.run = run_attach,
};
