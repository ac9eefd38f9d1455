/* Values that stand where a secret could, and that a reader needs to see. */
#include "log/mask/mask_shapes.h"

#include "atlas/base/ascii.h"
#include "atlas/base/cleanup.h"
#include "log/mask/secret_name.h"

/* The longest message. */
#define MESSAGE_MAX 160

static const char states[] =
	"absent accepted array configured denied disabled empty enabled eof "
	"error expired failed false filtered forbidden found hidden include "
	"invalid loaded malformed missing nil no none null off ok omit on "
	"optional present provided redacted refreshed rejected required "
	"revoked same-origin set timeout true unauthorized undefined unknown "
	"unset valid yes ";

/* A validator or an error says one of these among its first words. */
static const char message_words[] =
	"cannot characters empty error expected expired failed found incorrect "
	"invalid malformed missing must not please refused required should "
	"timed too unbound unable unknown ";

static const char extensions[] = "cer crt csv der env jks jpg json key p12 p8 "
				 "pdf pem pfx png toml txt yaml yml ";

/* "null", "<nil>", or the "Error:" of a message. */
static bool
is_state(struct span value)
{
	size_t wrapped = ascii_among(ascii_at(value, 0), "<[(");
	struct span word = ascii_take(span_skip(value, wrapped),
	                              ASCII_LETTER | ASCII_DASH);

	value.len -= ascii_among(ascii_at(value, value.len - 1), ":.");
	return value.len <= word.len + 2 * wrapped &&
	       ascii_listed(word, states);
}

/* "****", "{}", SQL's "?", and the 0 or 1 of a flag. */
static bool
is_filler(struct span value)
{
	for (size_t i = 0; i < value.len; i++)
		if (!ascii_among(value.data[i], "*?[]{}<>()|-.,;:=\\"))
			return span_is(value, "0") || span_is(value, "1");
	return true;
}

/* "$NAME" in a command, "$1" in SQL, and "${name}" or "%s" in a template. */
static bool
is_reference(struct span value)
{
	if (span_starts(value, "$") && value.len > 1 &&
	    ascii_all(span_skip(value, 1),
	              ASCII_UPPER | ASCII_DIGIT | ASCII_UNDERSCORE))
		return ascii_is(value.data[1], ASCII_UPPER) || value.len <= 3;
	if (value.len == 2 && value.data[0] == '%')
		return ascii_among(value.data[1], "qrsv");

	/* A named parameter of SQL, or the name of the variable to set. */
	if (span_starts(value, "%(") && span_ends(value, ")s"))
		return true;
	if (ascii_among(ascii_at(value, 0), ":@")
	            ? ascii_all(span_skip(value, 1),
	                        ASCII_LOWER | ASCII_UNDERSCORE)
	            : ascii_all(value, ASCII_UPPER | ASCII_UNDERSCORE))
		return secret_name(value) > SECRET_AMBIGUOUS ||
		       span_is(value, "TEXT");

	bool marked = ascii_among(ascii_at(value, 0), "$#");
	struct span rest = span_skip(value, marked);
	if (!ascii_among(ascii_at(rest, 0), "{<"))
		return false;
	rest = ascii_skip(span_skip(rest, 1 + span_starts(rest, "{{")),
	                  ASCII_BLANK);

	/* A bare value loses the brace that closes it. */
	struct span name = ascii_take(rest, ASCII_NAME);
	rest = span_trim(span_skip(rest, name.len));
	return name.len > 0 && !secret_looks_random(name) && is_filler(rest) &&
	       (marked ||
	        secret_name(ascii_take_last(name, ASCII_IDENT | ASCII_DASH)) !=
	                SECRET_NONE);
}

/* Base64 has slashes too, but no dots. */
static bool
is_file(struct span value)
{
	struct span extension = ascii_take_last(value, ASCII_ALNUM);

	value = span_skip(value, span_starts(value, "~"));
	return ascii_all(value, ASCII_NAME | ASCII_PLUS_SLASH) &&
	       ascii_find(value, "/") != NULL &&
	       (span_starts(value, "/run/secrets/") ||
	        ascii_find(value, "/.ssh/") != NULL ||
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

/* "ECONNREFUSED", "ERR_JWT_EXPIRED", "TypeError:" or "invalid_grant". */
static bool
is_error_code(struct span value)
{
	value.len -= span_ends(value, ":");
	if (!ascii_all(value, ASCII_LETTER | ASCII_UNDERSCORE | ASCII_DOT))
		return false;
	if (span_starts(value, "ERR_") || span_starts(value, "invalid_") ||
	    span_ends(value, "Error") || span_ends(value, "Exception"))
		return true;
	return ascii_all(value, ASCII_UPPER | ASCII_UNDERSCORE) &&
	       (span_starts(value, "ECONN") || span_starts(value, "ENO") ||
	        ascii_listed(value,
	                     "eacces eai_again ehostunreach einval eisdir "
	                     "enetunreach eperm epipe etimedout "));
}

bool
allowlist_has_message(struct span text)
{
	const size_t first_words = 5;
	bool telling = false;
	size_t count = 0;

	text = ascii_skip(span_skip(text, span_starts(text, "[")),
	                  ASCII_QUOTE | ASCII_BLANK);
	while (count < first_words) {
		struct span word = ascii_take(text, ASCII_IDENT);

		if (word.len == 0 || secret_looks_random(word) ||
		    (count == 0 && ascii_count(word, ASCII_DIGIT) > 0))
			break;
		telling |= ascii_listed(word, message_words) ||
		           (count == 0 && ascii_listed(word, "can is "));
		count++;
		text = span_skip(text, word.len);
		text = span_skip(text, ascii_among(ascii_at(text, 0), ":,"));
		if (!ascii_among(ascii_at(text, 0), " '"))
			break;
		text = span_skip(text, 1);
	}
	return telling && count > 1;
}

bool
allowlist_starts_placeholder(struct span text)
{
	static const char *const starts[] = {
		"<%= ENV",       "(sensitive",     "(known after",
		"[Function",     "[AsyncFunction", "[Getter",
		"#<Proc",        "<function ",     "<bound method ",
		"[ErrorDetail(", "SecretBox<",     "Secret([REDACTED"};
	struct span variable = ascii_skip(span_skip(text, 2), ASCII_IDENT);

	for (size_t i = 0; i < ARRAY_LEN(starts); i++)
		if (span_starts(text, starts[i]))
			return true;
	return span_starts(text, "${") && span_starts(variable, ":?");
}

/* A validator's ['Required'], or its rules: "required|min:8". */
static bool
is_validation(struct span value)
{
	struct span item =
		ascii_skip(span_skip(value, 1), ASCII_BLANK | ASCII_QUOTE);
	struct span word = ascii_take(item, ASCII_LETTER);

	if (span_starts(value, "["))
		return is_state(word) &&
		       span_is(ascii_skip(span_skip(item, word.len),
		                          ASCII_BLANK | ASCII_QUOTE),
		               "]");
	word = ascii_take(value, ASCII_LOWER);
	return ascii_at(value, word.len) == '|' &&
	       ascii_listed(word, "bail nullable required sometimes string ");
}

bool
allowlist_has_setting(struct span value)
{
	return is_filler(value) || is_state(value) || is_reference(value) ||
	       is_file(value);
}

bool
allowlist_has_value(struct span value)
{
	return allowlist_has_setting(value) || is_version(value) ||
	       is_error_code(value) || is_validation(value) ||
	       (value.len <= MESSAGE_MAX && allowlist_has_message(value));
}
