/* Secrets that are known by the name before them. */
#include "atlas/logs/ascii.h"
#include "atlas/logs/secret_name.h"
#include "atlas/logs/shapes.h"
#include "atlas/logs/value.h"

#define BEARER_MIN 8

/* How a name is joined to its value. */
enum joint {
	JOINT_NONE,
	JOINT_EQUALS, /* a=b, "a": b, a => b */
	JOINT_COLON,  /* a: b, which may also be a sentence */
	JOINT_SPACE,  /* --a b */
	JOINT_COMMA,  /* "--a", "b" */
};

static const char one_word_schemes[] =
	"apikey basic bearer bot dpop jwt key negotiate ntlm token ";
static const char list_schemes[] = "aws4-hmac-sha256 digest hawk oauth ";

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

	size_t quote = value_quote(*rest);
	struct span text = span_skip(*rest, quote);

	if (quote > 0 && span_starts(text, "]"))
		text = span_skip(text, 1);

	size_t blanks = ascii_take(text, ASCII_BLANK).len;
	text = span_skip(text, blanks);
	*rest = text;
	if (span_starts(text, "::") || span_starts(text, "==") ||
	    span_starts(text, "://"))
		return JOINT_NONE;
	if (quote > 0 && span_starts(text, ",")) {
		*rest = ascii_skip(span_skip(text, 1), ASCII_BLANK);
		return JOINT_COMMA;
	}
	if (!ascii_among(ascii_at(text, 0), ":="))
		return blanks > 0 ? JOINT_SPACE : JOINT_NONE;

	bool two = span_starts(text, "=>") || span_starts(text, ":=");
	bool colon = text.data[0] == ':' && !two;
	*rest = skip_colours(span_skip(text, two ? 2 : 1));
	/* In "a= b=c", a is empty. */
	if (colon || two || blanks > 0)
		*rest = skip_colours(ascii_skip(*rest, ASCII_BLANK));
	return colon && quote == 0 ? JOINT_COLON : JOINT_EQUALS;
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
	       after.data[0] == ' ' && !value_starts_pair(span_skip(after, 1));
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

static struct span
unquoted_value(struct span line, struct span name, enum secret_kind kind,
               enum joint joint, struct span text)
{
	struct span list = value_list(text);

	if (list.len > 0 || opens_object(text))
		return list;
	/* Go prints a header as "Authorization:[Bearer value]". */
	struct span inside = span_skip(text, span_starts(text, "["));
	if (take_scheme(&inside, kind == SECRET_AUTHORIZATION
	                                 ? one_word_schemes
	                                 : "basic bearer ")) {
		return value_of(inside);
	}
	if (kind == SECRET_AUTHORIZATION && take_scheme(&text, list_schemes))
		return value_of_header(line, name, text);

	struct span value = value_bare(text);
	if (joint != JOINT_COLON)
		return value;
	if (kind == SECRET_COOKIE && value_starts_pair(text))
		return value_of_header(line, name, text);
	if (kind == SECRET_AUTHORIZATION && ascii_is_word(value) &&
	    ascii_at(text, value.len) == ' ') {
		struct span next = value_bare(span_skip(text, value.len + 1));

		if (next.len >= BEARER_MIN && !ascii_is_word(next))
			return next;
	}
	/* A line of YAML, whose value may hold spaces. */
	if (kind == SECRET_PASSWORD &&
	    ascii_all(span_between(line.data, name.data), ASCII_BLANK) &&
	    ascii_find(text, ":") == NULL && ascii_find(text, "=") == NULL &&
	    !span_ends(text, ","))
		return text;
	return is_sentence(line, name, value) ? NOTHING : value;
}

/* Whether the name and its joint are enough to say that a secret follows. */
static bool
introduces_secret(struct span name, enum secret_kind kind, enum joint joint,
                  struct span rest)
{
	bool quoted = value_quote(rest) > 0;
	bool flag = name.data[0] == '-' && !span_starts(name, "--no-");

	switch (joint) {
	case JOINT_NONE:
		break;
	case JOINT_EQUALS:
		return true;
	case JOINT_COLON:
		/* Not the line number after a file's name. */
		return (quoted || kind > SECRET_DOUBTFUL) &&
		       !(rest.data[-1] == ':' &&
		         ascii_find(name, ".") != NULL &&
		         ascii_is(ascii_at(rest, 0), ASCII_DIGIT));
	case JOINT_SPACE:
		if (!flag) /* SQL: PASSWORD 'value' */
			return kind == SECRET_PASSWORD && quoted;
		return !ascii_among(ascii_at(rest, 0), "-|&<>");
	case JOINT_COMMA:
		return flag && quoted &&
		       ascii_at(rest, value_quote(rest)) != '-';
	}
	return false;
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

/* The word, or two words as in "API key". */
static struct span
whole_name(struct span line, struct span word)
{
	struct span before = span_between(line.data, word.data);

	if (!span_ends(before, " ") || !ascii_listed(word, "key "))
		return word;
	before.len--;
	before = ascii_take_last(before, ASCII_LETTER);
	return ascii_listed(before, SECRET_KEY_QUALIFIERS)
	               ? span_between(before.data, span_end(word))
	               : word;
}

static struct span
bearer_token(struct span rest)
{
	struct span token = value_bare(rest);

	return token.len >= BEARER_MIN && !ascii_is_word(token) ? token
	                                                        : NOTHING;
}

static struct span
value_after(struct span line, struct span word)
{
	struct span rest = span_between(span_end(word), span_end(line));

	if (span_starts(rest, ">") && word.data > line.data &&
	    word.data[-1] == '<')
		return element_value(word, rest);

	enum joint joint = take_joint(&rest);
	if (joint == JOINT_SPACE && ascii_listed(word, "bearer "))
		return bearer_token(rest);
	/* {"name": "DB_PASSWORD", "value": "..."} */
	if (joint == JOINT_COMMA && span_starts(rest, "\"value\"")) {
		rest = span_skip(rest, strlen("\"value"));
		joint = take_joint(&rest);
	}

	size_t quote = value_quote(rest);
	if (joint == JOINT_NONE ||
	    (joint == JOINT_SPACE && word.data[0] != '-' && quote == 0))
		return NOTHING;

	enum secret_kind kind = secret_name(whole_name(line, word));
	if (kind == SECRET_NONE || !introduces_secret(word, kind, joint, rest))
		return NOTHING;
	if (quote == 0)
		return unquoted_value(line, word, kind, joint, rest);

	struct span value = value_quoted(rest, quote);
	take_scheme(&value, one_word_schemes);
	return value;
}

struct span
shape_pair(struct span line, struct span word)
{
	struct span value = value_after(line, word);

	return value.len > 0 && !value_is_harmless(value) ? value : NOTHING;
}
