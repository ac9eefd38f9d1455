/* Secrets that are known by the name before them. */
#include "atlas/logs/ascii.h"
#include "atlas/logs/secret_name.h"
#include "atlas/logs/shapes.h"

#define NOTHING ((struct span){"", 0})
#define BEARER_MIN 8

/* How a name is joined to its value. */
enum joint {
	JOINT_NONE,
	JOINT_EQUALS, /* a=b, "a": b, a => b */
	JOINT_COLON,  /* a: b, which may also be a sentence */
	JOINT_SPACE,  /* --a b */
};

/* Values that tell of a secret's state, which is what a reader wants. */
static const char states[] =
	"absent empty expired false filtered hidden invalid missing nil no "
	"none null ok present redacted required set true undefined unset valid "
	"yes ";

static const char one_word_schemes[] =
	"apikey basic bearer bot dpop jwt key negotiate ntlm token ";
static const char list_schemes[] = "aws4-hmac-sha256 digest hawk oauth ";

/* The length of the quote that text starts with, backslashes included. */
static size_t
quote_length(struct span text)
{
	size_t slashes = 0;

	while (ascii_at(text, slashes) == '\\')
		slashes++;
	return ascii_is(ascii_at(text, slashes), ASCII_QUOTE) ? slashes + 1 : 0;
}

/* Raw captures, such as setup.log, may colour a name and its value apart. */
static struct span
skip_colours(struct span text)
{
	while (span_starts(text, "\x1b[")) {
		size_t len = 2;

		while (len < text.len && text.data[len] < '@')
			len++;
		text = span_skip(text, len + 1);
	}
	return text;
}

/* Takes the joint off the text that follows a name. */
static enum joint
take_joint(struct span *rest)
{
	*rest = skip_colours(*rest);

	size_t quote = quote_length(*rest);
	struct span text = span_skip(*rest, quote);

	if (quote > 0 && span_starts(text, "]"))
		text = span_skip(text, 1);

	size_t blanks = ascii_take(text, ASCII_BLANK).len;
	text = span_skip(text, blanks);
	*rest = text;
	if (span_starts(text, "::") || span_starts(text, "==") ||
	    span_starts(text, "://"))
		return JOINT_NONE;
	if (!ascii_among(ascii_at(text, 0), ":=")) {
		/* An argument vector: "--name", "value" */
		if (quote > 0 && span_starts(text, ","))
			*rest = ascii_skip(span_skip(text, 1), ASCII_BLANK);
		return blanks > 0 || rest->len < text.len ? JOINT_SPACE
		                                          : JOINT_NONE;
	}

	bool two = span_starts(text, "=>") || span_starts(text, ":=");
	bool colon = text.data[0] == ':' && !two;
	*rest = skip_colours(span_skip(text, two ? 2 : 1));
	/* In "a= b=c", a is empty. */
	if (colon || two || blanks > 0)
		*rest = skip_colours(ascii_skip(*rest, ASCII_BLANK));
	return colon && quote == 0 ? JOINT_COLON : JOINT_EQUALS;
}

/* What is inside the quotes that text starts with, or all if they stay open. */
static struct span
quoted_value(struct span text, size_t quote)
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

static bool
starts_pair(struct span text)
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

/* A secret may hold any punctuation, so only a clear sign ends it early. */
static struct span
bare_value(struct span text)
{
	size_t len = 0;

	for (; len < text.len && !ascii_is(text.data[len], ASCII_BLANK);
	     len++) {
		struct span next = span_skip(text, len + 1);

		if (closes_string(span_skip(text, len)) ||
		    (ascii_among(text.data[len], "&;,") && starts_pair(next)) ||
		    (text.data[len] == ',' && span_starts(next, "\"")))
			break;
	}
	while (len > 0 && ascii_among(text.data[len - 1], ",;)}"))
		len--;
	return (struct span){text.data, len};
}

/* The rest of the line, or of the string that the header was quoted in. */
static struct span
header_value(struct span line, struct span name, struct span text)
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

static bool
is_harmless(struct span value)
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

/* As in "cannot refresh token: connection refused". */
static bool
is_sentence(struct span line, struct span name, struct span value)
{
	size_t at = (size_t)(name.data - line.data);
	struct span after = span_between(span_end(value), span_end(line));

	return ascii_at(line, at - 1) == ' ' &&
	       ascii_is(ascii_at(line, at - 2), ASCII_LOWER) &&
	       ascii_is_word(name) && ascii_is_word(value) && after.len > 1 &&
	       after.data[0] == ' ' && !starts_pair(span_skip(after, 1));
}

/* Takes a scheme such as "Bearer " off the text, if it is one of the list. */
static bool
take_scheme(struct span *text, const char *schemes)
{
	struct span scheme = ascii_take(*text, ASCII_NAME);

	if (ascii_at(*text, scheme.len) != ' ' ||
	    !ascii_listed(scheme, schemes))
		return false;
	*text = ascii_skip(span_skip(*text, scheme.len), ASCII_BLANK);
	return true;
}

static bool
opens_object(struct span text)
{
	return span_starts(text, "{") &&
	       (text.len == 1 || ascii_among(text.data[1], " \"'\\"));
}

/* The list of strings that text starts with, if any. */
static struct span
list_value(struct span text)
{
	struct span items = ascii_skip(span_skip(text, 1), ASCII_BLANK);

	if (!span_starts(text, "[") || quote_length(items) == 0)
		return NOTHING;

	const char *end = memchr(items.data, ']', items.len);
	return end != NULL ? span_between(text.data, end + 1) : text;
}

static struct span
unquoted_value(struct span line, struct span name, enum secret_kind kind,
               enum joint joint, struct span text)
{
	struct span list = list_value(text);

	if (list.len > 0 || opens_object(text))
		return list;
	/* Go prints a header as "Authorization:[Bearer value]". */
	struct span inside = span_skip(text, span_starts(text, "["));
	if (take_scheme(&inside, one_word_schemes)) {
		text = inside;
		size_t quote = quote_length(text);

		return quote > 0 ? quoted_value(text, quote) : bare_value(text);
	}
	if (kind == SECRET_AUTHORIZATION && take_scheme(&text, list_schemes))
		return header_value(line, name, text);

	struct span value = bare_value(text);
	if (joint != JOINT_COLON)
		return value;
	if (kind == SECRET_COOKIE && starts_pair(text))
		return header_value(line, name, text);
	if (kind == SECRET_AUTHORIZATION && ascii_is_word(value) &&
	    ascii_at(text, value.len) == ' ') {
		struct span next = bare_value(span_skip(text, value.len + 1));

		if (next.len >= BEARER_MIN && !ascii_is_word(next))
			return next;
	}
	return is_sentence(line, name, value) ? NOTHING : value;
}

/* Whether the name and its joint are enough to say that a secret follows. */
static bool
introduces_secret(struct span name, enum secret_kind kind, enum joint joint,
                  struct span rest)
{
	switch (joint) {
	case JOINT_NONE:
		break;
	case JOINT_EQUALS:
		return kind != SECRET_NONE;
	case JOINT_COLON:
		/* Not the line number after a file's name. */
		return kind > SECRET_DOUBTFUL &&
		       !(rest.data[-1] == ':' &&
		         ascii_find(name, ".") != NULL &&
		         ascii_is(ascii_at(rest, 0), ASCII_DIGIT));
	case JOINT_SPACE:
		if (name.data[0] != '-') /* SQL: PASSWORD 'value' */
			return kind == SECRET_PASSWORD &&
			       quote_length(rest) > 0;
		return kind != SECRET_NONE && !span_starts(name, "--no-") &&
		       !ascii_among(ascii_at(rest, 0), "-|&<>");
	}
	return false;
}

/* curl's "-u user:password". Numbers are a container's user and group. */
static struct span
login_password(struct span rest)
{
	size_t quote = quote_length(rest);
	struct span user = ascii_take(span_skip(rest, quote), ASCII_NAME);

	if (ascii_at(rest, quote + user.len) != ':')
		return NOTHING;

	struct span login =
		quote > 0 ? quoted_value(rest, quote) : bare_value(rest);
	struct span password = span_skip(login, user.len + 1);
	bool ids = ascii_all(user, ASCII_DIGIT) &&
	           ascii_all(password, ASCII_DIGIT);
	return ids || span_starts(password, "//") ? NOTHING : password;
}

/* "<password>value</password>" */
static struct span
element_value(struct span word, struct span rest)
{
	const char *end = memchr(rest.data, '<', rest.len);

	if (end == NULL || secret_name(word) <= SECRET_DOUBTFUL ||
	    !span_starts(span_between(end, span_end(rest)), "</"))
		return NOTHING;
	return span_between(rest.data + 1, end);
}

static struct span
value_after(struct span line, struct span word)
{
	struct span rest = span_between(span_end(word), span_end(line));
	if (span_starts(rest, ">") && word.data > line.data &&
	    word.data[-1] == '<')
		return element_value(word, rest);

	enum joint joint = take_joint(&rest);
	if (joint == JOINT_NONE)
		return NOTHING;
	if (joint == JOINT_SPACE && word.len == 6 &&
	    ascii_starts(word, "bearer")) {
		struct span token = bare_value(rest);

		return token.len >= BEARER_MIN && !ascii_is_word(token)
		               ? token
		               : NOTHING;
	}
	if (span_is(word, "-u") || span_is(word, "--user"))
		return login_password(rest);

	size_t quote = quote_length(rest);
	if (joint == JOINT_SPACE && word.data[0] != '-' && quote == 0)
		return NOTHING;

	enum secret_kind kind = secret_name(word);
	if (!introduces_secret(word, kind, joint, rest))
		return NOTHING;
	if (quote == 0)
		return unquoted_value(line, word, kind, joint, rest);

	struct span value = quoted_value(rest, quote);
	take_scheme(&value, one_word_schemes);
	return value;
}

struct span
shape_pair(struct span line, struct span word)
{
	struct span value = value_after(line, word);

	return value.len > 0 && !is_harmless(value) ? value : NOTHING;
}
