#include "atlas/base/rawjson.h"
#include "atlas/base/json.h"

static bool
is_gap(char c)
{
	return c == ',' || c == ':' || (unsigned char)c <= ' ';
}

/* 1 for a bracket that opens, -1 for one that closes, else 0. */
static int
nesting(char c)
{
	return (c == '{' || c == '[') - (c == '}' || c == ']');
}

static size_t
string_length(struct span text)
{
	for (size_t len = 1;;) {
		const char *quote =
			memchr(text.data + len, '"', text.len - len);
		size_t slashes = 0;

		if (quote == NULL)
			return text.len;
		while (*(quote - slashes - 1) == '\\')
			slashes++;
		len = (size_t)(quote - text.data) + 1;
		if (slashes % 2 == 0)
			return len;
	}
}

/* Takes a string, a bracket or a bare word off text. */
static bool
next_token(struct span *text, struct span *token)
{
	while (text->len > 0 && is_gap(text->data[0]))
		*text = span_skip(*text, 1);
	if (text->len == 0)
		return false;

	size_t len = 1;
	if (text->data[0] == '"')
		len = string_length(*text);
	else if (nesting(text->data[0]) == 0)
		while (len < text->len && !is_gap(text->data[len]) &&
		       nesting(text->data[len]) == 0)
			len++;
	*token = (struct span){text->data, len};
	*text = span_skip(*text, len);
	return true;
}

struct span
rawjson_items(struct span container)
{
	container = span_trim(container);
	if (container.len < 2 || nesting(container.data[0]) != 1)
		return SPAN("");
	return (struct span){container.data + 1, container.len - 2};
}

bool
rawjson_next(struct span *items, struct span *item)
{
	struct span token;

	if (!next_token(items, &token))
		return false;

	const char *start = token.data;
	for (long depth = nesting(*start);
	     depth > 0 && next_token(items, &token);)
		depth += nesting(token.data[0]);
	*item = span_between(start, span_end(token));
	return true;
}

static bool
has_escape(struct span value)
{
	return memchr(value.data, '\\', value.len) != NULL;
}

static bool
is_named(struct span key, const char *name)
{
	if (!has_escape(key))
		return key.len >= 2 &&
		       span_is((struct span){key.data + 1, key.len - 2}, name);

	auto_buf struct buf text = {0};
	return rawjson_string(key, &text) && span_is(buf_span(&text), name);
}

struct span
rawjson_member(struct span object, const char *name)
{
	struct span items = rawjson_items(object);
	struct span found = SPAN(""), key, value;

	if (!span_starts(span_trim(object), "{"))
		return found;
	while (rawjson_next(&items, &key) && rawjson_next(&items, &value))
		if (is_named(key, name))
			found = value;
	return found;
}

bool
rawjson_string(struct span value, struct buf *out)
{
	if (value.len < 2 || value.data[0] != '"')
		return false;
	if (!has_escape(value)) {
		buf_add(out, (struct span){value.data + 1, value.len - 2});
		return true;
	}
	return span_ends(value, "\"") &&
	       json_read_string((struct span){value.data + 1, value.len - 2},
	                        out);
}

bool
rawjson_within(struct span text, size_t max_depth, size_t max_values)
{
	size_t values = 0;
	long depth = 0;

	for (struct span token; next_token(&text, &token);) {
		int step = nesting(token.data[0]);

		depth += step;
		values += step >= 0;
		if (depth > (long)max_depth || values > max_values)
			return false;
	}
	return true;
}
