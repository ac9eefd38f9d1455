#include "cli/reader_call.h"
#include "atlas/project/wire.h"
#include "atlas/reader/reader.h"
#include "atlas/reader/reply.h"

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
local_bounded(const struct invocation *invocation, const char *flag,
              uint64_t max, uint64_t *value, struct error *err)
{
	return flag_number(invocation, flag, value, err) &&
	       (*value <= max ||
	        error_set(err, "--%s takes at most %" PRIu64, flag, max));
}

bool
local_number(const struct invocation *invocation, const char *flag,
             uint64_t max, json_t *args, const char *key, struct error *err)
{
	uint64_t value = 0;

	if (!flag_given(invocation, flag))
		return true;
	if (!local_bounded(invocation, flag, max, &value, err))
		return false;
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

bool
local_call(struct call *call, const char *name, json_t *args, struct buf *out,
           struct error *err)
{
	call->name = name;
	call->args = args;

	bool ok = reader_call(call, out, err);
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
