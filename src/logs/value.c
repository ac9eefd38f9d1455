#include "atlas/logs/value.h"

#include "atlas/logs/ascii.h"

/* Values that tell of a secret's state, which is what a reader wants. */
static const char states[] =
	"absent empty expired false filtered hidden invalid missing nil no "
	"none null ok present redacted required set true undefined unset valid "
	"yes ";

size_t
value_quote(struct span text)
{
	size_t slashes = 0;

	while (ascii_at(text, slashes) == '\\')
		slashes++;
	return ascii_is(ascii_at(text, slashes), ASCII_QUOTE) ? slashes + 1 : 0;
}

struct span
value_quoted(struct span text, size_t quote)
{
	struct span inside = span_skip(text, quote);
	size_t slashes = 0;

	for (size_t i = 0; i < inside.len; i++) {
		/* Each level of nesting doubles the backslashes before. */
		if (inside.data[i] == text.data[quote - 1] &&
		    slashes % (2 * quote) == quote - 1)
			return (struct span){inside.data, i - (quote - 1)};
		slashes = inside.data[i] == '\\' ? slashes + 1 : 0;
	}
	return inside;
}

bool
value_starts_pair(struct span text)
{
	struct span name = ascii_take(text, ASCII_NAME);

	return name.len > 0 && ascii_among(ascii_at(text, name.len), "=:");
}

/* Whether text starts with the end of a string that a value lies in. */
static bool
closes_string(struct span text)
{
	size_t quote = ascii_at(text, 0) == '\\' ? 2 : 1;

	return ascii_is(ascii_at(text, quote - 1), ASCII_QUOTE) &&
	       (text.len == quote || ascii_among(text.data[quote], " ,:;)]}"));
}

struct span
value_bare(struct span text)
{
	size_t len = 0;

	for (; len < text.len && !ascii_is(text.data[len], ASCII_BLANK);
	     len++) {
		struct span next = span_skip(text, len + 1);

		if (closes_string(span_skip(text, len)) ||
		    (ascii_among(text.data[len], "&;,") &&
		     value_starts_pair(next)) ||
		    (text.data[len] == ',' && span_starts(next, "\"")))
			break;
	}
	while (len > 0 && ascii_among(text.data[len - 1], ",;)}"))
		len--;
	return (struct span){text.data, len};
}

struct span
value_of_header(struct span line, struct span name, struct span text)
{
	size_t before = (size_t)(name.data - line.data) - 1;

	if (!ascii_is(ascii_at(line, before), ASCII_QUOTE))
		return text;
	for (size_t len = 0; len < text.len; len++)
		if (text.data[len] == line.data[before] &&
		    closes_string(span_skip(text, len)))
			return (struct span){text.data, len};
	return text;
}

struct span
value_list(struct span text)
{
	struct span items = ascii_skip(span_skip(text, 1), ASCII_BLANK);

	if (!span_starts(text, "[") || value_quote(items) == 0)
		return SPAN("");

	const char *end = memchr(items.data, ']', items.len);
	return end != NULL ? span_between(text.data, end + 1) : text;
}

/* "$NAME" or "${NAME}" in a command: it names a secret and holds none. */
static bool
is_reference(struct span value)
{
	size_t start = span_starts(value, "${") ? 2 : 1;
	struct span rest = span_skip(value, start);
	size_t len =
		ascii_take(rest, ASCII_UPPER | ASCII_DIGIT | ASCII_UNDERSCORE)
			.len;

	return span_starts(value, "$") &&
	       ascii_is(ascii_at(rest, 0), ASCII_UPPER) &&
	       (len == rest.len || span_is(span_skip(rest, len), "}"));
}

bool
value_is_harmless(struct span value)
{
	size_t wrapped = ascii_among(ascii_at(value, 0), "<[(");
	struct span word = ascii_take(span_skip(value, wrapped), ASCII_LETTER);

	if (value.len <= word.len + 2 * wrapped && ascii_listed(word, states))
		return true;
	for (size_t i = 0; i < value.len; i++)
		if (!ascii_among(value.data[i], "*[]{}<>()"))
			return is_reference(value);
	return true;
}

struct span
value_of(struct span text)
{
	size_t quote = value_quote(text);

	return quote > 0 ? value_quoted(text, quote) : value_bare(text);
}
