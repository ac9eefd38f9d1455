#include "atlas/log/level.h"

#include "atlas/base/ascii.h"
#include "log/level/frames.h"
#include "log/level/level_rules.h"
#include "log/level/phrases.h"

#define ESC '\x1b'

/* Enough of a coloured line to judge it by. */
#define UNCOLOURED_MAX 512

/* The JSON object that is the line, perhaps behind a tag such as "api | ". */
static struct span
json_part(struct span text)
{
	const size_t tag_max = 48;
	const char *brace =
		memchr(text.data, '{', text.len < tag_max ? text.len : tag_max);

	if (brace == NULL)
		return SPAN("");

	struct span json = span_between(brace, span_end(text));
	return span_starts(ascii_skip(span_skip(json, 1), ASCII_BLANK), "\"")
	               ? json
	               : SPAN("");
}

bool
level_is_stated(struct span text)
{
	text = frame_untag(text);
	return json_part(text).len > 0 || level_declared(text) == LEVEL_ERROR ||
	       frame_is_exception(text) ||
	       level_of_prefix(span_trim(text)) == LEVEL_ERROR;
}

/*
 * An indented line in lower case is the name of a test, a member of an object
 * or the middle of a sentence, unless it is a whole diagnostic.
 */
static bool
is_fragment(struct span text)
{
	text = frame_untag(text);
	if (frame_indent(text) < 2)
		return false;
	text = ascii_skip(text, ASCII_BLANK);
	if (!ascii_is(ascii_at(text, 0), ASCII_LOWER | ASCII_QUOTE))
		return false;

	struct span rest = ascii_skip(text, ASCII_IDENT);
	if (span_starts(rest, " ") || (span_starts(rest, ": ") &&
	                               ascii_among(ascii_at(rest, 2), "'\"[{")))
		return true;
	return !level_is_stated(text);
}

/* Race detectors call what they find a warning. */
static const char *const races[] = {"WARNING: DATA RACE",
                                    "WARNING: ThreadSanitizer"};

static enum level
corrected(struct span text, enum level level)
{
	for (size_t i = 0; level == LEVEL_WARN && i < ARRAY_LEN(races); i++)
		if (span_starts(frame_untag(text), races[i]))
			return LEVEL_ERROR;
	if (level != LEVEL_ERROR)
		return level;
	/* Automake's tally. */
	if (is_fragment(text) ||
	    (span_starts(text, "# ") && span_ends(text, " 0") &&
	     text.len <= strlen("# ERROR: 0")))
		return LEVEL_NONE;
	return phrase_is_benign(text) || (!level_is_stated(text) &&
	                                  phrase_is_harmless(text))
	               ? LEVEL_WARN
	               : level;
}

static enum level
level_of_plain(struct span text)
{
	struct span json = json_part(text);

	if (json.len > 0 && json.data == text.data)
		return level_of_json(json);

	struct span ahead = {text.data, text.len - json.len};
	enum level level = level_declared(ahead);
	if (level == LEVEL_NONE)
		level = level_guessed(ahead);
	return level == LEVEL_NONE && json.len > 0 ? level_of_json(json)
	                                           : level;
}

/* Only raw captures, such as setup.log, still have their colours. */
static enum level
level_of_coloured(struct span text)
{
	char plain[UNCOLOURED_MAX];
	size_t len = 0;
	bool red = ascii_find(text, "\x1b[31m") != NULL;
	bool yellow = ascii_find(text, "\x1b[33m") != NULL;

	while (text.len > 0 && len < sizeof(plain)) {
		size_t colour = ascii_colour(text);

		if (colour == 0)
			plain[len++] = text.data[0];
		text = span_skip(text, colour > 0 ? colour : 1);
	}

	enum level level = level_of_plain((struct span){plain, len});
	if (level != LEVEL_NONE)
		return level;
	return red ? LEVEL_ERROR : yellow ? LEVEL_WARN : LEVEL_NONE;
}

enum level
level_of(struct span text)
{
	if (span_ends(text, "\r"))
		text.len--;
	if (memchr(text.data, ESC, text.len) != NULL)
		return level_of_coloured(text);
	return corrected(text, level_of_plain(text));
}

const char *
level_name(enum level level)
{
	switch (level) {
	case LEVEL_DEBUG:
		return "debug";
	case LEVEL_INFO:
		return "info";
	case LEVEL_WARN:
		return "warn";
	case LEVEL_ERROR:
		return "error";
	case LEVEL_NONE:
		break;
	}
	return "none";
}
