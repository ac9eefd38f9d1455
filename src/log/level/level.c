#include "atlas/log/level.h"

#include "atlas/base/ascii.h"
#include "log/level/level_rules.h"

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
	return level_of_plain(text);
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
