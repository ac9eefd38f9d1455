/*
 * The level of a line that declares none. A word counts only where it is used
 * as a word: not in a path or a name, and not when the line takes it back.
 */
#include "atlas/base/cleanup.h"
#include "atlas/logs/ascii.h"
#include "atlas/logs/frames.h"
#include "atlas/logs/level_rules.h"

/* A message says that it is an error well before this many bytes. */
#define MESSAGE_MAX 1024

enum grammar {
	ANYWHERE,
	COUNTED, /* a plural, which needs a number or a colon */
	EXACT,   /* a code, in capitals */
};

/* Sorted, in lower case. LEVEL_DEBUG marks a low level that comes late. */
static const struct cue {
	char word[ASCII_ROW_WORD];
	enum level level;
	enum grammar grammar;
	const char *then; /* what must follow; choices are split by '|' */
} cues[] = {
	{"aborted", LEVEL_ERROR, ANYWHERE, ""},
	{"aborting", LEVEL_ERROR, ANYWHERE, ""},
	{"already", LEVEL_ERROR, ANYWHERE, " in use"},
	{"and", LEVEL_ERROR, ANYWHERE, " not used"},
	{"can", LEVEL_ERROR, ANYWHERE, "'t "},
	{"cannot", LEVEL_ERROR, ANYWHERE, " "},
	{"could", LEVEL_ERROR, ANYWHERE, " not "},
	{"couldn", LEVEL_ERROR, ANYWHERE, "'t "},
	{"crashed", LEVEL_ERROR, ANYWHERE, ""},
	{"debug", LEVEL_DEBUG, EXACT, " "},
	{"denied", LEVEL_ERROR, ANYWHERE, ""},
	{"deprecated", LEVEL_WARN, ANYWHERE, ""},
	{"deprecation", LEVEL_WARN, ANYWHERE, ""},
	{"eacces", LEVEL_ERROR, EXACT, ""},
	{"eaddrinuse", LEVEL_ERROR, EXACT, ""},
	{"econnrefused", LEVEL_ERROR, EXACT, ""},
	{"econnreset", LEVEL_ERROR, EXACT, ""},
	{"enoent", LEVEL_ERROR, EXACT, ""},
	{"enomem", LEVEL_ERROR, EXACT, ""},
	{"enospc", LEVEL_ERROR, EXACT, ""},
	{"enotfound", LEVEL_ERROR, EXACT, ""},
	{"error", LEVEL_ERROR, ANYWHERE, ""},
	{"errored", LEVEL_ERROR, ANYWHERE, ""},
	{"errors", LEVEL_ERROR, COUNTED, ""},
	{"etimedout", LEVEL_ERROR, EXACT, ""},
	{"exception", LEVEL_ERROR, ANYWHERE, ""},
	{"exited", LEVEL_ERROR, ANYWHERE,
         " with code 1| with code 2| with status 1| with status 2"},
	{"fail", LEVEL_ERROR, EXACT, ""},
	{"failed", LEVEL_ERROR, ANYWHERE, ""},
	{"failing", LEVEL_ERROR, COUNTED, ""},
	{"failure", LEVEL_ERROR, ANYWHERE, ""},
	{"failures", LEVEL_ERROR, COUNTED, ""},
	{"fatal", LEVEL_ERROR, ANYWHERE, ""},
	{"info", LEVEL_DEBUG, EXACT, " "},
	{"killed", LEVEL_ERROR, ANYWHERE, ""},
	{"no", LEVEL_ERROR, ANYWHERE, " such "},
	{"not", LEVEL_ERROR, ANYWHERE, " found| ok "},
	{"out", LEVEL_ERROR, ANYWHERE, " of memory"},
	{"panic", LEVEL_ERROR, ANYWHERE, ""},
	{"panicked", LEVEL_ERROR, ANYWHERE, ""},
	{"refused", LEVEL_ERROR, ANYWHERE, ""},
	{"segfault", LEVEL_ERROR, ANYWHERE, ""},
	{"segmentation", LEVEL_ERROR, ANYWHERE, " fault"},
	{"sigabrt", LEVEL_ERROR, EXACT, ""},
	{"sigsegv", LEVEL_ERROR, EXACT, ""},
	{"timed", LEVEL_ERROR, ANYWHERE, " out"},
	{"traceback", LEVEL_ERROR, ANYWHERE, ""},
	{"unable", LEVEL_ERROR, ANYWHERE, " to "},
	{"undefined", LEVEL_ERROR, ANYWHERE, " reference| method|: "},
	{"unhandled", LEVEL_ERROR, ANYWHERE, ""},
	{"unreachable", LEVEL_ERROR, ANYWHERE, ""},
	{"warn", LEVEL_WARN, EXACT, ""},
	{"warning", LEVEL_WARN, ANYWHERE, ""},
	{"warnings", LEVEL_WARN, COUNTED, ""},
};

/* After a cue, these make it the name of a thing, as in "error handler". */
static const char things[] =
	"boundaries boundary budget callback channel class classes codes "
	"count counter detection filter handler handlers handling hook hooks "
	"level listener log logger logging logs mapper messages middleware "
	"mode monitoring overlay page pages queue rate rates recovery reporter "
	"reporting support template templates threshold tracker tracking "
	"types ";

static const char negations[] = "0 if ignore no non on this without zero ";
static const char nothings[] = "0 false nil no none null ok undefined ";
static const char methods[] = "delete get head options patch post put ";

/* How a line starts that reports success, or echoes a command. */
static const char *const calm_starts[] = {
	"✓", "✔", "√", "✅", "ok ", "=== RUN", "> ", "$ ", "throw ", "raise "};
static const char *const crosses[] = {"⨯", "✘", "✖", "✗", "✕", "❌"};

struct reading {
	struct span text;
	struct span previous; /* word */
	bool negated;         /* "no warnings or errors" */
	bool after_method;    /* of an HTTP request */
};

bool
level_retracted(struct span after)
{
	if (span_starts(after, "(s)"))
		after = span_skip(after, strlen("(s)"));
	/* The name of a package, before its version. */
	if (ascii_fits(after, " v#."))
		return true;
	if (span_starts(after, " ") &&
	    ascii_listed(ascii_take(span_skip(after, 1), ASCII_NAME), things))
		return true;
	after = ascii_skip(after, ASCII_BLANK);
	if (!ascii_among(ascii_at(after, 0), ":="))
		return false;
	after = ascii_skip(span_skip(after, 1), ASCII_BLANK);
	if (span_starts(after, "\"\"") || span_starts(after, "[]") ||
	    span_starts(after, "<nil>"))
		return true;

	struct span value = ascii_take(after, ASCII_ALNUM);
	struct span next = span_skip(after, value.len);
	if (!ascii_listed(value, nothings) || ascii_fits(next, ".#"))
		return false;
	/* Not the first word of a message, as in "error: no route". */
	struct span word = ascii_take(span_skip(next, 1), ASCII_NAME);
	return !span_starts(next, " ") || word.len == 0 ||
	       ascii_among(ascii_at(next, word.len + 1), ":=");
}

/* Whether the word is a part of a path, a flag, a name or quoted data. */
static bool
is_embedded(struct span text, struct span word)
{
	size_t start = (size_t)(word.data - text.data), end = start + word.len;
	char before = ascii_at(text, start - 1), after = ascii_at(text, end);

	if (ascii_is(before, ASCII_QUOTE) && after == before)
		return true;
	if (ascii_among(before, ".:"))
		return ascii_is(ascii_at(text, start - 2), ASCII_LETTER)
		               ? before == '.'
		               : before == ':' &&
		                         ascii_at(text, start - 2) == ':';
	if (ascii_among(before, "/\\-=?&@#$"))
		return true;
	if (after == '(')
		return ascii_at(text, end + 1) != 's';
	if (after == ':')
		return ascii_at(text, end + 1) == ':';
	return ascii_among(after, "/\\-.@") &&
	       ascii_is(ascii_at(text, end + 1), ASCII_ALNUM);
}

static bool
is_negated(const struct reading *reading, struct span word)
{
	struct span previous = reading->previous;
	size_t start = (size_t)(previous.data - reading->text.data);

	if (span_end(previous) + 1 != word.data || word.data[-1] != ' ')
		return false;
	/* Not the end of "10.0.0.0" or "code=0". */
	if (span_is(previous, "0") &&
	    ascii_among(ascii_at(reading->text, start - 1), ".:=-/"))
		return false;
	return reading->negated || ascii_listed(previous, negations);
}

static bool
starts_with_choice(struct span text, const char *choices)
{
	struct span rest = span_of(choices), choice;

	while (span_split(&rest, '|', &choice))
		if (text.len >= choice.len &&
		    strncasecmp(text.data, choice.data, choice.len) == 0)
			return true;
	return choices[0] == '\0';
}

static enum level
cue_level(struct reading *reading, struct span word, struct span after)
{
	const struct cue *cue = ascii_lookup(word, cues);

	if (cue == NULL || !starts_with_choice(after, cue->then) ||
	    (cue->grammar == EXACT && !ascii_all(word, ASCII_UPPER)) ||
	    is_embedded(reading->text, word))
		return LEVEL_NONE;
	if (cue->then[0] != '\0')
		return cue->level;
	if (is_negated(reading, word) || level_retracted(after)) {
		reading->negated = true;
		return LEVEL_INFO;
	}
	if (cue->grammar == COUNTED && !ascii_among(ascii_at(after, 0), ":=") &&
	    !ascii_is(ascii_at(reading->previous, 0), ASCII_DIGIT) &&
	    !ascii_listed(reading->previous, "with ") &&
	    !ascii_all(word, ASCII_UPPER))
		return LEVEL_NONE;
	return cue->level;
}

/* "TypeError: ...", "(RuntimeError)", "DeprecationWarning: ..." */
static enum level
class_level(const struct reading *reading, struct span word, struct span after)
{
	struct span before = span_between(reading->text.data, word.data);
	enum level level = LEVEL_NONE;

	if (span_starts(word, "ERR_") && reading->previous.len == 0)
		return LEVEL_ERROR;
	if (span_ends(word, "Error") || span_ends(word, "Exception") ||
	    (ascii_is(word.data[0], ASCII_UPPER) &&
	     (span_ends(before, ".exceptions.") ||
	      span_ends(before, ".errors.") || span_ends(before, "Error::"))))
		level = LEVEL_ERROR;
	else if (span_ends(word, "Warning"))
		level = LEVEL_WARN;
	if (level == LEVEL_NONE || level_retracted(after))
		return LEVEL_NONE;

	bool qualified = span_ends(before, ".") || span_ends(before, "::");
	if (span_starts(after, ": ") || span_starts(after, " (") ||
	    span_starts(after, " [") || span_starts(after, " {") ||
	    span_starts(after, " at ") || span_is(after, ":"))
		return level;
	if (span_starts(after, ")") && (qualified || span_ends(before, " (")))
		return level;
	return after.len == 0 && (qualified || reading->previous.len == 0 ||
	                          span_ends(before, ": "))
	               ? level
	               : LEVEL_NONE;
}

/* The status in a line of an access log decides, whatever the path is. */
static enum level
status_level(const struct reading *reading, struct span word, struct span after)
{
	struct span before = span_between(reading->text.data, word.data);
	bool in_table = span_ends(before, "| ") && span_starts(after, " |");

	if (word.len != 3 || !ascii_all(word, ASCII_DIGIT) ||
	    !span_ends(before, " ") || !(reading->after_method || in_table) ||
	    !(after.len == 0 || ascii_among(after.data[0], " ,")) ||
	    span_starts(after, " ms") || !ascii_among(word.data[0], "12345"))
		return LEVEL_NONE;
	return ascii_listed(word, "500 502 503 504 ") ? LEVEL_ERROR
	                                              : LEVEL_INFO;
}

static bool
starts_with_any(struct span text, const char *const *starts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (ascii_at(text, 0) == starts[i][0] &&
		    span_starts(text, starts[i]))
			return true;
	return false;
}

/* The highest level of any word; LEVEL_INFO if all were taken back. */
static enum level
level_of_words(struct span text)
{
	struct reading reading = {.text = text, .previous = {text.data, 0}};
	enum level highest = LEVEL_NONE;

	for (struct span rest = text; rest.len > 0 && highest < LEVEL_ERROR;) {
		struct span word = ascii_take(rest, ASCII_IDENT);

		rest = span_skip(rest, word.len > 0 ? word.len : 1);
		if (word.len == 0)
			continue;

		enum level level = status_level(&reading, word, rest);
		if (level != LEVEL_NONE)
			return level;
		if (ascii_is(word.data[0], ASCII_LETTER))
			level = cue_level(&reading, word, rest);
		if (level == LEVEL_NONE && word.len >= strlen("Error"))
			level = class_level(&reading, word, rest);
		/* What follows a level is that level's own text. */
		if (level == LEVEL_DEBUG ||
		    (level == LEVEL_WARN && span_starts(rest, ": ")))
			return level > highest ? level : highest;
		if (level != LEVEL_INFO && reading.negated)
			reading.negated = ascii_listed(word, "and nor or ");
		if (span_starts(rest, " /") && ascii_listed(word, methods))
			reading.after_method = true;
		highest = level > highest ? level : highest;
		reading.previous = word;
	}
	return highest;
}

enum level
level_guessed(struct span text)
{
	struct span message = span_trim(frame_untag(text));

	if (message.len > MESSAGE_MAX)
		message.len = MESSAGE_MAX;
	if ((starts_with_any(message, calm_starts, ARRAY_LEN(calm_starts)) &&
	     !span_ends(message, " FAILED")) ||
	    span_ends(message, "... ok") || frame_is_code(frame_untag(text)))
		return LEVEL_NONE;
	if (span_starts(message, "⚠"))
		return LEVEL_WARN;

	enum level level = level_of_words(message);
	if (level == LEVEL_NONE &&
	    (starts_with_any(message, crosses, ARRAY_LEN(crosses)) ||
	     (span_starts(message, "make") &&
	      ascii_find(message, ": *** ") != NULL)))
		return LEVEL_ERROR;
	return level >= LEVEL_WARN ? level : LEVEL_NONE;
}
