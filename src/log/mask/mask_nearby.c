/*
 * Secrets that stand near a word for one, in a sentence, a command or a format
 * that has no rule of its own. With so little to go by, the value has to look
 * like a secret too.
 */
#include "atlas/base/ascii.h"
#include "atlas/base/cleanup.h"
#include "log/mask/mask_extent.h"
#include "log/mask/mask_shapes.h"
#include "log/mask/secret_name.h"

#include <sys/param.h>

#define REACH 56 /* from the word to the value */
#define KEY_MIN 20
#define KEY_LOOKED_AT 64
#define HEX_KEY_MIN 32
#define PASSWORD_MIN 8
#define STATEMENT_MAX 400

/* These hint at a key, but too weakly to count in a name. */
static const char hints[] =
	"assertion bearer invite key login psk recovery "
	"samlresponse secretstr securestring session signature "
	"verifier ";

/* After these, a random word names something. */
static const char labels[] = "account by client commit container correlation "
			     "device digest etag file fingerprint for from "
			     "hash id integrity job kid order org project "
			     "public req request sha span "
			     "tenant trace user ";

/* After these, a quoted word is no password. */
static const char identities[] =
	"algorithm database db host login name role type username ";

/* In a sentence, a password follows one of these. */
static const char password_leads[] = "be by is now to was ";

/* Random text changes between digits, capitals and small letters far more often
 * than a name in camel case does. */
static bool
is_key(struct span word, bool may_be_hex)
{
	const unsigned classes[] = {ASCII_DIGIT, ASCII_UPPER, ASCII_LOWER};
	size_t changes = 0;

	word.len = word.len < KEY_LOOKED_AT ? word.len : KEY_LOOKED_AT;
	if (word.len < KEY_MIN || ascii_count(word, ASCII_DIGIT) == 0)
		return false;
	if (ascii_all(word, ASCII_HEX | ASCII_DASH))
		return may_be_hex && word.len >= HEX_KEY_MIN &&
		       ascii_all(word, ASCII_HEX);
	for (size_t i = 1; i < word.len; i++)
		for (size_t c = 0; c < ARRAY_LEN(classes); c++)
			changes += ascii_is(word.data[i - 1], classes[c]) &&
			           ascii_is(word.data[i],
			                    ASCII_ALNUM & ~classes[c]);
	return changes * 3 > word.len;
}

static bool
is_password(struct span word)
{
	return word.len >= PASSWORD_MIN && secret_looks_random(word) &&
	       ascii_count(word, ASCII_UPPER) > 0 &&
	       ascii_count(word, ASCII_LOWER) > 0 &&
	       ascii_count(word, ASCII_DIGIT) > 0 &&
	       ascii_find(word, "/") == NULL && !value_starts_pair(word);
}

/* The last word of a text, or the last part of a name such as "userId". */
static struct span
last_word(struct span text)
{
	while (text.len > 0 && !ascii_is(text.data[text.len - 1], ASCII_LETTER))
		text.len--;
	return span_ends(text, "Id") ? SPAN("id")
	                             : ascii_take_last(text, ASCII_LETTER);
}

/* The value that "INSERT INTO t (a, password) VALUES (...)" gives the column.
 */
static struct span
inserted_value(struct span line, struct span column)
{
	struct span rest = span_between(span_end(column), span_end(line));
	size_t commas = 0;

	rest.len = rest.len < STATEMENT_MAX ? rest.len : STATEMENT_MAX;
	rest = span_skip(rest, ascii_before(rest, ")").len);
	if (!ascii_starts(rest, ") values ("))
		return NOTHING;
	for (const char *at = column.data; at > line.data && at[-1] != '(' &&
	                                   column.data - at < STATEMENT_MAX;
	     at--)
		commas += at[-1] == ',';
	return value_argument(span_skip(rest, strlen(") values ")), commas);
}

/* Unlike "OAuth2Client", in which only a capital follows a digit. */
static bool
is_chosen_password(struct span word)
{
	bool odd = !ascii_is(ascii_at(word, word.len - 1), ASCII_LETTER);

	for (size_t i = 1; i < word.len; i++)
		odd |= ascii_is(word.data[i - 1], ASCII_DIGIT) &&
		       ascii_is(word.data[i], ASCII_LOWER);
	return odd && is_password(word) && ascii_find(word, " ") == NULL &&
	       ascii_find(word, ".") == NULL;
}

static struct span
value_near(struct span line, struct span word, enum secret_kind kind)
{
	struct span rest = span_between(span_end(word), span_end(line));

	/* A session's id is as good as a key. */
	rest = span_skip(rest, ascii_starts(rest, " id") &&
	                                       ascii_listed(word, "session ")
	                               ? strlen(" id")
	                               : 0);
	for (const char *start = rest.data; rest.len > 0 &&
	                                    rest.data - start < REACH &&
	                                    !span_starts(rest, "[masked");) {
		struct span run = ascii_take(rest, ASCII_IDENT | ASCII_DASH |
		                                           ASCII_PLUS_SLASH);
		struct span before = span_between(start, rest.data);
		struct span lead = last_word(before);
		struct span after = span_skip(rest, run.len);

		if (run.len > 0 && !ascii_listed(lead, labels) &&
		    run.data[0] != '/' &&
		    !(span_starts(after, ".") &&
		      ascii_is(ascii_at(after, 1), ASCII_LETTER)) &&
		    is_key(run, kind > SECRET_AMBIGUOUS ||
		                        ascii_find(word, "ignature") != NULL ||
		                        span_is(before, "?t=")))
			return run;
		if (kind == SECRET_PASSWORD && span_ends(before, " ") &&
		    (ascii_listed(lead, password_leads) ||
		     span_ends(before, ": ")) &&
		    !ascii_listed(lead, labels) && is_password(value_of(rest)))
			return value_of(rest);

		struct span near = {rest.data, MIN(rest.len, KEY_LOOKED_AT)};

		if (kind >= SECRET_AMBIGUOUS && value_quote(near) > 0 &&
		    !ascii_listed(lead, labels) &&
		    !ascii_listed(lead, identities) &&
		    is_chosen_password(value_of(near)))
			return value_of(rest);
		rest = span_skip(rest, run.len > 0 ? run.len : 1);
	}
	return NOTHING;
}

struct span
shape_nearby(struct span line, struct span word)
{
	enum secret_kind kind = secret_name(word);
	struct span value = NOTHING;

	if (span_ends(span_between(line.data, word.data), "[masked:") ||
	    (kind == SECRET_NONE && !(ascii_listed(word, hints) ||
	                              ascii_listed(last_word(word), hints))))
		return NOTHING;
	if (ascii_listed(word, "key ") &&
	    ascii_listed(last_word(span_between(line.data, word.data)),
	                 SECRET_KEY_QUALIFIERS))
		kind = SECRET_TOKEN;
	if (kind > SECRET_AMBIGUOUS)
		value = inserted_value(line, word);
	if (value.len == 0)
		value = value_near(line, word, kind);
	return allowlist_has_value(value) ? NOTHING : value;
}
