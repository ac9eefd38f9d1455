/* atlas_logs */
#include "atlas/project/names.h"
#include "atlas/reader/log_audit.h"
#include "log/query/log_set.h"
#include "atlas/reader/log_tools.h"

#define DEFAULT_LINES 100

static bool
add_audit(struct log_reply *reply, struct call *call, size_t lines,
          struct error *err)
{
	auto_log_set struct log_set set = {0};

	if (!log_set_open(&set, call->project, STEM_AUDIT, false, err))
		return false;
	log_audit_tail(reply, set.ranges[0].log, lines);
	return log_set_check(&set, err);
}

static bool
add_logs(struct log_reply *reply, struct call *call, const char *service,
         size_t lines, struct error *err)
{
	auto_log_set struct log_set set = {0};
	enum level level;

	if (!log_set_level(call, &level, err) ||
	    !log_set_open(&set, call->project, service, false, err))
		return false;

	auto_scan struct scan *scan =
		log_set_scan(&set, call, level, NULL, err);
	return scan != NULL &&
	       log_reply_prepend_scan(reply, scan, lines, err) &&
	       log_set_check(&set, err);
}

static bool
tail(struct call *call, struct buf *out, struct error *err)
{
	const char *service = json_get_string(call->args, "service");
	size_t lines = (size_t)json_get_int(call->args, "lines", DEFAULT_LINES);
	auto_log_reply struct log_reply reply = {
		.call = call, .max_bytes = log_reply_max_bytes(call, "lines")};

	if (log_audit_named(service)
	            ? !add_audit(&reply, call, lines, err)
	            : !add_logs(&reply, call, service, lines, err))
		return false;
	log_reply_finish(&reply, "(no matching log lines)", out);
	return true;
}

bool
tool_logs(struct call *call, struct buf *out, struct error *err)
{
	return log_set_retry_tool(tail, call, out, err);
}
