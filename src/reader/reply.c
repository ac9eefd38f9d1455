#include "atlas/reader/reply.h"
#include "atlas/log/mask_by_shape.h"

static void
mask_strings(json_t *value, struct buf *scratch)
{
	const char *key;
	json_t *member;
	size_t index;

	if (json_is_string(value)) {
		scratch->len = 0;
		mask_text(scratch, span_of(json_string_value(value)));
		if (!span_is(buf_span(scratch), json_string_value(value)))
			json_string_set_nocheck(value, buf_string(scratch));
	}
	json_array_foreach(value, index, member)
		mask_strings(member, scratch);
	json_object_foreach(value, key, member)
		mask_strings(member, scratch);
}

void
reply_mask(const struct call *call, json_t *value)
{
	auto_buf struct buf scratch = {0};

	if (!call->unmasked)
		mask_strings(value, &scratch);
}

void
reply_json(const struct call *call, json_t *value, struct buf *out)
{
	reply_mask(call, value);
	json_write(out, value, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
}

void
reply_text(const struct call *call, struct span text, struct buf *out)
{
	if (call->unmasked)
		buf_add(out, text);
	else
		mask_text(out, text);
}

bool
reply_error(const struct call *call, struct error *err)
{
	auto_buf struct buf text = {0};

	reply_text(call, span_of(err->text), &text);
	return error_reword(err, "%s", buf_string(&text));
}
