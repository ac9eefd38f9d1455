/*
 * The level of a JSON line. Lines get cut at a length limit and only a key or
 * two matter, so this skims the top-level members and builds nothing.
 */
#include "atlas/base/ascii.h"
#include "log/level/level_rules.h"

static const char level_keys[] =
	"@l @level l level level_name levelname log.level log_level loglevel "
	"lvl s severity severity_text severitytext ";
static const char message_keys[] = "@m @message @mt event log message msg ";
static const char error_keys[] = "err error exception ";

/* Takes a key or a value off the text, and the colon or comma after it. */
static struct span
take_item(struct span *rest)
{
	struct span text = ascii_skip(*rest, ASCII_BLANK);
	size_t len = 0, depth = 0;

	while (len < text.len) {
		char c = text.data[len];

		if (depth == 0 &&
		    (c == ',' || c == ':' || c == '}' || c == ']'))
			break;
		depth += c == '{' || c == '[';
		depth -= c == '}' || c == ']';
		len += c == '"' ? ascii_quoted(span_skip(text, len)).len : 1;
	}
	*rest = span_skip(text, len + 1);
	return (struct span){text.data, len};
}

static struct span
unquoted(struct span item)
{
	item = span_trim(item);
	/* Ruby's "a"=>"b" is no string. */
	if (item.len < 2 || item.data[0] != '"' ||
	    ascii_quoted(item).len < item.len)
		return SPAN("");
	return (struct span){item.data + 1, item.len - 2};
}

/* pino and bunyan count in tens, from 10 for trace to 60 for fatal. */
static enum level
numbered_level(struct span key, struct span value)
{
	struct span colon = span_between(span_end(key), value.data);

	if (!(span_ends(key, "el") || span_ends(key, "vl")) ||
	    ascii_take(value, ASCII_DIGIT).len != 2 ||
	    !(span_is(colon, "\":") || span_is(colon, "\": ")) ||
	    value.data[0] > '6')
		return LEVEL_NONE;
	if (value.data[0] >= '4')
		return value.data[0] == '4' ? LEVEL_WARN : LEVEL_ERROR;
	return value.data[0] == '3' ? LEVEL_INFO : LEVEL_DEBUG;
}

static enum level
declared_level(struct span key, struct span value)
{
	struct span name = unquoted(value);

	if (name.len == 0)
		return key.len > 1 ? numbered_level(key, value) : LEVEL_NONE;
	if (span_is(name, "http")) /* winston's */
		return LEVEL_INFO;
	if (name.len > 1)
		return level_named(name);
	/* MongoDB's letters. */
	if (span_starts(value, "\"E\"") || span_starts(value, "\"F\""))
		return LEVEL_ERROR;
	if (span_starts(value, "\"W\""))
		return LEVEL_WARN;
	return name.data[0] == 'I' ? LEVEL_INFO : LEVEL_NONE;
}

static bool
is_empty_value(struct span value)
{
	return ascii_listed(span_trim(value),
	                    "\"\" \"<nil>\" \"none\" 0 [] false null {} ");
}

enum level
level_of_json(struct span text)
{
	struct span rest = span_skip(text, 1), message = SPAN("");
	bool has_error = false;

	for (struct span key; (key = unquoted(take_item(&rest))).len > 0;) {
		struct span value = take_item(&rest);

		if (ascii_listed(key, level_keys)) {
			enum level level = declared_level(key, value);

			if (level != LEVEL_NONE)
				return level;
		} else if (ascii_listed(key, message_keys)) {
			/* A shipper's {"log": {"level": ...}}. */
			if (span_starts(value, "{\"level\":"))
				rest = span_skip(value, 1);
			message = unquoted(value);
		} else if (span_is(key, "status")) {
			has_error |= span_is(value, "\"error\"");
		} else if (ascii_listed(key, error_keys)) {
			has_error |= (key.len > 3 || span_is(key, "err")) &&
			             value.len > 0 && !is_empty_value(value);
		}
	}
	if (has_error)
		return LEVEL_ERROR;

	enum level level = level_declared(message);
	return level != LEVEL_NONE ? level : level_guessed(message);
}

void
level_json_hints(struct level_hints *hints)
{
	level_hint(hints, LEVEL_ERROR, "{ev}l\":{56}#", false);
	level_hint(hints, LEVEL_ERROR, "{ev}l\": {56}#", false);
	level_hint(hints, LEVEL_ERROR, "\"{EF}\"", false);
	level_hint(hints, LEVEL_WARN, "{ev}l\":4#", false);
	level_hint(hints, LEVEL_WARN, "{ev}l\": 4#", false);
	level_hint(hints, LEVEL_WARN, "\"W\"", false);
}
