/* Secrets that are known by the name before them. */
#include "atlas/base/ascii.h"
#include "log/mask/mask_extent.h"
#include "log/mask/mask_separator.h"
#include "log/mask/mask_shapes.h"
#include "log/mask/secret_name.h"

#define BEARER_MIN 8
#define GENERATED_MIN 16
#define RANDOM_MIN 12
#define NAMED_RANDOM_MIN 8 /* after a name such as stripeKey */
#define SCHEME_MAX 20

/* How much of a line decides on one name, so that a line takes linear time. */
#define NEARBY 256

/* A longer number after a token's name is no count, line or status. */
#define COUNT_DIGITS 3

static const char one_word_schemes[] =
	"api-key apikey basic bearer bot dpop jwt key negotiate ntlm token ";

/* After "PASSWORD=a", these start a command and not more of the password. */
static const char launchers[] =
	"bash bun bundle cargo deno docker dotnet exec go gradle java just "
	"make mix mvn mysql node npm npx php pnpm poetry psql python python3 "
	"rails ruby sh uv yarn ";

/* These follow a secret's name in that of a task, as in "token:generate". */
static const char task_verbs[] =
	"clear create diff edit generate list reset revoke rotate set show ";

static const char id_labels[] = "account client commit device file fingerprint "
				"id job order org project "
				"request session tenant trace user ";

struct named_value {
	struct span line;
	struct span before; /* the line up to the name */
	struct span name;
	enum secret_kind kind;
	enum separator separator;
	struct span rest; /* the line from the value on */
};

static struct span
after(const struct named_value *pair, struct span value)
{
	return span_between(span_end(value), span_end(pair->line));
}

static struct span
nearby(struct span text)
{
	return (struct span){text.data, text.len < NEARBY ? text.len : NEARBY};
}

static struct span
nearby_end(struct span text)
{
	return span_skip(text, text.len > NEARBY ? text.len - NEARBY : 0);
}

static bool
starts_line(const struct named_value *pair)
{
	return ascii_all(pair->before, ASCII_BLANK);
}

static bool
is_flag(const struct named_value *pair)
{
	return pair->name.data[0] == '-' && !span_starts(pair->name, "--no-");
}

static bool
looks_generated(struct span text)
{
	struct span run = ascii_take(text, ASCII_BASE64 | ASCII_NAME);

	return run.len >= GENERATED_MIN && run.data[0] != '/' &&
	       ascii_count(run, ASCII_DIGIT) > 1 &&
	       ascii_count(run, ASCII_LETTER) > 1;
}

/* "email", "Content-Type" or "API_URL"; random letters have more capitals. */
static bool
looks_like_name(struct span text)
{
	return ascii_all(text, ASCII_LETTER | ASCII_UNDERSCORE | ASCII_DASH) &&
	       (ascii_count(text, ASCII_LOWER) == 0 ||
	        ascii_count(text, ASCII_UPPER) * 4 <= text.len);
}

/* Whether the name is a word of a sentence: "cannot refresh token: ...". */
static bool
ends_sentence(const struct named_value *pair)
{
	struct span before = pair->before;

	return pair->separator == SEPARATOR_COLON && span_ends(before, " ") &&
	       ascii_is(ascii_at(before, before.len - 2), ASCII_LOWER) &&
	       ascii_is_word(pair->name);
}

/* Whether a message follows the name, and not its value. */
static bool
is_sentence(const struct named_value *pair, struct span value)
{
	struct span next = after(pair, value);

	if (pair->separator != SEPARATOR_COLON)
		return false;
	if (allowlist_has_message(pair->rest))
		return true;
	if (!ends_sentence(pair) &&
	    (pair->kind == SECRET_PASSWORD || !ascii_all(value, ASCII_LOWER)))
		return false;
	/* What could not be read: a path, an address or a resource's name. */
	if (pair->kind != SECRET_PASSWORD && !secret_looks_random(value) &&
	    (ascii_find(value, "/") != NULL || span_ends(value, ":") ||
	     ascii_count(value, ASCII_DOT) == 3))
		return true;
	return ascii_is_word(value) && next.len > 1 && next.data[0] == ' ' &&
	       !value_starts_pair(span_skip(next, 1));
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

/* "name=value, ..." after a scheme reaches to the end of the header. */
static bool
starts_parameters(struct span text)
{
	return span_starts(ascii_skip(text, ASCII_NAME), "=");
}

/* Anyone may name a scheme, and a first word that is none is the secret. */
static struct span
other_credentials(const struct named_value *pair, struct span first)
{
	struct span rest = span_skip(after(pair, first), 1);
	struct span second = value_bare(rest);
	bool capital = ascii_is(ascii_at(first, 0), ASCII_UPPER);

	if (!span_starts(after(pair, first), " ") || first.len > SCHEME_MAX ||
	    allowlist_has_value(first) || second.len == 0 ||
	    ascii_is_word(second) ||
	    (!capital && (!ascii_is_word(first) || value_starts_pair(rest))))
		return is_sentence(pair, first) ? NOTHING : first;
	if (starts_parameters(second))
		second = value_of_header(pair->line, pair->name, rest);
	return ascii_is_word(first)
	               ? second
	               : span_between(first.data, span_end(second));
}

/* Whether the line is one of YAML or of env(1), so all the rest is a value. */
static bool
fills_line(const struct named_value *pair, struct span first)
{
	struct span rest = ascii_skip(after(pair, first), ASCII_BLANK);

	if (!starts_line(pair) || span_ends(pair->rest, ",") ||
	    ascii_find(rest, ":") != NULL || ascii_find(rest, "=") != NULL)
		return false;
	return pair->separator == SEPARATOR_COLON ||
	       (ascii_count(pair->name, ASCII_LOWER) == 0 &&
	        !ascii_listed(ascii_take(rest, ASCII_NAME), launchers) &&
	        ascii_find(rest, "/") == NULL &&
	        ascii_find(rest, " -") == NULL);
}

/* People choose passwords, and put spaces in them. */
static struct span
bare_password(const struct named_value *pair, struct span first)
{
	struct span before = pair->before;

	if (pair->separator == SEPARATOR_CELL)
		return span_trim(
			ascii_before(ascii_before(pair->rest, " |"), " │"));
	if (pair->separator != SEPARATOR_SPACE && !allowlist_has_value(first) &&
	    fills_line(pair, first))
		return pair->rest;
	if (pair->separator == SEPARATOR_EQUALS &&
	    (span_ends(before, ", ") ||
	     ascii_among(ascii_at(before, before.len - 1), "({[;")))
		return value_of_field(pair->rest);
	return first;
}

/* Its members have names of their own. */
static bool
opens_object(struct span text)
{
	return span_starts(text, "{") &&
	       (text.len == 1 || ascii_among(text.data[1], " \"'\\"));
}

static struct span
bare_secret(const struct named_value *pair)
{
	struct span text = pair->rest, value = value_bare(text);

	switch (pair->kind) {
	case SECRET_AUTHORIZATION:
		return other_credentials(pair, value);
	case SECRET_PASSWORD:
		return is_sentence(pair, value) ? NOTHING
		                                : bare_password(pair, value);
	case SECRET_COOKIE:
		/* Its attributes are no secret, and explain a failed login. */
		if (ascii_listed(pair->name, "set-cookie ") &&
		    value_starts_pair(text) && text.len < NEARBY &&
		    ascii_find(text, ", ") == NULL)
			return ascii_before(
				value_of_header(pair->line, pair->name, text),
				"; ");
		if (value_starts_pair(text) &&
		    (pair->separator == SEPARATOR_COLON ||
		     span_starts(after(pair, value), ";")))
			return value_of_header(pair->line, pair->name, text);
		break;
	case SECRET_TOKEN:
	case SECRET_AMBIGUOUS:
	case SECRET_IF_RANDOM:
	case SECRET_NONE:
		break;
	}

	bool count = value.len <= COUNT_DIGITS && ascii_all(value, ASCII_DIGIT);
	return count || is_sentence(pair, value) ? NOTHING : value;
}

static struct span
unquoted_value(const struct named_value *pair)
{
	struct span text = pair->rest, list = value_list(text), literal;

	if (list.len > 0 || span_is(text, "[") ||
	    (opens_object(text) && pair->kind != SECRET_COOKIE))
		return list;
	if (pair->separator != SEPARATOR_SPACE &&
	    source_expression(pair->before, text, &literal))
		return literal;
	if (!take_scheme(&text, pair->kind == SECRET_AUTHORIZATION
	                                ? one_word_schemes
	                                : "basic bearer "))
		return bare_secret(pair);
	/* Base64 ends in '=' too, but no quote follows that. */
	return starts_parameters(text) &&
	                       ascii_find(value_bare(text), "=\"") != NULL
	               ? value_of_header(pair->line, pair->name, text)
	               : value_of(text);
}

/* Whether text starts with a word that no sentence would have there. */
static bool
starts_random(struct span text, size_t least)
{
	text = nearby(ascii_skip(span_skip(text, span_starts(text, "[")),
	                         ASCII_BLANK));

	struct span run = ascii_take(span_skip(text, value_quote(text)),
	                             ASCII_BASE64 | ASCII_NAME);
	return run.len >= least && run.data[0] != '/' &&
	       secret_looks_random(run);
}

/* Most words are followed by a space, so this comes before their names. */
static bool
space_may_join(const struct named_value *pair)
{
	return is_flag(pair) || value_quote(pair->rest) > 0 ||
	       span_is(pair->name, "requirepass") ||
	       looks_generated(pair->rest) ||
	       starts_random(pair->rest, BEARER_MIN);
}

/* The quote in log("token: " + token) ends a string, and starts none. */
static bool
ends_string(const struct named_value *pair)
{
	size_t count = 0;

	if (value_quote(pair->rest) != 1 ||
	    !(pair->rest.len == 1 || ascii_among(pair->rest.data[1], " ,)+;")))
		return false;

	struct span before = span_between(pair->line.data, pair->rest.data);
	before = nearby_end(before);
	for (size_t i = 0; i < before.len; i++)
		count += before.data[i] == pair->rest.data[0];
	return count % 2 == 1;
}

/* "auth=oidc" names a method, but "pass=word" is a password. */
static bool
names_method(const struct named_value *pair)
{
	struct span value = value_of(nearby(pair->rest));

	return pair->kind == SECRET_AMBIGUOUS && value.len > 2 &&
	       ascii_all(value, ASCII_LOWER | ASCII_DASH | ASCII_UNDERSCORE) &&
	       !ascii_listed(pair->name, "pass pepper pw pwd salt ");
}

/* A part of a longer name: "auth::token: ", "credentials:edit", an ARN. */
static bool
is_in_path(const struct named_value *pair)
{
	struct span next = ascii_take(nearby(pair->rest), ASCII_NAME);

	if (span_ends(pair->before, "::"))
		return value_quote(pair->rest) == 0 &&
		       ascii_all(next, ASCII_LETTER) &&
		       !secret_looks_random(next);
	return pair->rest.data[-1] == ':' &&
	       (ascii_listed(next, task_verbs) ||
	        (span_ends(pair->before, "${") &&
	         span_starts(pair->rest, "?")) ||
	        span_starts(after(pair, next), ":jar:") ||
	        (span_is(pair->name, "secret") &&
	         ascii_find(nearby_end(pair->before), "arn:aws:") != NULL));
}

/* Go prints an empty field as in {Host:db Password: Port:5432}. */
static bool
is_empty_field(const struct named_value *pair)
{
	struct span next = ascii_take(nearby(pair->rest), ASCII_LETTER);
	struct span word = ascii_take_last(span_trim(nearby_end(pair->before)),
	                                   ASCII_NAME | ASCII_COLON);

	return pair->rest.data[-1] == ' ' &&
	       ascii_is(ascii_at(next, 0), ASCII_UPPER) &&
	       span_starts(after(pair, next), ":") && value_starts_pair(word) &&
	       ascii_find(nearby(pair->rest), "}") != NULL;
}

/* Whether the name and its separator are enough to say that a secret follows.
 */
static bool
introduces_secret(const struct named_value *pair)
{
	struct span rest = pair->rest;
	size_t quote = value_quote(rest);
	bool sure = pair->kind > SECRET_AMBIGUOUS;

	if (ends_string(pair) || names_method(pair))
		return false;
	if (pair->kind == SECRET_IF_RANDOM)
		return pair->separator != SEPARATOR_SPACE &&
		       starts_random(rest, NAMED_RANDOM_MIN) &&
		       ascii_find(value_of(nearby(rest)), "/") == NULL;
	switch (pair->separator) {
	case SEPARATOR_NONE:
		break;
	case SEPARATOR_EQUALS:
		/* Go's Post "http://a/token": connection refused */
		return quote > 0 || !span_ends(pair->before, "/") ||
		       !span_starts(after(pair, pair->name), "\": ");
	case SEPARATOR_COLON:
		/* The line number after a file's name. */
		if (rest.data[-1] == ':' &&
		    ascii_find(pair->name, ".") != NULL &&
		    ascii_is(ascii_at(rest, 0), ASCII_DIGIT))
			return false;
		if (is_in_path(pair) || is_empty_field(pair) ||
		    (span_is(pair->name, "PASS") &&
		     span_ends(pair->before, "--- ")))
			return false;
		/* "pass" in YAML, and as openssl(1) takes it. */
		return sure || quote > 0 || starts_random(rest, BEARER_MIN) ||
		       (ascii_listed(pair->name, "otp pin ") &&
		        ascii_fits(rest, "###")) ||
		       (span_is(pair->name, "pass") &&
		        (starts_line(pair) || rest.data[-1] == ':'));
	case SEPARATOR_SPACE:
		if (is_flag(pair))
			return !ascii_among(ascii_at(rest, 0), "-|&<>") &&
			       !span_starts(rest, "string  "); /* help */
		if (quote > 0) /* SQL: PASSWORD 'value' */
			return pair->kind == SECRET_PASSWORD;
		return sure && !span_ends(pair->before, "/");
	case SEPARATOR_CELL:
		/* Not a row of titles, a pipeline, or a tag before a line. */
		return sure &&
		       (quote > 0 || !looks_like_name(value_bare(rest))) &&
		       (ascii_find(pair->before, "|") != NULL ||
		        ascii_find(pair->before, "│") != NULL ||
		        after(pair, value_bare(rest)).len == 0);
	case SEPARATOR_COMMA:
		if (quote == 0 || is_flag(pair))
			return quote > 0 && ascii_at(rest, quote) != '-';
		/* A name and its value, unless it is a list of names. */
		return (sure || span_ends(pair->name, "_SALT")) &&
		       !looks_like_name(value_quoted(rest, quote));
	}
	return false;
}

/* Some names take a second word, or their place, to be a secret's. */
static enum secret_kind
kind_of(const struct named_value *pair)
{
	struct span before = pair->before;

	/* In a connection string, it is not the working directory. */
	if (span_is(pair->name, "PWD") && span_ends(before, ";"))
		return SECRET_PASSWORD;
	if (!ascii_listed(pair->name, "code key "))
		return secret_name(pair->name);
	if (span_ends(before, "?") || span_ends(before, "&"))
		return looks_generated(pair->rest) ? SECRET_TOKEN : SECRET_NONE;
	if (!span_ends(before, " ") || !ascii_listed(pair->name, "key "))
		return SECRET_NONE;
	before.len--;
	return ascii_listed(ascii_take_last(before, ASCII_LETTER),
	                    SECRET_KEY_QUALIFIERS)
	               ? SECRET_TOKEN
	               : SECRET_NONE;
}

/* "<password>value</password>", perhaps with a prefix and attributes. */
static struct span
element_value(const struct named_value *pair)
{
	struct span open = pair->before;

	if (span_ends(open, ":")) {
		open.len--;
		open.len -= ascii_take_last(open, ASCII_NAME).len;
	}
	if (!span_ends(open, "<") ||
	    secret_name(pair->name) <= SECRET_AMBIGUOUS)
		return NOTHING;

	size_t tag = ascii_before(nearby(pair->rest), ">").len + 1;
	struct span value = ascii_before(span_skip(pair->rest, tag), "<");

	return span_starts(after(pair, value), "</") ? value : NOTHING;
}

/* Erlang's {name,"value"} and Elixir's {:name, "value"}. */
static struct span
tuple_value(const struct named_value *pair)
{
	struct span text = value_unwrapped(
		ascii_skip(span_skip(pair->rest, 1), ASCII_BLANK));

	return value_quote(text) > 0 &&
	                       (secret_name(pair->name) > SECRET_AMBIGUOUS ||
	                        span_is(pair->name, "bearer"))
	               ? value_of(text)
	               : NOTHING;
}

static struct span
bearer_token(struct span rest)
{
	struct span token = value_bare(rest);

	/* A challenge, as in WWW-Authenticate, has parameters and no token. */
	return token.len >= BEARER_MIN && !ascii_is_word(token) &&
	                       ascii_find(token, "=\"") == NULL
	               ? token
	               : NOTHING;
}

/*
 * A random word soon after a name, as in "API key provided: ...", "Password
 * ..... ..." and "/reset-password/...", unless it is said to be an id.
 */
static struct span
value_further_on(struct named_value *pair)
{
	const size_t words_max = 3;
	struct span rest = after(pair, pair->name), word = NOTHING;
	size_t least = GENERATED_MIN;

	for (size_t i = 0; i < words_max && span_starts(rest, " ") &&
	                   ascii_is(ascii_at(rest, 1), ASCII_LOWER);
	     i++) {
		word = ascii_take(span_skip(rest, 1), ASCII_LETTER);
		rest = span_skip(rest, word.len + 1);
	}
	if (word.len > 0
	            ? !span_starts(rest, ": ") || ascii_listed(word, id_labels)
	            : !span_starts(rest, " ...") && !span_starts(rest, "/"))
		return NOTHING;
	rest = ascii_skip(span_skip(rest, 1), ASCII_BLANK | ASCII_DOT);
	pair->kind = kind_of(pair);
	if (pair->kind == SECRET_PASSWORD && rest.data[-1] == ' ')
		least = BEARER_MIN;

	struct span value = ascii_take(rest, ASCII_IDENT);
	return pair->kind > SECRET_AMBIGUOUS && starts_random(value, least)
	               ? ascii_take(rest, ASCII_IDENT | ASCII_DASH |
	                                          (rest.data[-1] == ' '
	                                                   ? ASCII_PLUS_SLASH
	                                                   : 0))
	               : NOTHING;
}

/* Redis's monitor shows "AUTH" "user" "password". */
static struct span
last_argument(struct span rest)
{
	struct span first = value_of(rest),
		    next = span_skip(rest, first.len + 2);

	next = span_skip(next, span_starts(next, ","));
	return span_starts(next, " ") && value_quote(span_skip(next, 1)) > 0
	               ? value_of(span_skip(next, 1))
	               : first;
}

static struct span
value_in(struct named_value *pair)
{
	struct span element = element_value(pair);

	if (element.len > 0)
		return element;
	if (span_starts(pair->rest, ",") &&
	    (span_ends(pair->before, "{") || span_ends(pair->before, "{:")))
		return tuple_value(pair);
	/* MySQL's IDENTIFIED BY 'value' */
	if (ascii_starts(pair->rest, " by ") &&
	    value_quote(span_skip(pair->rest, strlen(" by "))) > 0 &&
	    (ascii_listed(pair->name, "identified ") ||
	     span_ends(pair->name, "_password")))
		return value_of(span_skip(pair->rest, strlen(" by ")));
	if (span_is(pair->name, "AUTH") && span_starts(pair->rest, "\" \""))
		return last_argument(span_skip(pair->rest, 2));

	/* HTTPBasicAuth('user', 'password') */
	if (span_ends(pair->name, "Auth") && span_starts(pair->rest, "(") &&
	    value_quote(span_skip(pair->rest, 1)) > 0)
		return last_argument(span_skip(pair->rest, 1));

	pair->separator = separator_take(&pair->rest);
	if (pair->separator == SEPARATOR_NONE)
		return NOTHING;
	if (pair->separator == SEPARATOR_SPACE &&
	    ascii_listed(pair->name, "bearer "))
		return bearer_token(pair->rest);
	if (pair->separator == SEPARATOR_SPACE && span_is(pair->name, "Basic"))
		return starts_random(pair->rest, RANDOM_MIN)
		               ? bearer_token(pair->rest)
		               : NOTHING;

	pair->rest = value_unwrapped(pair->rest);
	if (pair->separator == SEPARATOR_SPACE && !space_may_join(pair))
		return NOTHING;
	pair->kind = kind_of(pair);
	if (pair->kind == SECRET_NONE || !introduces_secret(pair))
		return NOTHING;
	if (value_quote(pair->rest) == 0)
		return unquoted_value(pair);

	struct span value = value_of(pair->rest);
	take_scheme(&value, one_word_schemes);
	return value;
}

struct span
shape_pair(struct span line, struct span word)
{
	/* The letter of a "\n" is no part of the name after it. */
	if (word.len > 1 && ascii_among(word.data[0], "nt") &&
	    span_ends(span_between(line.data, word.data), "\\") &&
	    secret_name(word) == SECRET_NONE)
		word = span_skip(word, 1);

	struct named_value pair = {
		.line = line,
		.before = span_between(line.data, word.data),
		.name = word,
		.rest = span_between(span_end(word), span_end(line)),
	};
	struct span value = value_in(&pair);

	if (value.len == 0)
		value = value_further_on(&pair);
	if (value.len == 0)
		return NOTHING;
	/* shape_inline_key() has to see this, to hide what follows. */
	if (span_ends(value, KEY_BEGIN))
		value.len -= strlen(KEY_BEGIN);
	return allowlist_has_value(value) ||
	                       allowlist_starts_placeholder(
				       span_between(value.data, span_end(line)))
	               ? NOTHING
	               : value;
}
