/* Values that stand where a secret could, and that a reader needs to see. */
#include "log/mask/mask_shapes.h"

#include "atlas/base/ascii.h"

/* The longest validation message or expression. */
#define PHRASE_MAX 120

static const char states[] =
	"absent denied disabled empty enabled eof error expired failed false "
	"filtered forbidden hidden include invalid missing nil no none null ok "
	"omit present redacted required set timeout true unauthorized "
	"undefined unset valid yes ";

/* A validator's "must be 8 characters" starts with one of these. */
static const char validation_verbs[] = "cannot is must should ";

static const char extensions[] =
	"cer crt csv der jks jpg json key p12 pdf pem pfx png txt yaml yml ";

/* "null", "<nil>", or the "Error:" of a message. */
static bool
is_state(struct span value)
{
	size_t wrapped = ascii_among(ascii_at(value, 0), "<[(");
	struct span word = ascii_take(span_skip(value, wrapped), ASCII_LETTER);

	return value.len - span_ends(value, ":") <= word.len + 2 * wrapped &&
	       ascii_listed(word, states);
}

static bool
is_validation_message(struct span value)
{
	value = ascii_skip(span_skip(value, span_starts(value, "[")),
	                   ASCII_QUOTE);

	struct span word = ascii_take(value, ASCII_LOWER);
	return value.len <= PHRASE_MAX && ascii_at(value, word.len) == ' ' &&
	       ascii_listed(word, validation_verbs);
}

/* "****", "{}", SQL's "?", and the 0 or 1 of a flag. */
static bool
is_placeholder(struct span value)
{
	for (size_t i = 0; i < value.len; i++)
		if (!ascii_among(value.data[i], "*?[]{}<>()"))
			return span_is(value, "0") || span_is(value, "1");
	return true;
}

/* "$NAME" or "${NAME}" in a command, and "$1" in SQL. */
static bool
is_reference(struct span value)
{
	struct span rest = span_skip(value, span_starts(value, "${") ? 2 : 1);
	struct span name =
		ascii_take(rest, ASCII_UPPER | ASCII_DIGIT | ASCII_UNDERSCORE);

	return span_starts(value, "$") && name.len > 0 &&
	       (ascii_is(name.data[0], ASCII_UPPER) || name.len <= 2) &&
	       (name.len == rest.len ||
	        span_is(span_skip(rest, name.len), "}"));
}

/* Base64 has slashes too, but no dots. */
static bool
is_file(struct span value)
{
	struct span extension = ascii_take_last(value, ASCII_ALNUM);

	return ascii_all(value, ASCII_NAME | ASCII_PLUS_SLASH) &&
	       ascii_find(value, "/") != NULL &&
	       (span_starts(value, "/run/secrets/") ||
	        (ascii_at(value, value.len - extension.len - 1) == '.' &&
	         ascii_listed(extension, extensions)));
}

/* Of a package such as "jsonwebtoken". */
static bool
is_version(struct span value)
{
	value = span_skip(value, ascii_among(ascii_at(value, 0), "^~v"));
	return value.len <= strlen("10.10.10") &&
	       ascii_all(value, ASCII_DIGIT | ASCII_DOT) &&
	       ascii_count(value, ASCII_DOT) == 2;
}

bool
allowlist_has_value(struct span value)
{
	return is_placeholder(value) || is_state(value) ||
	       is_validation_message(value) || is_reference(value) ||
	       is_file(value) || is_version(value);
}

bool
allowlist_has_expression(struct span text)
{
	struct span name =
		ascii_take(text, ASCII_LETTER | ASCII_UNDERSCORE | ASCII_DOT);
	struct span rest = span_skip(text, name.len);

	if (span_starts(rest, " "))
		return ascii_listed(name, "await new ");
	text.len -= span_ends(text, ";");
	return text.len <= PHRASE_MAX &&
	       ascii_is(ascii_at(name, 0), ASCII_LOWER) &&
	       ((span_starts(rest, "(") && span_ends(text, ")")) ||
	        (span_starts(rest, "[") && span_ends(text, "]"))) &&
	       /* Not a literal, as in getenv("NAME", "default"). */
	       ascii_count(rest, ASCII_QUOTE) <=
	               (ascii_count(name, ASCII_DOT) > 0 ? 2 : 0);
}
