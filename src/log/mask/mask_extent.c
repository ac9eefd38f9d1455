#include "log/mask/mask_extent.h"

#include "atlas/base/ascii.h"

/* The most words that a field without quotes is taken to have. */
#define FIELD_WORDS 12

/* As URLs, HTML, nginx and .NET write a quote. */
static const char *const encoded_quotes[] = {
	"%22", "%27", "&quot;", "&#34;", "\\x22", "\\u0022",
};

static const char *
encoded_quote(struct span text)
{
	if (!ascii_among(ascii_at(text, 0), "%&\\"))
		return NULL;
	for (size_t i = 0; i < ARRAY_LEN(encoded_quotes); i++)
		if (span_starts(text, encoded_quotes[i]))
			return encoded_quotes[i];
	return NULL;
}

size_t
value_quote(struct span text)
{
	const size_t slashes_max = 15; /* a string in four others */
	const char *encoded = encoded_quote(text);
	size_t slashes = 0;

	if (encoded != NULL)
		return strlen(encoded);
	while (slashes < slashes_max && ascii_at(text, slashes) == '\\')
		slashes++;
	return ascii_is(ascii_at(text, slashes), ASCII_QUOTE) ? slashes + 1 : 0;
}

/* Whether text starts with the end of a string that a value lies in. */
static bool
closes_string(struct span text)
{
	size_t quote = value_quote(text);

	return quote > 0 &&
	       (text.len == quote || ascii_among(text.data[quote], " ,:;)]}"));
}

/* Whether a string goes on after a quote, as in SQL's 'it''s' and in sh. */
static bool
continues_string(struct span after)
{
	return ascii_is(ascii_at(after, 0), ASCII_ALNUM) ||
	       (value_quote(after) > 0 && !closes_string(after));
}

struct span
value_quoted(struct span text, size_t quote)
{
	struct span inside = span_skip(text, quote);
	const char *encoded = encoded_quote(text);
	size_t slashes = 0;

	if (encoded != NULL)
		return ascii_before(inside, encoded);
	for (size_t i = 0; i < inside.len; i++) {
		/* Each level of nesting doubles the backslashes before. */
		if (inside.data[i] == text.data[quote - 1] &&
		    slashes % (2 * quote) == quote - 1 &&
		    !continues_string(span_skip(inside, i + 1)))
			return (struct span){inside.data, i - (quote - 1)};
		slashes = inside.data[i] == '\\' ? slashes + 1 : 0;
	}
	return inside;
}

static size_t
wrapper_length(struct span text)
{
	/* Python's, Elixir's and Go's; then PHP's and Go's with a length. */
	static const char *const plain[] = {"b",  "f",  "r",        "u",
	                                    "~c", "<<", "[]string{"};
	static const char *const sized[] = {"string(", "(string) (len="};
	struct span type = ascii_take(text, ASCII_LETTER);

	for (size_t i = 0; i < ARRAY_LEN(plain); i++)
		if (span_starts(text, plain[i]))
			return strlen(plain[i]);
	for (size_t i = 0; i < ARRAY_LEN(sized); i++) {
		struct span rest = ascii_skip(span_skip(text, strlen(sized[i])),
		                              ASCII_DIGIT);

		if (span_starts(text, sized[i]) && span_starts(rest, ") "))
			return text.len - rest.len + strlen(") ");
	}
	return ascii_is(ascii_at(type, 0), ASCII_UPPER) &&
	                       ascii_at(text, type.len) == '('
	               ? type.len + 1
	               : 0;
}

struct span
value_unwrapped(struct span text)
{
	struct span word = ascii_take(text, ASCII_LETTER);

	/* gdb gives a string's address first. */
	if (span_starts(text, "0x")) {
		struct span string = ascii_skip(span_skip(text, 2), ASCII_HEX);

		return span_starts(string, " \"") ? span_skip(string, 1) : text;
	}
	/* Most values are a plain word, and this runs on each. */
	if (!ascii_among(ascii_at(text, word.len), "([~<'\"\\"))
		return text;

	struct span inner = span_skip(text, wrapper_length(text));

	inner = span_skip(inner, wrapper_length(inner));
	return value_quote(inner) > 0 && !closes_string(inner) ? inner : text;
}

bool
value_starts_pair(struct span text)
{
	struct span name = ascii_take(text, ASCII_NAME);

	return name.len > 0 && ascii_among(ascii_at(text, name.len), "=:");
}

/* Whether text starts with the end of a line that is itself in a string. */
static bool
ends_quoted_line(struct span text)
{
	struct span next = span_skip(text, 2);

	return span_starts(text, "\\r\\n") ||
	       (span_starts(text, "\\n") &&
	        (value_starts_pair(next) || closes_string(next)));
}

static bool
ends_bare(struct span text)
{
	struct span next = span_skip(text, 1);

	if (ascii_is(text.data[0], ASCII_NAME))
		return false;
	if (span_starts(text, "\\u0026")) /* Go's JSON for '&' */
		return value_starts_pair(span_skip(text, strlen("\\u0026")));
	if (span_starts(text, "&")) { /* a form's "user[name]=" */
		struct span index = ascii_skip(next, ASCII_LOWER);

		if (index.len < next.len &&
		    (span_starts(index, "[") || span_starts(index, "%5B")))
			return true;
	}
	if (span_starts(text, ";")) { /* ";Initial Catalog=" */
		struct span second = ascii_skip(next, ASCII_LETTER);

		if (second.len < next.len && span_starts(second, " ") &&
		    span_starts(ascii_skip(span_skip(second, 1), ASCII_LETTER),
		                "="))
			return true;
	}
	return ascii_is(text.data[0], ASCII_BLANK) || closes_string(text) ||
	       ends_quoted_line(text) || span_starts(text, ",\"") ||
	       (ascii_among(text.data[0], "&;,") && value_starts_pair(next));
}

struct span
value_bracketed(struct span text)
{
	size_t len = 0, depth = 0;

	do {
		struct span rest = span_skip(text, len);
		size_t quote = value_quote(rest);

		depth += ascii_among(rest.data[0], "[{(");
		depth -= ascii_among(rest.data[0], "]})");
		len += quote > 0 ? value_quoted(rest, quote).len + 2 * quote
		                 : 1;
	} while (depth > 0 && len < text.len);
	return (struct span){text.data, len < text.len ? len : text.len};
}

struct span
value_bare(struct span text)
{
	size_t least = ascii_among(ascii_at(text, 0), "[{")
	                       ? value_bracketed(text).len
	                       : 0;
	size_t len = least;

	for (; len < text.len && !ends_bare(span_skip(text, len)); len++)
		len += span_starts(span_skip(text, len), "\\ ");
	while (len > least &&
	       ascii_among(text.data[len - 1], least > 0 ? ",;)}]>" : ",;)}"))
		len--;
	return (struct span){text.data, len};
}

struct span
value_of(struct span text)
{
	size_t quote = value_quote(text);

	return quote > 0 ? value_quoted(text, quote) : value_bare(text);
}

struct span
value_of_header(struct span line, struct span name, struct span text)
{
	char open = ascii_at(line, (size_t)(name.data - line.data) - 1);

	for (size_t len = 0; len < text.len; len++) {
		struct span rest = span_skip(text, len);

		if (ends_quoted_line(rest) ||
		    (ascii_is(open, ASCII_QUOTE) && rest.data[0] == open &&
		     closes_string(rest)))
			return (struct span){text.data, len};
	}
	return text;
}

struct span
value_of_field(struct span text)
{
	struct span first = value_bare(text), word = first;

	for (size_t words = 0; words < FIELD_WORDS; words++) {
		struct span rest = span_between(span_end(word), span_end(text));

		if (ascii_among(ascii_at(rest, 0), ",;)}") ||
		    (rest.len == 0 && span_ends(word, "]")))
			return span_between(text.data, rest.data);
		if (!span_starts(rest, " ") ||
		    value_starts_pair(span_skip(rest, 1)))
			break;
		word = value_bare(span_skip(rest, 1));
	}
	return first;
}

struct span
value_list(struct span text)
{
	struct span items = ascii_skip(span_skip(text, 1), ASCII_BLANK);

	return ascii_among(ascii_at(text, 0), "[(") && value_quote(items) > 0
	               ? value_bracketed(text)
	               : SPAN("");
}

struct span
value_argument(struct span text, size_t index)
{
	for (;; index--) {
		text = ascii_skip(span_skip(text, 1), ASCII_BLANK);

		size_t quote = value_quote(text);
		struct span value = quote > 0 ? value_quoted(text, quote)
		                              : ascii_before(text, ",");

		if (index == 0)
			return quote > 0 ? value : SPAN("");
		text = span_skip(text, value.len + 2 * quote);
		if (!span_starts(text, ",") ||
		    (quote == 0 && ascii_find(value, ")") != NULL &&
		     ascii_find(value, "(") == NULL))
			return SPAN("");
	}
}
