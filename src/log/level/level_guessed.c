/* The level of a line that declares none, from what its message says. */
#include "atlas/base/ascii.h"
#include "log/level/frames.h"
#include "log/level/level_rules.h"

/* A message says that it is an error well before this many bytes. */
#define MESSAGE_MAX 1024

/* How a message starts. Only an error gives way to the words after it. */
static const struct level_prefix {
	const char *start;
	enum level level;
} prefixes[] = {
	/* A test or a check by its name */
	{"=== RUN", LEVEL_INFO},
	{"=== PAUSE", LEVEL_INFO},
	{"=== CONT", LEVEL_INFO},
	{"=== NAME", LEVEL_INFO},
	{"# Subtest: ", LEVEL_INFO},
	{"▶ ", LEVEL_INFO},
	{"SKIPPED ", LEVEL_INFO},
	{"XFAIL ", LEVEL_INFO},
	{"PASSED ", LEVEL_INFO},
	{"OK (", LEVEL_INFO},
	{"[ RUN ", LEVEL_INFO},
	{"checking for ", LEVEL_INFO},
	{"checking whether ", LEVEL_INFO},
	{"-- Looking for ", LEVEL_INFO},
	{"-- Could NOT find ", LEVEL_INFO},
	{"-- Check", LEVEL_INFO},
	{"-- Detecting ", LEVEL_INFO},
	{"-- Performing Test ", LEVEL_INFO},
	/* A command, source or help that is quoted */
	{"> ", LEVEL_INFO},
	{"$ ", LEVEL_INFO},
	{"+ ", LEVEL_INFO},
	{"throw ", LEVEL_INFO},
	{"raise ", LEVEL_INFO},
	{"SELECT ", LEVEL_INFO},
	{"Usage: ", LEVEL_INFO},
	{"(Use `node --trace-uncaught", LEVEL_ERROR},
	{"(Use `", LEVEL_INFO},
	/* Rollup's warnings, and Django's for a 404 */
	{"⚠", LEVEL_WARN},
	{"(!) Failed ", LEVEL_ERROR},
	{"(!) ", LEVEL_WARN},
	{"Not Found: /", LEVEL_WARN},
	/* Crosses, Elixir's exceptions and pytest's assertions */
	{"⨯", LEVEL_ERROR},
	{"✘", LEVEL_ERROR},
	{"✖", LEVEL_ERROR},
	{"✗", LEVEL_ERROR},
	{"✕", LEVEL_ERROR},
	{"❌", LEVEL_ERROR},
	{"× ", LEVEL_ERROR},
	{"** (", LEVEL_ERROR},
	{"E   ", LEVEL_ERROR},
	{"[!] ", LEVEL_ERROR},
	{"terminate called ", LEVEL_ERROR},
	/* Further on in a line, this is too often no fault of the program. */
	{"Invalid ", LEVEL_ERROR},
};

static const char methods[] = "delete get head options patch post put ";

static enum level
level_of_class_name(const struct word_context *context)
{
	struct span word = context->word, before = context->before;

	/* A member such as "onError". */
	if (span_starts(word, "on") || span_starts(word, "is") ||
	    span_starts(word, "has"))
		return LEVEL_NONE;
	if (span_ends(word, "Error") || span_ends(word, "Exception"))
		return LEVEL_ERROR;
	if (ascii_is(word.data[0], ASCII_UPPER) &&
	    (span_ends(before, ".exceptions.") ||
	     span_ends(before, ".errors.") || span_ends(before, "Error::")))
		return LEVEL_ERROR;
	return span_ends(word, "Warning") ? LEVEL_WARN : LEVEL_NONE;
}

/* "TypeError: ...", "(RuntimeError)", "DeprecationWarning: ..." */
static enum level
class_level(const struct word_context *context)
{
	struct span before = context->before, after = context->after;
	bool first = context->previous.len == 0;

	if ((first && span_starts(context->word, "ERR_")) ||
	    span_is(context->word, "CrashLoopBackOff"))
		return LEVEL_ERROR;

	enum level level = level_of_class_name(context);
	if (level == LEVEL_NONE || keyword_cancelled(after))
		return LEVEL_NONE;

	bool qualified = span_ends(before, ".") || span_ends(before, "::");
	bool thrown = span_starts(after, ": ") || span_starts(after, " (") ||
	              span_starts(after, " [") || span_starts(after, " {") ||
	              span_starts(after, " at ") || span_is(after, ":") ||
	              (span_starts(after, ")") &&
	               (qualified || span_ends(before, " ("))) ||
	              (after.len == 0 &&
	               (qualified || first || span_ends(before, ": ")));
	return thrown ? level : LEVEL_NONE;
}

/* The status in a line of an access log decides, whatever the path is. */
static enum level
status_level(const struct word_context *context, bool after_method)
{
	struct span before = context->before, after = context->after;

	if (context->word.len != 3 || !ascii_all(context->word, ASCII_DIGIT) ||
	    !ascii_among(context->word.data[0], "12345"))
		return LEVEL_NONE;

	bool common = after_method && span_ends(before, " ") &&
	              (after.len == 0 || ascii_among(after.data[0], " ,")) &&
	              !span_starts(after, " ms");
	bool gin = span_ends(before, "| ") && span_starts(after, " |");
	bool php = span_ends(before, " [") && span_starts(after, "]: ");
	if (!common && !gin && !php)
		return LEVEL_NONE;
	return ascii_listed(context->word, "500 502 503 504 ") ? LEVEL_ERROR
	                                                       : LEVEL_INFO;
}

static bool
is_method(const struct word_context *context)
{
	return span_starts(context->after, " /") &&
	       ascii_listed(context->word, methods);
}

static bool
next_word(struct word_context *context)
{
	struct span rest = context->after;

	while (rest.len > 0 && !ascii_is(rest.data[0], ASCII_IDENT))
		rest = span_skip(rest, 1);
	context->before = span_between(context->before.data, rest.data);
	context->previous = context->word;
	context->word = ascii_take(rest, ASCII_IDENT);
	context->after = span_skip(rest, context->word.len);
	return context->word.len > 0;
}

static enum level
word_level(const struct word_context *context)
{
	if (!ascii_is(context->word.data[0], ASCII_LETTER | ASCII_UNDERSCORE))
		return LEVEL_NONE;

	enum level level = keyword_level(context);
	return level == LEVEL_NONE && context->word.len >= strlen("Error")
	               ? class_level(context)
	               : level;
}

/* Whether SQL, a condition or a test's title begins, whose words report
 * nothing. */
static bool
begins_quotation(const struct word_context *context)
{
	struct span word = context->word, after = context->after;

	if (!ascii_is(word.data[0], ASCII_UPPER))
		return span_ends(context->before, " › ");
	if (context->previous.len == 0)
		return span_is(word, "If") ||
		       ascii_listed(word, "given then ") ||
		       (span_starts(after, ": ") &&
		        ascii_listed(word, "feature scenario ")) ||
		       (span_is(word, "HEAD") &&
		        span_starts(after, " is now at "));
	return span_is(word, "SELECT") || span_is(word, "WHERE") ||
	       (span_is(word, "SET") &&
	        ascii_find(context->before, "UPDATE ") != NULL) ||
	       span_is(word, "INTO") || span_is(word, "TABLE");
}

/* The highest level of any word; LEVEL_INFO if all were cancelled. */
static enum level
level_of_words(struct span text)
{
	struct span none = {text.data, 0};
	struct word_context context = {
		.before = none, .word = none, .after = text};
	enum level highest = LEVEL_NONE;
	bool after_method = false, quoting = false;

	while (highest < LEVEL_ERROR && next_word(&context)) {
		enum level level = status_level(&context, after_method);

		if (level != LEVEL_NONE)
			return level;
		quoting |= begins_quotation(&context);
		level = !quoting || span_starts(context.after, ": ")
		                ? word_level(&context)
		                : LEVEL_NONE;
		highest = level > highest ? level : highest;
		/* What follows a level is that level's own text. */
		if (level == LEVEL_DEBUG ||
		    (level == LEVEL_WARN && span_starts(context.after, ": ")))
			break;
		context.negated = level == LEVEL_INFO ||
		                  (context.negated &&
		                   ascii_listed(context.word, "and nor or "));
		after_method |= is_method(&context);
	}
	return highest;
}

enum level
level_of_request(struct span text)
{
	struct span none = {text.data, 0};
	struct word_context context = {
		.before = none, .word = none, .after = text};
	enum level level = LEVEL_NONE;

	for (bool after_method = false; level == LEVEL_NONE &&
	                                context.before.len < MESSAGE_MAX &&
	                                next_word(&context);) {
		level = status_level(&context, after_method);
		after_method |= is_method(&context);
	}
	return level;
}

/* "test a ... ok" and "a.py::test_b PASSED", whatever the test is called. */
static bool
is_test_result(struct span message)
{
	static const char *const results[] = {
		" ... ok",      " ... skipped",
		" ... ignored", " ... expected failure",
		" PASSED",      " SKIPPED",
		" XFAIL",
	};
	bool dotted = ascii_find(message, " ... ") != NULL;

	if (!dotted && ascii_find(message, "::") == NULL)
		return span_ends(message, "... ok") ||
		       ascii_find(message, "..   Passed ") != NULL ||
		       (ascii_find(message, " > ") != NULL &&
		        (span_ends(message, " PASSED") ||
		         span_ends(message, " SKIPPED") ||
		         span_ends(message, " STANDARD_OUT")));
	for (size_t i = 0; i < ARRAY_LEN(results); i++)
		if (ascii_find(message, results[i]) != NULL)
			return true;
	return false;
}

/* Go's compiler gives a place, a column and a message, but no level. */
static bool
is_go_diagnostic(struct span message)
{
	struct span path = ascii_take(message, ASCII_NAME | ASCII_PLUS_SLASH);
	struct span line =
		ascii_take(span_skip(message, path.len + 1), ASCII_DIGIT);
	struct span rest = span_skip(message, path.len + 1 + line.len);

	return span_ends(path, ".go") && line.len > 0 &&
	       (ascii_fits(rest, ":#: ") || ascii_fits(rest, ":##: ") ||
	        ascii_fits(rest, ":###: "));
}

enum level
level_of_prefix(struct span message)
{
	/* A sentence after "> " is a build tool's, and no command. */
	if (span_ends(message, " FAILED") ||
	    (span_starts(message, "> ") &&
	     ascii_is(ascii_at(message, 2), ASCII_UPPER) &&
	     ascii_is(ascii_at(message, 3), ASCII_LOWER)) ||
	    span_starts(message, "+ Exception Group"))
		return LEVEL_NONE;
	/* A test that passed, and an option in a program's help. */
	if (frame_is_success(message) || is_test_result(message) ||
	    (span_starts(message, "--") &&
	     ascii_is(ascii_at(message, 2), ASCII_LOWER) &&
	     ascii_find(message, "   ") != NULL))
		return LEVEL_INFO;
	/* watchfiles, of the crashed program that it is replacing. */
	if (ascii_find(message, "process already dead, ") != NULL)
		return LEVEL_INFO;
	if (is_go_diagnostic(message) ||
	    (span_starts(message, "make") &&
	     ascii_find(message, ": *** ") != NULL))
		return LEVEL_ERROR;
	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		if (ascii_at(message, 0) == prefixes[i].start[0] &&
		    span_starts(message, prefixes[i].start))
			return prefixes[i].level;
	return LEVEL_NONE;
}

enum level
level_guessed(struct span text)
{
	text = frame_untag(text);

	struct span message = span_trim(text);
	if (message.len > MESSAGE_MAX)
		message.len = MESSAGE_MAX;

	enum level by_prefix = level_of_prefix(message);
	if (by_prefix == LEVEL_INFO || frame_is_code(text))
		return LEVEL_NONE;
	if (by_prefix == LEVEL_WARN)
		return by_prefix;

	enum level level = level_of_words(message);
	if (level == LEVEL_NONE)
		return by_prefix;
	return level >= LEVEL_WARN ? level : LEVEL_NONE;
}

void
level_guessed_hints(struct level_hints *hints)
{
	keyword_hints(hints);
	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		level_hint(hints, prefixes[i].level, prefixes[i].start, false);
	level_hint(hints, LEVEL_ERROR, "{ [}50{0234}", false);
	level_hint(hints, LEVEL_ERROR, "#:#: ", false);
	level_hint(hints, LEVEL_ERROR, "#:##: ", false);
	level_hint(hints, LEVEL_ERROR, "#:###: ", false);
	level_hint(hints, LEVEL_ERROR, ": *** ", false);
}
