#include "log/level/frames.h"

#include "atlas/base/ascii.h"
#include "log/level/code_place.h"

#define TAG_MAX 48
#define TAB_WIDTH 8

/* How far into a line a logger writes the time. */
#define CLOCK_REACH 48

/* How a line starts, after any indentation. '#' is a digit. */
static const struct {
	const char *start;
	enum line_role role;
} starts[] = {
	/* Python */
	{"Traceback (most recent call", ROLE_TRACEBACK},
	{"+ Exception Group Traceback", ROLE_TRACEBACK},
	{"During handling of the above exception", ROLE_CHAIN},
	{"The above exception was the direct cause", ROLE_CHAIN},
	{"File \"", ROLE_FRAME},
	{"> File \"", ROLE_FRAME},
	{"+-", ROLE_REMARK},
	{"LINE #", ROLE_REMARK},
	{"DETAIL: ", ROLE_REMARK},
	{"HINT: ", ROLE_REMARK},
	{"CONTEXT: ", ROLE_REMARK},
	{"[SQL: ", ROLE_REMARK},
	{"[parameters: ", ROLE_REMARK},
	{"(Background on this error", ROLE_REMARK},
	/* Java, .NET and PHP */
	{"Caused by:", ROLE_CAUSE},
	{"---> ", ROLE_CAUSE},
	{"Suppressed: ", ROLE_REMARK},
	{"--- End of ", ROLE_REMARK},
	{"Stack trace:", ROLE_REMARK},
	/* Node */
	{"Emitted '", ROLE_REMARK},
	{"Node.js v#", ROLE_REMARK},
	{"Require stack:", ROLE_REMARK},
	{"(Use `node ", ROLE_REMARK},
	{"Bun v#", ROLE_REMARK},
	{"Import trace for ", ROLE_REMARK},
	{"----- Native stack", ROLE_REMARK},
	/* Go */
	{"goroutine #", ROLE_FRAME},
	{"runtime stack:", ROLE_REMARK},
	{"[signal SIG", ROLE_REMARK},
	{"exit status #", ROLE_REMARK},
	/* Rust */
	{"--> ", ROLE_FRAME},
	{"stack backtrace:", ROLE_FRAME},
	{"Stack backtrace:", ROLE_FRAME},
	{"note: run with `RUST_", ROLE_FRAME},
	{"note: ", ROLE_REMARK},
	{"help: ", ROLE_REMARK},
	/* Lua and Ruby */
	{"stack traceback:", ROLE_FRAME},
	{"Did you mean?", ROLE_REMARK},
};

/* Clocks, dates, JSON, logfmt and glog. */
static const char *const entry_starts[] = {
	"####-##-", "####/##/", "##:##:##", "#:##:##", "##/",
	"{\"",      "time=",    "level=",   "ts=",     "t=#",
	"E#### ",   "I#### ",   "W#### ",   "F#### ",
};

static const char tasks[] =
	"build check dev lint serve start test typecheck watch ";

static const char entry_words[] =
	"critical debug error fatal info notice severe trace warn warning ";

size_t
frame_indent(struct span text)
{
	struct span margin = ascii_take(text, ASCII_BLANK);

	return margin.len +
	       (margin.len > 0 && memchr(margin.data, '\t', margin.len) != NULL
	                ? TAB_WIDTH
	                : 0);
}

size_t
frame_level_tag(struct span text)
{
	return span_starts(text, "[") && ascii_starts(text, "[error]")
	               ? strlen("[error]")
	               : 0;
}

/* Whether the line goes on from the last behind the same "[ERROR]". */
static bool
is_tagged_sequel(struct span text)
{
	size_t tag = frame_level_tag(text);

	text = span_skip(text, tag);
	return tag > 0 && (span_trim(text).len == 0 ||
	                   span_starts(text, "  ") || frame_has_gutter(text));
}

/* A time of day before any label, as in an access log or Redis's. */
static bool
has_clock(struct span text)
{
	size_t reach = text.len < CLOCK_REACH ? text.len : CLOCK_REACH;
	const char *at = text.data;

	while ((at = memchr(at, ':', reach - (size_t)(at - text.data))) !=
	       NULL) {
		struct span rest = span_between(at, span_end(text));
		struct span before = span_between(text.data, at++);

		if (span_starts(rest, ": "))
			return false;
		before.len -= ascii_take_last(before, ASCII_DIGIT).len;
		if (ascii_fits(rest, ":##:##") &&
		    span_end(before) < rest.data &&
		    ascii_among(ascii_at(before, before.len - 1), " [T"))
			return true;
	}
	return false;
}

static bool
is_entry(struct span text)
{
	if (!ascii_is(ascii_at(text, 0), ASCII_BLANK) && has_clock(text))
		return true;
	text = span_skip(text, span_starts(text, " "));
	text = span_skip(text, span_starts(text, "["));

	struct span word = ascii_take(text, ASCII_IDENT);
	if (word.len == 0 && !span_starts(text, "{"))
		return false;
	if (word.len > 3 && ascii_all(word, ASCII_UPPER))
		return ascii_listed(word, entry_words);
	for (size_t i = 0; i < ARRAY_LEN(entry_starts); i++)
		if (ascii_fits(text, entry_starts[i]))
			return true;
	return false;
}

/* PostgreSQL explains an error in entries of their own. */
static bool
is_detail(struct span text)
{
	if (!ascii_is(text.data[0], ASCII_DIGIT))
		return is_tagged_sequel(text);

	const char *label = ascii_find(text, ":  ");
	return label != NULL &&
	       ascii_listed(ascii_take_last(span_between(text.data, label),
	                                    ASCII_UPPER),
	                    "context detail hint query statement ");
}

/* Valgrind's "==12== ", Turborepo's "api:dev: " and pnpm's "api dev: ". */
static size_t
tool_tag(struct span text)
{
	struct span rest = ascii_skip(span_skip(text, 2), ASCII_DIGIT);

	if (ascii_fits(text, "==#"))
		return span_starts(rest, "== ") || span_is(rest, "==")
		               ? text.len - rest.len + 3
		               : 0;

	rest = span_skip(text, span_starts(text, "@"));
	if (!ascii_is(ascii_at(rest, 0), ASCII_LOWER))
		return 0;
	rest = ascii_skip(rest, ASCII_IDENT | ASCII_DASH | ASCII_PLUS_SLASH);
	if (!span_starts(rest, ":") && !span_starts(rest, " dev:"))
		return 0;

	struct span task = ascii_take(span_skip(rest, 1),
	                              ASCII_LOWER | ASCII_DASH | ASCII_COLON);
	rest = span_skip(rest, 1 + task.len);
	return span_ends(task, ":") &&
	                       ascii_listed(ascii_take(task, ASCII_LOWER),
	                                    tasks) &&
	                       (rest.len == 0 || rest.data[0] == ' ')
	               ? text.len - rest.len + 1
	               : 0;
}

/* As in Rolldown's "[PARSE_ERROR] ". */
static bool
is_error_code(struct span name)
{
	return ascii_all(name, ASCII_UPPER | ASCII_UNDERSCORE) &&
	       (span_ends(name, "_ERROR") || span_starts(name, "ERR_") ||
	        span_starts(name, "MISSING_") ||
	        span_starts(name, "UNRESOLVED_"));
}

struct span
frame_untag(struct span text)
{
	size_t tag = tool_tag(text);

	if (tag > 0)
		return span_skip(text, tag);

	/* Foreman and its like write the time before the name. */
	size_t clock = ascii_fits(text, "##:##:## ") ? strlen("##:##:## ") : 0;
	struct span start = span_skip(
		(struct span){text.data,
	                      text.len < TAG_MAX ? text.len : TAG_MAX},
		clock);
	bool bracket = clock == 0 && span_starts(start, "[");
	struct span name = ascii_take(span_skip(start, bracket), ASCII_NAME);
	struct span rest = span_between(span_end(name), span_end(text));

	if (name.len == 0 || is_error_code(name))
		return text;
	if (bracket) {
		if (!span_starts(rest, "] ") && !span_is(rest, "]"))
			return text;
	} else {
		/* A number before a bar is a gutter. */
		if (!span_starts(rest, " ") ||
		    !ascii_is(name.data[0], ASCII_LETTER))
			return text;
		rest = ascii_skip(rest, ASCII_BLANK);
		if (!span_starts(rest, "| ") && !span_is(rest, "|"))
			return text;
	}
	/* A logger's own first field is no tag. */
	return is_entry(span_between(start.data, clock > 0 ? span_end(name)
	                                                   : span_end(text)))
	               ? text
	               : span_skip(rest, 2);
}

/* "12 | code", "> 12 | code" or "   | ^^^" */
bool
frame_has_gutter(struct span text)
{
	text = ascii_skip(text, ASCII_BLANK);
	text = ascii_skip(span_skip(text, span_starts(text, ">")), ASCII_BLANK);

	struct span number = ascii_take(text, ASCII_DIGIT);
	struct span rest = span_skip(text, number.len);
	if (number.len == 0)
		return span_starts(rest, "| ") || span_is(rest, "|");
	rest = ascii_skip(rest, ASCII_BLANK);
	return rest.data > span_end(number) &&
	       (span_starts(rest, "|") || span_starts(rest, "│"));
}

bool
frame_is_call(struct span text)
{
	bool indented = ascii_is(ascii_at(text, 0), ASCII_BLANK);

	text = span_trim(text);
	/* Node, Java, .NET and Rust */
	if (span_starts(text, "at ") || span_starts(text, "by 0x"))
		return indented || span_ends(text, ")");
	/* Vitest and Elixir */
	if (span_starts(text, "❯ ") || (indented && span_starts(text, "(")))
		return place_in(text).file.len > 0 &&
		       (text.data[0] == '(' ||
		        ascii_is(text.data[text.len - 1], ASCII_DIGIT));
	/* Gin */
	if (span_starts(text, "/") && span_ends(text, ")") &&
	    ascii_find(text, " (0x") != NULL)
		return true;
	/* PHP and gdb */
	if (span_starts(text, "#") && ascii_is(ascii_at(text, 1), ASCII_DIGIT))
		return ascii_find(text, "): ") != NULL ||
		       ascii_find(text, " 0x") != NULL ||
		       span_ends(text, "{main}");
	/* Ruby, whose first line goes on with the message. */
	return span_ends(text, "'") && ascii_find(text, ":in ") != NULL &&
	       ascii_find(text, "': ") == NULL;
}

bool
frame_is_numbered(struct span text)
{
	text = ascii_skip(text, ASCII_BLANK);

	struct span rest = ascii_skip(text, ASCII_DIGIT);
	if (rest.len == text.len || !span_starts(rest, ": "))
		return false;
	rest = span_skip(rest, 2);
	return span_starts(rest, "0x") || span_starts(rest, "<") ||
	       (rest.len > 0 &&
	        ascii_all(ascii_before(rest, "::"), ASCII_IDENT));
}

/* Whether the line starts with a stroke of a box, from U+2500 to U+257F. */
static bool
is_box(struct span bare)
{
	return span_starts(bare, "\xe2\x94") || span_starts(bare, "\xe2\x95");
}

bool
frame_is_go_file(struct span text)
{
	return span_starts(text, "\t") && (ascii_find(text, ".go:") != NULL ||
	                                   ascii_find(text, " +0x") != NULL);
}

static bool
is_carets(struct span text)
{
	for (size_t i = 0; i < text.len; i++)
		if (!ascii_among(text.data[i], "^~ "))
			return false;
	return true;
}

static bool
is_location(struct span text)
{
	size_t digits = ascii_take_last(text, ASCII_DIGIT).len;

	return digits > 0 && ascii_at(text, text.len - digits - 1) == ':' &&
	       (span_starts(text, "/") || span_starts(text, "file:") ||
	        span_starts(text, "node:") || span_starts(text, "[eval]") ||
	        span_starts(text, "<anonymous"));
}

/* The end of an object that Node printed after a trace. */
static bool
is_closer(struct span text)
{
	return text.len <= 2 && ascii_among(text.data[0], "}]");
}

bool
frame_is_title(struct span text)
{
	return span_starts(text, "__") && span_ends(text, "__") &&
	       ascii_find(text, "_ ") != NULL;
}

enum line_role
frame_role(struct span text)
{
	struct span bare = span_trim(text);
	bool indented = bare.data > text.data;

	if (bare.len == 0)
		return ROLE_BLANK;
	if (frame_is_title(text))
		return ROLE_LOCATION;
	if (is_entry(text))
		return is_detail(text) ? ROLE_REMARK : ROLE_ENTRY;
	for (size_t i = 0; i < ARRAY_LEN(starts); i++)
		if (bare.data[0] == starts[i].start[0] &&
		    ascii_fits(bare, starts[i].start))
			return starts[i].role;
	if (frame_is_call(text) || frame_has_gutter(bare) ||
	    (indented && frame_is_numbered(bare)))
		return ROLE_FRAME;
	if (is_box(bare))
		return span_starts(bare, "╭") &&
		                       ascii_find(bare, "Traceback") != NULL
		               ? ROLE_TRACEBACK
		               : ROLE_FRAME;
	if (span_starts(text, "Next ") && /* PHP */
	    frame_is_exception(span_skip(text, strlen("Next "))))
		return ROLE_CAUSE;
	if (is_carets(bare) || frame_is_go_file(text))
		return ROLE_POINTER;
	if (is_closer(bare) || span_is(bare, "...") ||
	    ascii_find(bare, ": note: ") != NULL)
		return ROLE_REMARK;
	return !indented && is_location(bare) ? ROLE_LOCATION : ROLE_PLAIN;
}

bool
frame_is_code(struct span text)
{
	struct span bare = span_trim(text);

	return frame_is_call(text) || frame_has_gutter(bare) ||
	       span_starts(bare, "File \"") || span_starts(bare, "│");
}

bool
frame_is_exception(struct span text)
{
	text = ascii_skip(text, ASCII_BLANK);

	struct span name = ascii_take(text, ASCII_NAME);
	char next = ascii_at(text, name.len);
	bool qualified =
		memchr(name.data, '.', name.len) != NULL &&
		ascii_is(ascii_at(ascii_take_last(name, ASCII_IDENT), 0),
	                 ASCII_UPPER);

	if (qualified && ascii_among(next, ":$"))
		return true;
	return (span_ends(name, "Error") || span_ends(name, "Exception")) &&
	       (next == '\0' || ascii_among(next, ": "));
}

bool
frame_is_npm_error(struct span text)
{
	return span_starts(text, "npm ERR!") || span_starts(text, "npm error");
}

bool
frame_is_assertion(struct span text)
{
	return span_starts(text, "E   ") || span_is(span_trim(text), "E");
}

bool
frame_is_cause(struct span text)
{
	text = ascii_skip(text, ASCII_BLANK);
	return span_starts(text, "Caused by") || span_starts(text, "[cause]") ||
	       (frame_is_exception(text) &&
	        (ascii_is(text.data[0], ASCII_UPPER) ||
	         ascii_find(ascii_take(text, ASCII_NAME), ".") != NULL));
}

bool
frame_is_success(struct span text)
{
	static const char *const ticks[] = {"✓",       "✔",
	                                    "√",       "✅",
	                                    "ok ",     "[       OK ]",
	                                    "(pass) ", "(skip) ",
	                                    "* test ", "* doctest "};

	text = ascii_skip(text, ASCII_BLANK);
	for (size_t i = 0; i < ARRAY_LEN(ticks); i++)
		if (ascii_at(text, 0) == ticks[i][0] &&
		    span_starts(text, ticks[i]))
			return true;
	return false;
}
