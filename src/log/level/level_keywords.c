/*
 * Words that suggest a level. One counts only where it is used as a word: not
 * in a path or a name, and not when the line negates it.
 */
#include "log/level/level_rules.h"

#include "atlas/base/ascii.h"

#include <stdio.h>

enum keyword_use {
	ANYWHERE,
	COUNTED,  /* a plural, which needs a number or a colon */
	CAPITALS, /* a code */
};

/* Sorted, in lower case. LEVEL_DEBUG marks a low level that comes late. */
static const struct keyword {
	char word[ASCII_ROW_WORD];
	enum level level;
	enum keyword_use use;
	const char *then; /* what must follow: '|' is or, '#' is 1 to 9 */
} keywords[] = {
	{"aborted", LEVEL_ERROR, ANYWHERE, ""},
	{"aborting", LEVEL_ERROR, ANYWHERE, ""},
	{"already", LEVEL_ERROR, ANYWHERE, " in use"},
	{"and", LEVEL_ERROR, ANYWHERE, " not used"},
	{"can", LEVEL_ERROR, ANYWHERE, "'t "},
	{"cannot", LEVEL_ERROR, ANYWHERE, " "},
	{"could", LEVEL_ERROR, ANYWHERE, " not "},
	{"couldn", LEVEL_ERROR, ANYWHERE, "'t "},
	{"crash", LEVEL_ERROR, CAPITALS, ""},
	{"crashed", LEVEL_ERROR, ANYWHERE, ""},
	{"deadline", LEVEL_ERROR, ANYWHERE, " exceeded"},
	{"debug", LEVEL_DEBUG, CAPITALS, " "},
	{"denied", LEVEL_ERROR, ANYWHERE, ""},
	{"deprecated", LEVEL_WARN, ANYWHERE, ""},
	{"deprecation", LEVEL_WARN, ANYWHERE, ""},
	{"does", LEVEL_ERROR, ANYWHERE, " not exist"},
	{"eacces", LEVEL_ERROR, CAPITALS, ""},
	{"eaddrinuse", LEVEL_ERROR, CAPITALS, ""},
	{"econnrefused", LEVEL_ERROR, CAPITALS, ""},
	{"econnreset", LEVEL_ERROR, CAPITALS, ""},
	{"enoent", LEVEL_ERROR, CAPITALS, ""},
	{"enomem", LEVEL_ERROR, CAPITALS, ""},
	{"enospc", LEVEL_ERROR, CAPITALS, ""},
	{"enotfound", LEVEL_ERROR, CAPITALS, ""},
	{"error", LEVEL_ERROR, ANYWHERE, ""},
	{"errored", LEVEL_ERROR, ANYWHERE, ""},
	{"errors", LEVEL_ERROR, COUNTED, ""},
	{"etimedout", LEVEL_ERROR, CAPITALS, ""},
	{"exception", LEVEL_ERROR, ANYWHERE, ""},
	{"exit", LEVEL_ERROR, ANYWHERE,
         " code #| code: #| status #| status: #"},
	{"exited", LEVEL_ERROR, ANYWHERE, " with code #| with status #"},
	{"fail", LEVEL_ERROR, CAPITALS, ""},
	{"failed", LEVEL_ERROR, ANYWHERE, ""},
	{"failing", LEVEL_ERROR, COUNTED, ""},
	{"failure", LEVEL_ERROR, ANYWHERE, ""},
	{"failures", LEVEL_ERROR, COUNTED, ""},
	{"falling", LEVEL_WARN, ANYWHERE, " back"},
	{"fatal", LEVEL_ERROR, ANYWHERE, ""},
	{"info", LEVEL_DEBUG, CAPITALS, " "},
	{"killed", LEVEL_ERROR, ANYWHERE, ""},
	{"no", LEVEL_ERROR, ANYWHERE, " such | module named| space left"},
	{"not", LEVEL_ERROR, ANYWHERE, " found| ok "},
	{"obsolete", LEVEL_WARN, ANYWHERE, ""},
	{"out", LEVEL_ERROR, ANYWHERE, " of memory"},
	{"outdated", LEVEL_WARN, ANYWHERE, ""},
	{"panic", LEVEL_ERROR, ANYWHERE, ""},
	{"panicked", LEVEL_ERROR, ANYWHERE, ""},
	{"passed", LEVEL_DEBUG, CAPITALS, ""},
	{"refused", LEVEL_ERROR, ANYWHERE, ""},
	{"retrying", LEVEL_WARN, ANYWHERE, " in | after |."},
	{"segfault", LEVEL_ERROR, ANYWHERE, ""},
	{"segmentation", LEVEL_ERROR, ANYWHERE, " fault"},
	{"sigabrt", LEVEL_ERROR, CAPITALS, ""},
	{"sigsegv", LEVEL_ERROR, CAPITALS, ""},
	{"timed", LEVEL_ERROR, ANYWHERE, " out"},
	{"traceback", LEVEL_ERROR, ANYWHERE, ""},
	{"unable", LEVEL_ERROR, ANYWHERE, " to "},
	{"unbound", LEVEL_ERROR, ANYWHERE, " variable"},
	{"uncaught", LEVEL_ERROR, ANYWHERE, ""},
	{"undefined", LEVEL_ERROR, ANYWHERE, " reference| method|: "},
	{"unhandled", LEVEL_ERROR, ANYWHERE, ""},
	{"unreachable", LEVEL_ERROR, ANYWHERE, ""},
	{"warn", LEVEL_WARN, CAPITALS, ""},
	{"warning", LEVEL_WARN, ANYWHERE, ""},
	{"warnings", LEVEL_WARN, COUNTED, ""},
};

/* After a keyword, these make it the name of a thing, as in "error handler". */
static const char compound_nouns[] =
	"boundaries boundary budget callback channel class classes codes "
	"count counter detection detector filter handler handlers handling "
	"hook hooks "
	"level listener log logger logging logs mapper messages middleware "
	"mode monitoring overlay page pages queue rate rates recovery reporter "
	"reporting support template templates threshold tracker tracking "
	"tracing types ";

static const char negations[] = "0 if ignore no non on this without zero ";
static const char empty_values[] = "0 false nil no none null ok undefined ";

bool
keyword_cancelled(struct span after)
{
	if (span_starts(after, "(s)"))
		after = span_skip(after, strlen("(s)"));
	/* The name of a package, before its version. */
	if (ascii_fits(after, " v#."))
		return true;
	if (span_starts(after, " ") &&
	    ascii_listed(ascii_take(span_skip(after, 1), ASCII_NAME),
	                 compound_nouns))
		return true;
	/* "failed 0 |", "error 0.03" and "Failed requests: 0" */
	if (ascii_fits(after, " 0.#") || span_is(after, " 0") ||
	    span_starts(after, " 0 |") || span_starts(after, " 0,"))
		return true;
	after = ascii_skip(after, ASCII_BLANK);

	struct span noun = ascii_take(after, ASCII_LOWER);
	if (span_ends(noun, "s") && ascii_at(after, noun.len) == ':' &&
	    span_is(span_trim(span_skip(after, noun.len + 1)), "0"))
		return true;
	if (!ascii_among(ascii_at(after, 0), ":="))
		return false;
	after = ascii_skip(span_skip(after, 1), ASCII_BLANK);
	if (span_starts(after, "\"\"") || span_starts(after, "[]") ||
	    span_starts(after, "<nil>"))
		return true;

	struct span value = ascii_take(after, ASCII_ALNUM);
	struct span next = span_skip(after, value.len);
	/* A measurement, as in "mean squared error: 0.02". */
	if (ascii_all(value, ASCII_DIGIT) && ascii_fits(next, ".#"))
		next = ascii_skip(span_skip(next, 1), ASCII_DIGIT);
	else if (!ascii_listed(value, empty_values))
		return false;
	if (ascii_fits(next, ".#"))
		return false;
	/* Not the first word of a message, as in "error: no route". */
	struct span word = ascii_take(span_skip(next, 1), ASCII_NAME);
	return !span_starts(next, " ") || word.len == 0 ||
	       ascii_among(ascii_at(next, word.len + 1), ":=");
}

/* Whether the word is a part of a path, a flag, a name or quoted data. */
static bool
is_embedded(const struct word_context *context)
{
	char before = ascii_at(context->before, context->before.len - 1);
	char earlier = ascii_at(context->before, context->before.len - 2);
	char after = ascii_at(context->after, 0);
	char later = ascii_at(context->after, 1);

	if (ascii_is(before, ASCII_QUOTE) && after == before)
		return true;
	if (before == '.')
		return context->before.len == 1 ||
		       (ascii_is(ascii_at(context->previous, 0),
		                 ASCII_LETTER) &&
		        ascii_is(earlier, ASCII_IDENT));
	if (before == ':')
		return earlier == ':';
	if (ascii_among(before, "/\\-?&@#$") ||
	    (before == '=' && earlier != '=' && earlier != '\0'))
		return true;
	if (after == '(')
		return later != 's';
	if (after == ':')
		return later == ':';
	return ascii_among(after, "/\\-.@") && ascii_is(later, ASCII_ALNUM);
}

static bool
is_counted(const struct word_context *context)
{
	return ascii_is(ascii_at(context->previous, 0), ASCII_DIGIT) &&
	       span_end(context->previous) + 1 == context->word.data;
}

static bool
is_negated(const struct word_context *context)
{
	struct span before = context->before, previous = context->previous;

	if (span_end(previous) + 1 != context->word.data ||
	    !span_ends(before, " "))
		return false;
	/* Not the end of "10.0.0.0" or "code=0". */
	if (span_is(previous, "0") &&
	    ascii_among(ascii_at(before, before.len - strlen(".0 ")), ".:=-/"))
		return false;
	/* "0 tests failed" */
	before.len -= previous.len + 1;
	if (span_ends(previous, "s") &&
	    (span_is(before, "0 ") || span_ends(before, " 0 ")) &&
	    ascii_listed(context->word, "failed failing "))
		return true;
	/* "level set to WARN" */
	if (span_is(previous, "to") && ascii_all(context->word, ASCII_UPPER))
		return true;
	return context->negated || ascii_listed(previous, negations);
}

/* "failed jobs" and "error reports" name things; "2 failed jobs" failed. */
static bool
describes_plural(const struct word_context *context)
{
	struct span noun =
		ascii_take(span_skip(context->after, 1), ASCII_LOWER);
	char next = ascii_at(context->after, 1 + noun.len);

	return span_starts(context->after, " ") && noun.len > 3 &&
	       span_ends(noun, "s") &&
	       !ascii_among(noun.data[noun.len - 2], "aisu") &&
	       (next == '\0' || ascii_among(next, " ,)")) &&
	       !ascii_all(context->word, ASCII_UPPER) &&
	       !ascii_listed(noun, "happens occurs persists times ") &&
	       ascii_listed(context->word, "error exception failed failure "
	                                   "warning ") &&
	       !is_counted(context);
}

static bool
starts_with_choice(struct span text, const char *choices)
{
	struct span rest = span_of(choices), choice;

	while (span_split(&rest, '|', &choice)) {
		size_t len = 0;

		for (; len < choice.len; len++) {
			char c = ascii_lower(ascii_at(text, len));

			if (choice.data[len] == '#' ? c < '1' || c > '9'
			                            : c != choice.data[len])
				break;
		}
		if (len == choice.len)
			return true;
	}
	return choices[0] == '\0';
}

static bool
fits_use(const struct word_context *context, enum keyword_use use)
{
	struct span word = context->word, after = context->after;

	switch (use) {
	case ANYWHERE:
		break;
	case COUNTED:
		if (span_starts(after, "="))
			return ascii_fits(after, "=#") ||
			       span_starts(after, "=[");
		return span_starts(after, ":") ||
		       ascii_is(ascii_at(context->previous, 0), ASCII_DIGIT) ||
		       ascii_listed(context->previous, "many with ") ||
		       ascii_all(word, ASCII_UPPER);
	case CAPITALS:
		return ascii_all(word, ASCII_UPPER);
	}
	return true;
}

enum level
keyword_level(const struct word_context *context)
{
	const struct keyword *keyword = ascii_lookup(context->word, keywords);

	if (keyword == NULL ||
	    !starts_with_choice(context->after, keyword->then) ||
	    is_embedded(context))
		return LEVEL_NONE;
	if (keyword->then[0] == '\0' &&
	    (is_negated(context) || keyword_cancelled(context->after) ||
	     describes_plural(context)))
		return LEVEL_INFO;
	return fits_use(context, keyword->use) ? keyword->level : LEVEL_NONE;
}

void
keyword_hints(struct level_hints *hints)
{
	for (size_t i = 0; i < ARRAY_LEN(keywords); i++) {
		const struct keyword *keyword = &keywords[i];
		struct span rest = span_of(keyword->then), next = rest;

		do {
			char text[NEEDLE_MAX];

			span_split(&rest, '|', &next);
			snprintf(text, sizeof(text), "%.15s%.*s", keyword->word,
			         SPAN_ARGS(next));
			level_hint(hints, keyword->level, text, true);
		} while (rest.len > 0);
	}
}
