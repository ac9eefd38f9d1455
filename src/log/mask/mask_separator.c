#include "log/mask/mask_separator.h"
#include "atlas/base/ascii.h"
#include "atlas/base/cleanup.h"
#include "log/mask/mask_extent.h"

/* The first that fits counts. */
static const struct separator_text {
	const char *text;
	enum separator separator;
	bool spaced; /* blanks may follow: in "a= b=c", a is empty */
} signs[] = {
	{.text = "::", .separator = SEPARATOR_NONE},
	{.text = "://", .separator = SEPARATOR_NONE},
	{.text = "==", .separator = SEPARATOR_NONE},
	{.text = "=>", .separator = SEPARATOR_EQUALS, .spaced = true},
	{.text = ":=", .separator = SEPARATOR_EQUALS, .spaced = true},
	{.text = "=", .separator = SEPARATOR_EQUALS},
	{.text = "%3D", .separator = SEPARATOR_EQUALS},
	{.text = ":", .separator = SEPARATOR_COLON, .spaced = true},
	{.text = "%3A", .separator = SEPARATOR_COLON},
	{.text = "is: ", .separator = SEPARATOR_COLON, .spaced = true},
	{.text = "is ", .separator = SEPARATOR_SPACE, .spaced = true},
	{.text = ",", .separator = SEPARATOR_COMMA, .spaced = true},
	{.text = "| ", .separator = SEPARATOR_CELL, .spaced = true},
	{.text = "│ ", .separator = SEPARATOR_CELL, .spaced = true},
	{.text = "-> ", .separator = SEPARATOR_COLON, .spaced = true},
};

/* Raw captures, such as setup.log, may colour a name and its value apart. */
static struct span
skip_colours(struct span text)
{
	for (size_t len; (len = ascii_colour(text)) > 0;)
		text = span_skip(text, len);
	return text;
}

/* The end of a subscript, as in env['a'], user[a]= and PHP's "[a] => ". */
static struct span
skip_subscript(struct span text, bool quoted)
{
	if (span_starts(text, "%5D"))
		return span_skip(text, strlen("%5D"));
	return span_skip(text, span_starts(text, quoted ? "]" : "]=") ||
	                               span_starts(text, "] =>"));
}

static enum separator
take_sign(struct span *rest)
{
	struct span text = skip_colours(*rest);
	size_t quote = value_quote(text);

	text = skip_subscript(span_skip(text, quote), quote > 0);
	*rest = ascii_skip(text, ASCII_BLANK);

	/* PHP's serialize(): "a";s:1:"b" */
	if (quote > 0 && ascii_fits(text, ";s:#")) {
		*rest = ascii_skip(span_skip(text, strlen(";s")),
		                   ASCII_DIGIT | ASCII_COLON);
		return SEPARATOR_EQUALS;
	}

	bool blanks = rest->len < text.len;
	for (const struct separator_text *sign = signs;
	     sign < signs + ARRAY_LEN(signs); sign++) {
		if (ascii_at(*rest, 0) != sign->text[0] ||
		    !span_starts(*rest, sign->text))
			continue;
		*rest = skip_colours(span_skip(*rest, strlen(sign->text)));
		if (sign->spaced || blanks)
			*rest = skip_colours(ascii_skip(*rest, ASCII_BLANK));
		if (quote == 0)
			return sign->separator == SEPARATOR_COMMA
			               ? SEPARATOR_NONE
			               : sign->separator;
		return sign->separator == SEPARATOR_COLON ? SEPARATOR_EQUALS
		                                          : sign->separator;
	}
	return blanks ? SEPARATOR_SPACE : SEPARATOR_NONE;
}

enum separator
separator_take(struct span *rest)
{
	enum separator separator = take_sign(rest);
	bool nested = span_starts(*rest, "{");
	struct span key = ascii_skip(span_skip(*rest, nested), ASCII_BLANK);

	key = span_skip(key, value_quote(key));
	/* {"name": "a", "value": "b"}, "a": {"value": "b"}, name="a" value="b"
	 */
	if ((nested || separator == SEPARATOR_COMMA ||
	     separator == SEPARATOR_SPACE) &&
	    ascii_starts(key, "value")) {
		struct span value = span_skip(key, strlen("value"));
		enum separator second = take_sign(&value);

		if (second == SEPARATOR_EQUALS || second == SEPARATOR_COLON) {
			*rest = value;
			return second;
		}
	}
	return separator;
}
