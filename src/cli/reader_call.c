#include "cli/reader_call.h"
#include "atlas/base/alloc.h"
#include "atlas/project/wire.h"
#include "atlas/reader/reader.h"
#include "atlas/reader/reply.h"
#include "atlas/tools/tool.h"

#include <inttypes.h>

bool
local_begin(struct call *call, const struct invocation *invocation,
            struct error *err)
{
	static const struct project *volatile kept;

	call->project = kept = flag_project(invocation, err);
	call->unmasked = flag_given(invocation, "no-mask");
	return kept != NULL;
}

bool
local_number(const struct invocation *invocation, const char *flag,
             uint64_t max, json_t *args, const char *key, struct error *err)
{
	uint64_t value;

	if (!flag_given(invocation, flag))
		return true;
	if (!flag_number(invocation, flag, &value, err))
		return false;
	if (value > max)
		return error_set(err, "--%s takes at most %" PRIu64, flag, max);
	json_object_set_new(args, key, json_integer((json_int_t)value));
	return true;
}

bool
local_text(const char *text, json_t *args, const char *key, struct error *err)
{
	return text == NULL ||
	       json_object_set_new(args, key, json_string(text)) == 0 ||
	       error_set(err, "'%s' is not UTF-8", text);
}

/* What params_check() would clamp or drop stays as the person gave it. */
static json_t *
checked_args(const struct tool *tool, json_t *args, struct error *err)
{
	auto_buf struct buf raw = {0}, checked = {0};

	json_write(&raw, args, JSON_COMPACT);
	if (!params_check(tool->params, buf_span(&raw), &checked, err))
		return NULL;

	json_t *lifted = xcheck(json_pack("{s:i, s:b}", "max_bytes",
	                                  LOCAL_PLENTY, "whole_lines", true));
	json_object_update(lifted, args);
	return lifted;
}

bool
local_call(struct call *call, const char *name, json_t *args, struct buf *out,
           struct error *err)
{
	const struct tool *tool = toolset_find(&stack_toolset, name);
	json_auto_t *checked = tool != NULL ? checked_args(tool, args, err)
	                                    : json_incref(args);

	call->name = name;
	call->args = checked;

	bool ok = checked != NULL && reader_call(call, out, err);
	call->args = NULL;
	if (ok)
		error_clear(err);
	return ok;
}

json_t *
local_request(const struct call *call, const char *cmd, json_t *args,
              struct error *err)
{
	json_t *data = wire_call(call->project, cmd, args, NULL, err);

	if (data == NULL)
		reply_error(call, err);
	return data;
}
