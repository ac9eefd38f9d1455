#include "log/mask/mask_separator.h"

#include "atlas/base/ascii.h"
#include "log/mask/mask_extent.h"

/* The first that fits counts. */
static const struct sign {
	const char *text;
	enum joint joint;
	bool spaced; /* blanks may follow: in "a= b=c", a is empty */
} signs[] = {
	{.text = "::", .joint = JOINT_NONE},
	{.text = "://", .joint = JOINT_NONE},
	{.text = "==", .joint = JOINT_NONE},
	{.text = "=>", .joint = JOINT_EQUALS, .spaced = true},
	{.text = ":=", .joint = JOINT_EQUALS, .spaced = true},
	{.text = "=", .joint = JOINT_EQUALS},
	{.text = "%3D", .joint = JOINT_EQUALS},
	{.text = ":", .joint = JOINT_COLON, .spaced = true},
	{.text = "%3A", .joint = JOINT_COLON},
	{.text = "is: ", .joint = JOINT_COLON, .spaced = true},
	{.text = "is ", .joint = JOINT_SPACE, .spaced = true},
	{.text = ",", .joint = JOINT_COMMA, .spaced = true},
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

static enum joint
take_sign(struct span *rest)
{
	struct span text = skip_colours(*rest);
	size_t quote = value_quote(text);

	text = skip_subscript(span_skip(text, quote), quote > 0);
	*rest = ascii_skip(text, ASCII_BLANK);

	bool blanks = rest->len < text.len;
	for (const struct sign *sign = signs; sign < signs + ARRAY_LEN(signs);
	     sign++) {
		if (ascii_at(*rest, 0) != sign->text[0] ||
		    !span_starts(*rest, sign->text))
			continue;
		*rest = skip_colours(span_skip(*rest, strlen(sign->text)));
		if (sign->spaced || blanks)
			*rest = skip_colours(ascii_skip(*rest, ASCII_BLANK));
		if (quote == 0)
			return sign->joint == JOINT_COMMA ? JOINT_NONE
			                                  : sign->joint;
		return sign->joint == JOINT_COLON ? JOINT_EQUALS : sign->joint;
	}
	return blanks ? JOINT_SPACE : JOINT_NONE;
}

enum joint
joint_take(struct span *rest)
{
	enum joint joint = take_sign(rest);
	struct span key = span_skip(*rest, value_quote(*rest));

	/* {"name": "a", "value": "b"} and <input name="a" value="b"> */
	if ((joint == JOINT_COMMA || joint == JOINT_SPACE) &&
	    ascii_starts(key, "value")) {
		struct span value = span_skip(key, strlen("value"));
		enum joint second = take_sign(&value);

		if (second == JOINT_EQUALS || second == JOINT_COLON) {
			*rest = value;
			return second;
		}
	}
	return joint;
}
