#include "atlas/logs/level.h"

#include "atlas/base/cleanup.h"
#include "atlas/logs/ascii.h"
#include "atlas/logs/level_rules.h"

#define ESC '\x1b'

/* Enough of a coloured line to judge it by. */
#define UNCOLOURED_MAX 512

#define ANY_CASE(literal)                           \
	{                                           \
		.text = (literal), .any_case = true \
	}
#define EXACT(literal)            \
	{                         \
		.text = (literal) \
	}

/* clang-format off */
#define ERROR_HINTS \
	/* Names of levels. A bare "err" would match "[stderr]". */ \
	ANY_CASE("erro"), EXACT("ERR"), EXACT("[err"), EXACT("\"err"), \
	EXACT("=err"), ANY_CASE("eror"), ANY_CASE("fata"), ANY_CASE("panic"), \
	ANY_CASE("crit"), ANY_CASE("emerg"), ANY_CASE("alert"), \
	ANY_CASE("severe"), EXACT("FTL"), \
	/* Levels as numbers and as letters. */ \
	EXACT("l\":5"), EXACT("l\":6"), EXACT("l\": 5"), EXACT("l\": 6"), \
	EXACT("E0"), EXACT("E1"), EXACT("F0"), EXACT("F1"), EXACT(" E "), \
	EXACT("[E"), EXACT("\"E\""), EXACT("\"F\""), \
	/* Words. */ \
	ANY_CASE("fail"), ANY_CASE("exception"), ANY_CASE("traceback"), \
	ANY_CASE("crash"), ANY_CASE("n fault"), ANY_CASE("segfault"), ANY_CASE("unreachable"), ANY_CASE("exited with"), EXACT(": *** "), ANY_CASE("abort"), \
	ANY_CASE("killed"), ANY_CASE("cannot"), ANY_CASE("n't "), \
	ANY_CASE("could not"), ANY_CASE("unable"), ANY_CASE("refused"), \
	ANY_CASE("denied"), ANY_CASE("not found"), ANY_CASE("not used"), ANY_CASE("not ok"), ANY_CASE("no such"), \
	ANY_CASE("f memory"), ANY_CASE("y in use"), ANY_CASE("unhandled"), \
	ANY_CASE("undefined"), ANY_CASE("timed out"), \
	EXACT("ECONN"), EXACT("EADDR"), EXACT("ENO"), EXACT("EACCES"), \
	EXACT("ETIMED"), EXACT("SIG"), \
	/* HTTP statuses, crosses and colours. */ \
	EXACT(" 500"), EXACT(" 502"), EXACT(" 503"), EXACT(" 504"), \
	EXACT("⨯"), EXACT("✘"), EXACT("✖"), EXACT("✗"), EXACT("✕"), \
	EXACT("❌"), EXACT("\x1b[")

static const struct level_hint error_hints[] = {ERROR_HINTS};

static const struct level_hint warn_hints[] = {
	ERROR_HINTS,
	ANY_CASE("warn"), EXACT("WRN"), ANY_CASE("deprecat"),
	EXACT("l\":4"), EXACT("l\": 4"), EXACT("W0"), EXACT("W1"),
	EXACT(" W "), EXACT("[W"), EXACT("\"W\""), EXACT("⚠"),
};
/* clang-format on */

_Static_assert(ARRAY_LEN(warn_hints) <= LEVEL_HINTS_MAX, "too many hints");

size_t
level_hints(enum level threshold, const struct level_hint **hints)
{
	bool errors = threshold == LEVEL_ERROR;

	*hints = errors ? error_hints : warn_hints;
	return errors ? ARRAY_LEN(error_hints) : ARRAY_LEN(warn_hints);
}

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

	for (size_t i = 0; i < text.len && len < sizeof(plain); i++) {
		if (text.data[i] != ESC || ascii_at(text, i + 1) != '[') {
			plain[len++] = text.data[i];
			continue;
		}
		for (i += 2; i < text.len && text.data[i] < '@'; i++)
			continue;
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
