/*
 * Loggers put the level among the first fields of a line, before the message.
 * The fields differ from one to the next, so this looks for a level's name that
 * stands as a field does, and gives up once the text reads as a sentence.
 */
#include "atlas/base/ascii.h"
#include "log/level/level_rules.h"

#include <stdio.h>

/* No logger's fields are longer, in bytes, or hold more plain words. */
#define FIELDS_MAX 200
#define PROSE_MAX 3

/* How a name must be set off to count as a level. Each includes the next. */
enum markup {
	MARKUP_NONE,
	MARKUP_LEADING,  /* error Command failed */
	MARKUP_LABEL,    /* error: */
	MARKUP_CAPITALS, /* ERROR */
	MARKUP_FIELD,    /* [error], level=error, ERROR: */
};

static const struct level_word {
	char word[ASCII_ROW_WORD];
	enum level level;
	enum markup least;
} names[] = {
	{"alert", LEVEL_ERROR, MARKUP_CAPITALS},
	{"crit", LEVEL_ERROR, MARKUP_LABEL},
	{"critical", LEVEL_ERROR, MARKUP_LABEL},
	{"dbg", LEVEL_DEBUG, MARKUP_CAPITALS},
	{"dbug", LEVEL_DEBUG, MARKUP_LABEL},
	{"debu", LEVEL_DEBUG, MARKUP_CAPITALS},
	{"debug", LEVEL_DEBUG, MARKUP_LEADING},
	{"detail", LEVEL_INFO, MARKUP_FIELD},
	{"dpanic", LEVEL_ERROR, MARKUP_CAPITALS},
	{"emerg", LEVEL_ERROR, MARKUP_LABEL},
	{"emergency", LEVEL_ERROR, MARKUP_CAPITALS},
	{"eror", LEVEL_ERROR, MARKUP_CAPITALS},
	{"err", LEVEL_ERROR, MARKUP_CAPITALS},
	{"erro", LEVEL_ERROR, MARKUP_CAPITALS},
	{"error", LEVEL_ERROR, MARKUP_LEADING},
	{"fail", LEVEL_ERROR, MARKUP_LABEL},
	{"fata", LEVEL_ERROR, MARKUP_CAPITALS},
	{"fatal", LEVEL_ERROR, MARKUP_LEADING},
	{"fine", LEVEL_DEBUG, MARKUP_CAPITALS},
	{"finer", LEVEL_DEBUG, MARKUP_CAPITALS},
	{"finest", LEVEL_DEBUG, MARKUP_CAPITALS},
	{"ftl", LEVEL_ERROR, MARKUP_CAPITALS},
	{"help", LEVEL_INFO, MARKUP_LABEL},
	{"hint", LEVEL_INFO, MARKUP_LABEL},
	{"inf", LEVEL_INFO, MARKUP_CAPITALS},
	{"info", LEVEL_INFO, MARKUP_LEADING},
	{"information", LEVEL_INFO, MARKUP_LABEL},
	{"log", LEVEL_INFO, MARKUP_CAPITALS},
	{"note", LEVEL_INFO, MARKUP_LABEL},
	{"notice", LEVEL_INFO, MARKUP_LEADING},
	{"panic", LEVEL_ERROR, MARKUP_LABEL},
	{"pass", LEVEL_INFO, MARKUP_CAPITALS},
	{"severe", LEVEL_ERROR, MARKUP_LABEL},
	{"silly", LEVEL_DEBUG, MARKUP_LEADING},
	{"statement", LEVEL_INFO, MARKUP_FIELD},
	{"success", LEVEL_INFO, MARKUP_CAPITALS},
	{"trace", LEVEL_DEBUG, MARKUP_CAPITALS},
	{"trc", LEVEL_DEBUG, MARKUP_CAPITALS},
	{"trce", LEVEL_DEBUG, MARKUP_LABEL},
	{"verbose", LEVEL_DEBUG, MARKUP_LEADING},
	{"vrb", LEVEL_DEBUG, MARKUP_CAPITALS},
	{"warn", LEVEL_WARN, MARKUP_LEADING},
	{"warning", LEVEL_WARN, MARKUP_LEADING},
	{"wrn", LEVEL_WARN, MARKUP_CAPITALS},
};

static const struct level_word *
find_name(struct span word)
{
	const struct level_word *name = ascii_lookup(word, names);

	/* Their hints are exact: short ones would match too much otherwise. */
	if (name != NULL && word.len == 3 && name->level >= LEVEL_WARN &&
	    !ascii_all(word, ASCII_UPPER))
		return NULL;
	return name;
}

enum level
level_named(struct span word)
{
	const struct level_word *name = find_name(word);

	if (name != NULL)
		return name->level;
	/* syslog's name. */
	return span_is(word, "err") ? LEVEL_ERROR : LEVEL_NONE;
}

static enum level
level_of_letter(char letter)
{
	if (letter == 'E' || letter == 'F')
		return LEVEL_ERROR;
	if (letter == 'W')
		return LEVEL_WARN;
	if (letter == 'I')
		return LEVEL_INFO;
	return letter == 'D' || letter == 'V' ? LEVEL_DEBUG : LEVEL_NONE;
}

/* A word of the line, and what stands around it. */
struct header_field {
	struct span before;
	struct span word;
	struct span after;
	size_t prose; /* plain words before it */
};

static char
byte_before(const struct header_field *field, size_t distance)
{
	return ascii_at(field->before, field->before.len - distance);
}

/* Where a single letter is a level. '#' is a digit; "" starts the line. */
static const struct {
	const char *before;
	const char *after;
} letter_places[] = {
	{.before = "[", .after = "]"},
	{.before = "[", .after = " #"},  /* Tornado */
	{.before = "# ", .after = " "},  /* logcat */
	{.before = "#: ", .after = " "}, /* TensorFlow */
	{.before = " ", .after = "! "},  /* Telegraf */
	{.before = "", .after = ": "},   /* apt */
};

static enum level
lettered_level(const struct header_field *field)
{
	struct span word = field->word, before = field->before;
	enum level level = level_of_letter(word.data[0]);

	/* glog's "E0102 15:04:05" */
	if (word.len == 5 && ascii_fits(field->after, " ##:##") &&
	    ascii_among(word.data[1], "01") &&
	    ascii_all(span_skip(word, 1), ASCII_DIGIT))
		return level;
	if (level == LEVEL_NONE || word.len > 1 || word.data[0] == 'F' ||
	    field->prose > 0)
		return LEVEL_NONE;
	for (size_t i = 0; i < ARRAY_LEN(letter_places); i++) {
		size_t len = strlen(letter_places[i].before);

		if ((len > 0 ? before.len >= len : before.len == 0) &&
		    ascii_fits(span_skip(before, before.len - len),
		               letter_places[i].before) &&
		    ascii_fits(field->after, letter_places[i].after))
			return level;
	}
	return LEVEL_NONE;
}

/* The value of "level=warn", if the field is such a key. */
static enum level
keyed_level(const struct header_field *field)
{
	if (!ascii_listed(field->word,
	                  "at level log_level loglevel lvl severity ") ||
	    ascii_among(byte_before(field, 1), "?&-") ||
	    span_is(field->word, "LOG_LEVEL")) /* a setting */
		return LEVEL_NONE;

	struct span value = span_skip(field->after, 1);
	return level_named(ascii_take(
		span_skip(value, span_starts(value, "\"")), ASCII_LETTER));
}

static bool
is_enclosed(const struct header_field *field)
{
	size_t padding = ascii_take_last(field->before, ASCII_BLANK).len;
	char open = byte_before(field, padding + 1);
	char close = ascii_at(ascii_skip(field->after, ASCII_BLANK), 0);

	/* Apache writes "[module:level]". */
	return (ascii_among(open, "[:") && close == ']') ||
	       (open == '<' && close == '>') || (open == '|' && close == '|') ||
	       (byte_before(field, 1) == '\t' &&
	        ascii_at(field->after, 0) == '\t');
}

static enum markup
markup_of(const struct header_field *field)
{
	char before = byte_before(field, 1), after = ascii_at(field->after, 0);
	bool capitals = ascii_all(field->word, ASCII_UPPER);
	bool label = after == ':' && ascii_at(field->after, 1) != ':';

	if (is_enclosed(field))
		return MARKUP_FIELD;
	/* Vite passes on a browser's "[console.error]". */
	if (after == ']' && span_ends(field->before, "[console."))
		return MARKUP_FIELD;
	/* Monolog writes "channel.LEVEL:". */
	if (capitals && label && before == '.')
		return MARKUP_FIELD;
	if (field->before.len > 0 && !ascii_among(before, " \t[(|]") &&
	    !(capitals && ascii_among(before, ":-,") &&
	      !ascii_among(byte_before(field, 2), ":-")))
		return MARKUP_NONE;
	if (label)
		return capitals ? MARKUP_FIELD : MARKUP_LABEL;
	if (capitals && (after == '\0' || ascii_among(after, " \t[])|/!,-")))
		return MARKUP_CAPITALS;
	if (after == '[') /* error[E0308]: */
		return MARKUP_LABEL;
	return field->prose == 0 && ascii_is(after, ASCII_BLANK) &&
	                       before != '(' &&
	                       !ascii_is(byte_before(field, 2), ASCII_DIGIT)
	               ? MARKUP_LEADING
	               : MARKUP_NONE;
}

/* "12:7  error  ..." in a table, and "prisma:warn ..." behind a program. */
static bool
leads_otherwise(const struct header_field *field)
{
	struct span program = ascii_take(field->before, ASCII_LOWER);

	if (byte_before(field, 1) == ':')
		return program.len + 1 == field->before.len &&
		       span_starts(field->after, " ");
	return field->prose == 0 && span_starts(field->after, "  ") &&
	       ascii_is(byte_before(field, 1), ASCII_BLANK);
}

static enum level
field_level(const struct header_field *field)
{
	if (span_starts(field->after, "="))
		return keyed_level(field);
	if (field->word.len == 1 || ascii_is(field->word.data[1], ASCII_DIGIT))
		return lettered_level(field);
	if (span_is(field->word, "err"))
		return byte_before(field, 1) == '[' && is_enclosed(field)
		               ? LEVEL_ERROR
		               : LEVEL_NONE;

	const struct level_word *name = find_name(field->word);
	if (name == NULL)
		return LEVEL_NONE;

	enum markup markup = markup_of(field);
	if (markup == MARKUP_NONE && leads_otherwise(field))
		markup = MARKUP_LEADING;
	if (markup < name->least ||
	    (markup <= MARKUP_LABEL && name->level >= LEVEL_WARN &&
	     keyword_cancelled(field->after)))
		return LEVEL_NONE;
	/* "job failed, note: ..." is still a failure. */
	if (name->level < LEVEL_WARN && markup == MARKUP_LABEL &&
	    field->prose > 0)
		return LEVEL_NONE;
	return name->level;
}

/* A word between spaces, as in a sentence, that is not a part of a date. */
static bool
is_prose(const struct header_field *field)
{
	return (field->before.len == 0 || byte_before(field, 1) == ' ') &&
	       ascii_among(ascii_at(field->after, 0), " ,") &&
	       field->word.len > 1 &&
	       ascii_all(span_skip(field->word, 1), ASCII_LOWER) &&
	       !(field->word.len == 3 &&
	         ascii_listed(field->word,
	                      "apr aug dec feb fri jan jul jun mar may mon nov "
	                      "npm oct sat sep sun thu tue wed "));
}

enum level
level_declared(struct span text)
{
	struct header_field field = {.after = text};
	size_t reach = FIELDS_MAX;

	while (field.prose < PROSE_MAX) {
		size_t at = text.len - field.after.len;

		while (at < text.len && at < reach &&
		       !ascii_is(text.data[at], ASCII_IDENT))
			at++;
		if (at == text.len || at >= reach)
			break;
		field.before = (struct span){text.data, at};
		field.word = ascii_take(span_skip(text, at), ASCII_IDENT);
		field.after = span_skip(text, at + field.word.len);
		if (!ascii_is(text.data[at], ASCII_LETTER))
			continue;

		enum level level = field_level(&field);
		if (level != LEVEL_NONE)
			return level;
		field.prose += is_prose(&field);
		if (span_starts(field.after, "=\"")) {
			size_t len =
				1 + ascii_quoted(span_skip(field.after, 1)).len;

			field.after = span_skip(field.after, len);
			reach += len;
		}
	}
	return LEVEL_NONE;
}

void
level_declared_hints(struct level_hints *hints)
{
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		const char *word = names[i].word;
		char upper[] = {(char)(word[0] ^ 0x20), (char)(word[1] ^ 0x20),
		                (char)(word[2] ^ 0x20), 0};
		bool exact = word[3] == '\0';

		level_hint(hints, names[i].level, exact ? upper : word, !exact);
	}
	/* A bare "err" would match "[stderr]". */
	level_hint(hints, LEVEL_ERROR, "{[\"=}err", false);
	level_hint(hints, LEVEL_ERROR, "{EF}{01}### #", false);
	level_hint(hints, LEVEL_WARN, "W{01}### #", false);
	for (size_t i = 0; i < ARRAY_LEN(letter_places) * 2; i++) {
		char pattern[NEEDLE_MAX], letter = "EW"[i % 2];

		snprintf(pattern, sizeof(pattern), "%s%c%s",
		         letter_places[i / 2].before, letter,
		         letter_places[i / 2].after);
		level_hint(hints, level_of_letter(letter), pattern, false);
	}
}
