#include "cli/reader_call.h"
#include "atlas/project/wire.h"
#include "atlas/reader/reader.h"
#include "atlas/reader/reply.h"

#include <inttypes.h>

bool
cli_call_begin(struct call *call, const struct invocation *invocation,
               struct error *err)
{
	static const struct project *volatile kept;

	call->project = kept = flag_project(invocation, err);
	call->unmasked = flag_given(invocation, "no-mask");
	return kept != NULL;
}

bool
cli_bounded_number(const struct invocation *invocation, const char *flag,
                   uint64_t max, uint64_t *value, struct error *err)
{
	return flag_number(invocation, flag, value, err) &&
	       (*value <= max ||
	        error_set(err, "--%s takes at most %" PRIu64, flag, max));
}

bool
cli_text_arg(const char *text, json_t *args, const char *key, struct error *err)
{
	return text == NULL ||
	       json_object_set_new(args, key, json_string(text)) == 0 ||
	       error_set(err, "'%s' is not UTF-8", text);
}

bool
cli_call_reader(struct call *call, const char *name, json_t *args,
                struct buf *out, struct error *err)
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
cli_call_runner(const struct call *call, const char *cmd, json_t *args,
                struct error *err)
{
	json_t *data = wire_call(call->project, cmd, args, NULL, err);

	if (data == NULL)
		reply_error(call, err);
	return data;
}

bool
cli_text_list(char *const *texts, size_t count, json_t *list, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (json_array_append_new(list, json_string(texts[i])) < 0)
			return error_set(err, "'%s' is not UTF-8", texts[i]);
	return true;
}
