/* Checks a call's arguments as raw text, so that no number is converted. */
#include "atlas/base/rawjson.h"
#include "atlas/tools/tool.h"

#include <inttypes.h>

typedef bool copy_fn(const struct param *param, struct span raw,
                     struct buf *out);

static bool
is_string(struct span raw)
{
	return span_starts(raw, "\"");
}

/* Clients send numbers and booleans in quotes too. */
static struct span
unquoted(struct span raw)
{
	if (!is_string(raw) || raw.len < 2)
		return raw;
	return span_trim((struct span){raw.data + 1, raw.len - 2});
}

static bool
is_absent(struct span raw)
{
	if (!is_string(raw))
		return raw.len == 0 || span_is(raw, "null");
	for (raw = unquoted(raw); raw.len > 0;
	     raw = span_trim(span_skip(raw, 2)))
		if (!span_starts(raw, "\\n") && !span_starts(raw, "\\t") &&
		    !span_starts(raw, "\\r"))
			return false;
	return true;
}

/* Takes the digits of a whole number, such as 5 or 5.0. */
static bool
whole_number(struct span text, struct span *digits)
{
	size_t len = 0;

	while (len < text.len && text.data[len] >= '0' && text.data[len] <= '9')
		len++;
	*digits = (struct span){text.data, len};
	text = span_skip(text, len);
	if (span_starts(text, ".0"))
		for (text = span_skip(text, 1); span_starts(text, "0");)
			text = span_skip(text, 1);
	return len > 0 && text.len == 0;
}

static bool
copy_integer(const struct param *param, struct span raw, struct buf *out)
{
	struct span text = unquoted(raw), digits;
	bool negative = span_starts(text, "-");
	uint64_t max = param->max > 0 ? param->max : INT64_MAX, value;

	if (!whole_number(span_skip(text, negative), &digits))
		return false;
	if (!span_to_u64(digits, &value) || value > max)
		value = max;
	if (negative || value < param->min)
		value = param->min;
	buf_printf(out, "%" PRIu64, value);
	return true;
}

static bool
copy_key(const struct param *param, struct span raw, struct buf *out)
{
	struct span digits;
	uint64_t value;

	if (!whole_number(unquoted(raw), &digits) ||
	    !span_to_u64(digits, &value) || value < param->min)
		return false;
	buf_printf(out, "%" PRIu64, value);
	return true;
}

static bool
copy_boolean(const struct param *param, struct span raw, struct buf *out)
{
	bool value = span_is(unquoted(raw), "true");

	buf_puts(out, value ? "true" : "false");
	return value || span_is(unquoted(raw), "false") || param->lenient;
}

static bool
copy_string(const struct param *param, struct span raw, struct buf *out)
{
	(void)param;
	buf_add(out, raw);
	return is_string(raw);
}

static bool
copy_object(const struct param *param, struct span raw, struct buf *out)
{
	(void)param;
	buf_add(out, raw);
	return span_starts(raw, "{");
}

static const struct type {
	copy_fn *copy;
	bool array;
	const char *expected;
} types[] = {
	[PARAM_STRING] = {.copy = copy_string, .expected = "a string"},
	[PARAM_INTEGER] = {.copy = copy_integer,
                           .expected = "a non-negative integer"},
	[PARAM_KEY] = {.copy = copy_key,
                       .expected = "a key: a positive 64-bit integer"},
	[PARAM_BOOLEAN] = {.copy = copy_boolean, .expected = "true or false"},
	[PARAM_OBJECT] = {.copy = copy_object, .expected = "an object"},
	[PARAM_STRINGS] = {.copy = copy_string,
                           .array = true,
                           .expected = "an array of strings"},
	[PARAM_KEYS] = {.copy = copy_key,
                        .array = true,
                        .expected = "an array of 64-bit keys"},
	[PARAM_OBJECTS] = {.copy = copy_object,
                           .array = true,
                           .expected = "an array of objects"},
};

static bool
copy_array(const struct param *param, struct span raw, struct buf *out)
{
	struct span items = rawjson_items(raw), item;

	if (!span_starts(raw, "["))
		return false;
	buf_putc(out, '[');
	for (size_t i = 0; rawjson_next(&items, &item); i++) {
		if (i > 0)
			buf_putc(out, ',');
		if (!types[param->type].copy(param, item, out))
			return false;
	}
	buf_putc(out, ']');
	return true;
}

static bool
check_text(const struct param *param, struct span raw, struct error *err)
{
	auto_buf struct buf text = {0};

	if ((param->max == 0 || raw.len <= param->max) &&
	    memmem(raw.data, raw.len, "\\u0000", strlen("\\u0000")) == NULL)
		return true;
	rawjson_string(raw, &text);
	if (strlen(buf_string(&text)) != text.len)
		return error_set(err, "'%s' must not hold a NUL character",
		                 param->name);
	if (param->max > 0 && text.len > param->max)
		return error_set(err, "'%s' is longer than %" PRIu64 " bytes",
		                 param->name, param->max);
	return true;
}

static bool
copy_argument(const struct param *param, struct span raw, struct buf *out,
              struct error *err)
{
	const struct type *type = &types[param->type];

	buf_printf(out, "\"%s\":", param->name);
	if (!(type->array ? copy_array : type->copy)(param, raw, out))
		return error_set(err, "'%s' must be %s", param->name,
		                 type->expected);
	return param->type != PARAM_STRING || check_text(param, raw, err);
}

bool
params_check(const struct param *params, struct span raw, struct buf *out,
             struct error *err)
{
	size_t count = 0;

	buf_putc(out, '{');
	for (const struct param *param = params; param && param->name;
	     param++) {
		struct span value = rawjson_member(raw, param->name);

		if (is_absent(value) && param->required)
			return error_set(
				err, "missing required arg: %s%s", param->name,
				param->hint != NULL ? param->hint : "");
		if (is_absent(value))
			continue;
		if (count++ > 0)
			buf_putc(out, ',');
		if (!copy_argument(param, value, out, err))
			return false;
	}
	buf_putc(out, '}');
	return true;
}
