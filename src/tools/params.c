/* Checks a call's arguments as raw text, so that no number is converted. */
#include "atlas/base/alloc.h"
#include "atlas/base/rawjson.h"
#include "atlas/base/utf8.h"
#include "atlas/tools/tool.h"

#include <inttypes.h>

#define QUOTED_NAME_MAX 64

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
	if (is_string(raw))
		buf_add(out, raw);
	else
		json_write_string(out, raw);
	return is_string(raw) || param->lenient;
}

static bool
copy_opaque(const struct param *param, struct span raw, struct buf *out)
{
	if (is_string(raw))
		return copy_string(param, raw, out);
	buf_putc(out, '"');

	bool valid = copy_key(param, raw, out);
	buf_putc(out, '"');
	return valid;
}

static bool
copy_object(const struct param *param, struct span raw, struct buf *out)
{
	(void)param;
	buf_add(out, raw);
	return span_starts(raw, "{");
}

static bool
copy_pair(const struct param *param, struct span raw, struct buf *out)
{
	return copy_object(param, raw, out) &&
	       is_string(rawjson_member(raw, "from")) &&
	       is_string(rawjson_member(raw, "to"));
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
                       .expected = "an unsigned 64-bit integer"},
	[PARAM_OPAQUE] = {.copy = copy_opaque, .expected = "a string"},
	[PARAM_OPAQUE_NUMBER] = {.copy = copy_opaque,
                                 .expected = "a positive integer or a string"},
	[PARAM_BOOLEAN] = {.copy = copy_boolean, .expected = "true or false"},
	[PARAM_OBJECT] = {.copy = copy_object, .expected = "an object"},
	[PARAM_STRINGS] = {.copy = copy_string,
                           .array = true,
                           .expected = "an array of strings"},
	[PARAM_KEYS] = {.copy = copy_key,
                        .array = true,
                        .expected = "an array of unsigned 64-bit integers"},
	[PARAM_OBJECTS] = {.copy = copy_object,
                           .array = true,
                           .expected = "an array of objects"},
	[PARAM_PAIRS] = {.copy = copy_pair,
                         .array = true,
                         .expected =
                                 "an array of {\"from\":OLD_ID,\"to\":NEW_ID}"},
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
		return error_set(err, "'%s' is longer than %" PRIu32 " bytes",
		                 param->name, param->max);
	return true;
}

/* The engine takes a value that it does not know for no filter at all. */
static bool
check_choice(const struct param *param, struct span raw, struct error *err)
{
	auto_buf struct buf text = {0}, choices = {0};

	if (param->choices == NULL || param->route.place == PLACE_NONE)
		return true;
	rawjson_string(raw, &text);
	for (const char *const *choice = param->choices; *choice; choice++) {
		if (span_is(buf_span(&text), *choice))
			return true;
		buf_join(&choices, ", ", *choice);
	}
	return error_set(err, "'%s' must be one of: %s", param->name,
	                 buf_string(&choices));
}

static bool
copy_argument(const struct param *param, struct span raw, struct buf *out,
              struct error *err)
{
	const struct type *type = &types[param->type];

	buf_putc(out, '"');
	buf_puts(out, param->name);
	buf_puts(out, "\":");
	if ((type->array ? copy_array : type->copy)(param, raw, out))
		return (type->copy != copy_string &&
		        type->copy != copy_opaque) ||
		       !is_string(raw) ||
		       (check_text(param, raw, err) &&
		        check_choice(param, raw, err));
	if (type->copy == copy_key && param->min > 0)
		return error_set(err, "'%s' must be %s, at least %u",
		                 param->name, type->expected, param->min);
	return error_set(err, "'%s' must be %s", param->name, type->expected);
}

/* Unicode's White_Space, which the engine trims. */
static bool
is_space(uint32_t point)
{
	return point <= ' ' || point == 0x85 || point == 0xa0 ||
	       point == 0x1680 || (point >= 0x2000 && point <= 0x200a) ||
	       point == 0x2028 || point == 0x2029 || point == 0x202f ||
	       point == 0x205f || point == 0x3000;
}

/* Whether the engine would take the value for none, and so select all. */
static bool
is_empty_filter(struct span raw)
{
	auto_buf struct buf text = {0};
	uint32_t point;
	size_t len;

	if (span_starts(raw, "["))
		return span_trim(rawjson_items(raw)).len == 0;
	if (!rawjson_string(raw, &text))
		return false;

	struct span rest = buf_span(&text);
	while (rest.len > 0 && (len = utf8_decode(rest, &point)) > 0 &&
	       is_space(point))
		rest = span_skip(rest, len);
	return rest.len == 0;
}

static bool
is_given(struct span args, const char *name)
{
	return !is_absent(rawjson_member(args, name));
}

static bool
check_alternatives(const struct param *param, bool given, struct span args,
                   struct error *err)
{
	struct span rest = span_of(param->route.unless), name;
	auto_buf struct buf all = {0};

	while (span_split(&rest, ' ', &name)) {
		auto_free char *other = xstrndup(name.data, name.len);

		if (is_given(args, other))
			return !given ||
			       error_set(err, "give '%s' or '%s', not both",
			                 param->name, other);
		buf_join(&all, " or ", other);
	}
	return given || error_set(err, "missing required arg: %s or %s",
	                          param->name, buf_string(&all));
}

static bool
check_presence(const struct param *param, struct span value, struct span args,
               struct error *err)
{
	const struct param_route *route = &param->route;

	if (route->narrows && is_empty_filter(value))
		return error_set(err,
		                 "'%s' is empty, so it would limit nothing; "
		                 "fill it in, or leave it out on purpose",
		                 param->name);
	if (route->unless != NULL &&
	    !check_alternatives(param, !is_absent(value), args, err))
		return false;
	if (route->nonempty &&
	    (span_starts(value, "[") || span_starts(value, "{")) &&
	    span_trim(rawjson_items(value)).len == 0)
		return error_set(err, "'%s' must not be empty", param->name);
	if (!is_absent(value))
		return route->needs == NULL || is_given(args, route->needs) ||
		       error_set(err, "'%s' works only together with '%s'",
		                 param->name, route->needs);
	if (param->required)
		return error_set(err, "missing required arg: %s%s", param->name,
		                 param->hint != NULL ? param->hint : "");
	return true;
}

static bool
is_known(const struct param *params, struct span key)
{
	auto_buf struct buf name = {0};

	rawjson_string(key, &name);
	PARAM_FOREACH(param, params)
		if (span_is(buf_span(&name), param->name))
			return true;
	return false;
}

/* As a JSON string; empty if there is none. */
static struct span
unknown_name(const struct param *params, struct span args)
{
	struct span items = rawjson_items(args), key, value;

	while (rawjson_next(&items, &key) && rawjson_next(&items, &value))
		if (!span_is(value, "null") && !is_known(params, key))
			return key;
	return SPAN("");
}

static bool
check_names(const struct param *params, struct span args, struct error *err)
{
	struct span key = unknown_name(params, args);
	auto_buf struct buf known = {0};

	if (key.len == 0)
		return true;
	PARAM_FOREACH(param, params)
		buf_join(&known, ", ", param->name);
	return error_set(err, "unknown argument '%.*s'; this tool takes %s",
	                 SPAN_ARGS(utf8_prefix(unquoted(key), QUOTED_NAME_MAX)),
	                 known.len > 0 ? buf_string(&known) : "none");
}

static bool
is_closed(const struct param *param)
{
	while (param != NULL && param->name != NULL)
		param++;
	return param != NULL && param->route.closed;
}

bool
params_check(const struct param *params, struct span raw, struct buf *out,
             struct error *err)
{
	/* An unknown argument may be a misspelling of one that is left out. */
	bool left_out = false, widened = false;
	size_t count = 0;

	buf_putc(out, '{');
	PARAM_FOREACH(param, params) {
		struct span value = rawjson_member(raw, param->name);

		if (!check_presence(param, value, raw, err))
			return false;
		if (is_absent(value) &&
		    !(param->route.sending == SEND_BLANK_TOO &&
		      is_string(value))) {
			left_out |= param->route.place != PLACE_NONE;
			widened |= param->narrows;
			continue;
		}
		if (count++ > 0)
			buf_putc(out, ',');
		if (!copy_argument(param, value, out, err))
			return false;
	}

	struct span unknown = widened ? unknown_name(params, raw) : SPAN("");

	if (unknown.len > 0) {
		buf_puts(out, count > 0 ? ",\"" ARG_IGNORED "\":"
		                        : "\"" ARG_IGNORED "\":");
		json_write_string(
			out, utf8_prefix(unquoted(unknown), QUOTED_NAME_MAX));
	}
	buf_putc(out, '}');
	return !(left_out || is_closed(params)) ||
	       check_names(params, raw, err);
}
