#include "log/level/phrases.h"

#include "atlas/base/ascii.h"
#include "log/level/frames.h"
#include "log/level/level_rules.h"

/* No summary is longer, except those that are known by their start. */
#define SUMMARY_MAX 200
#define ROUTINE_MAX 100

/*
 * The lists hold patterns in lower case, which match in any case. '^' is the
 * start of the message, '$' its end, and '#' a number other than 0.
 */
static const char *const exits[] = {
	"exit status #",
	"exit code #",
	"exit code: #",
	"exit status: #",
	"exited with",
	"exited unexpectedly",
	"app crashed",
	"^failed running ",
	"^npm error",
	"^npm err!",
	"elifecycle",
	"^err_pnpm_recursive",
	"*** [",
	"^error command failed",
	"^error: script \"",
	"^(use `node --trace-uncaught",
	"startup failed. exiting",
	"shutting down: master",
	"worker failed to boot",
	"aborting$",
	"^rake aborted",
	"^rails aborted",
	"^aborted$",
	"^aborted (core",
	"^error starting applicationcontext",
	"^summary: ",
	"ld returned #",
	"^ninja: build stopped",
	"run failed: command",
	"exited (#)",
	NULL,
};

static const char *const tallies[] = {
	"# error",
	"# failed",
	"# failing",
	"# failure",
	"# problem",
	"# tests failed",
	"# data race",
	"failures: #",
	"errors: #",
	"failures=#",
	"errors=#",
	"^build failed",
	"^build failure",
	"^failure: build failed",
	"^failed to compile",
	"^failed to build",
	"compiled with problems",
	"^compilation error",
	"^compilation failed",
	"compilation aborted at",
	"^failed to execute goal",
	"^error: could not compile",
	"^error: aborting due",
	"^error: test failed",
	"warnings being treated as errors",
	"errors occurred!",
	"^failed tests",
	"^failed suites",
	"^failed examples",
	"^failing tests",
	"^tests failed",
	"^[  failed  ] ",
	"^fail  tests failed",
	"^fail$",
	"^fail\t",
	"^failed$",
	"^failures$",
	"^errors$",
	"^test result: failed",
	"... failed$",
	NULL,
};

/* First words, and then phrases from anywhere in a line. */
static const char routine_words[] =
	"building compiled compiling completed connected finished listening "
	"loaded loading ready rebuilding reloading rerun restarting running "
	"serving started starting success successfully waiting watching ";

static const char *const routines[] = {
	"listening on", "listening at",     "ready in ",
	"running on ",  "running at ",      "started on ",
	"] starting",   "] restarting",     "] watching",
	"watch mode",   "watching for ",    "change detected",
	"] hmr ",       "] page reload",    "^local: ",
	"^press ",      "^quit the server", NULL,
};

static const char *const boilerplate[] = {
	"^node.js v",
	"^bun v",
	"for further information visit",
	"^(background on this error",
	"a complete log of this run",
	"^npm error$",
	"^npm error path ",
	"^npm error location ",
	"^npm error command failed",
	"^note: run with `rust_",
	"^note: some details are omitted",
	"^for more information about",
	"^to see the full stack trace",
	"^re-run maven",
	"^please refer to ",
	"[help #]$",
	"^[help #] ",
	"^> run with --",
	"^> get more help",
	"^* try:$",
	"^error$",
	"^aborting$",
	"^some errors have detailed",
	"common frames omitted",
	"^... # more$",
	"^=>0x",
	"^info visit https://yarn",
	NULL,
};

static const char *const boilerplate_blocks[] = {
	"^shadow bytes around",
	"^shadow byte legend",
	"^=>0x",
	"^resolve '",
	NULL,
};

/* These match by case, since every error line is tried against them. */
static const char *const benign[] = {
	"favicon.ico",
	"/.well-known/",
	"code 404, message",
	"ERROR SUMMARY: 0 errors",
	"StaticLoggerBinder",
	"the database system is starting up",
	"Server can't set maximum open files",
	"Completed 404 ",
	"Unable to find image '",
	"AH00558",
	"Expected Fail:",
	"errors: connect 0, read 0, write 0, timeout 0",
};

/* A program that says one of these has coped, or tells of a setting. */
static const char *const harmless[] = {
	"falling back",     "using default",  "using the default",
	"log level: error", "log level is ",  "logging at level",
	"^max errors:",     "^max failures:", NULL,
};

/* So has one that misses something, and says how it goes on. */
static const char *const absences[] = {"not found", "not find ",    "n't find ",
                                       "to find ",  "no such file", NULL};
static const char *const ways_on[] = {
	"skipping",   "ignoring",         ", using ", ", creating",
	", building", "will not be used", NULL};

/* "Found 2 errors" and "Tests: 2 failed" count; "job 2 failed" does not. */
static bool
may_count(struct span before)
{
	struct span word = ascii_take_last(span_trim(before), ASCII_IDENT);

	if (before.len > 0 && !ascii_among(before.data[before.len - 1], " (["))
		return false;
	return word.len == 0 || span_ends(before, "  ") ||
	       !span_ends(before, " ") ||
	       ascii_listed(word, "and found had to with ");
}

static bool
fits_at(struct span text, size_t at, const char *pattern)
{
	for (; *pattern != '\0'; pattern++) {
		if (*pattern == '$')
			return at == text.len;
		if (*pattern != '#') {
			if (ascii_lower(ascii_at(text, at++)) != *pattern)
				return false;
			continue;
		}

		struct span number =
			ascii_take(span_skip(text, at), ASCII_DIGIT);
		if (number.len == 0 || span_is(number, "0") ||
		    ascii_is(ascii_at(text, at - 1), ASCII_ALNUM))
			return false;
		at += number.len;
	}
	return true;
}

/* The line without its tag, a level in brackets, and signs at either end. */
static struct span
message_of(struct span text)
{
	text = span_trim(frame_untag(text));
	text = span_trim(span_skip(text, frame_level_tag(text)));
	while (text.len > 0 && ((text.data[0] & 0x80) != 0 ||
	                        ascii_among(text.data[0], "=_- ")))
		text = span_skip(text, 1);
	while (text.len > 0 && ascii_among(text.data[text.len - 1], "=_ "))
		text.len--;
	return text;
}

static bool
fits_any(struct span text, const char *const *patterns)
{
	for (; *patterns != NULL; patterns++) {
		if (**patterns == '^' && fits_at(text, 0, *patterns + 1))
			return true;
		for (size_t at = 0; **patterns != '^' &&
		                    text.len <= SUMMARY_MAX && at < text.len;
		     at++)
			if ((**patterns == '#'
			             ? ascii_is(text.data[at], ASCII_DIGIT)
			             : **patterns ==
			                       ascii_lower(text.data[at])) &&
			    fits_at(text, at, *patterns) &&
			    (**patterns != '#' ||
			     may_count((struct span){text.data, at})))
				return true;
	}
	return false;
}

/* pytest names each test that failed, once as it runs and once at the end. */
static bool
names_test(struct span text)
{
	struct span first = ascii_before(text, " ");

	if (span_is(first, "FAILED") || span_is(first, "ERROR"))
		first = ascii_before(span_skip(text, first.len + 1), " ");
	return ascii_find(first, ".py::") != NULL ||
	       (first.data > text.data && span_ends(first, ".py"));
}

enum summary_kind
phrase_summary(struct span text)
{
	struct span message = message_of(text);

	if (level_of_request(text) != LEVEL_NONE)
		return SUMMARY_REQUEST;
	if (frame_is_exception(message) && ascii_find(message, ": ") != NULL)
		return SUMMARY_NONE;
	if (fits_any(message, exits))
		return SUMMARY_EXIT;
	return fits_any(message, tallies) || names_test(message) ||
	                       phrase_is_boilerplate(text)
	               ? SUMMARY_TALLY
	               : SUMMARY_NONE;
}

bool
phrase_is_routine(struct span text)
{
	struct span message = message_of(text);
	enum level level = level_of(text), request = level_of_request(text);

	if (request != LEVEL_NONE)
		return true;
	if (level != LEVEL_NONE)
		return level < LEVEL_WARN &&
		       frame_role(frame_untag(text)) == ROLE_ENTRY;
	if (span_starts(text, "    ") || span_starts(text, "\t"))
		return false;
	return frame_is_success(text) || span_starts(text, "=== RUN") ||
	       (span_starts(text, "> ") &&
	        ascii_is(ascii_at(text, 2), ASCII_LOWER)) ||
	       ascii_listed(ascii_take(message, ASCII_IDENT), routine_words) ||
	       (message.len <= ROUTINE_MAX && fits_any(message, routines));
}

bool
phrase_is_boilerplate(struct span text)
{
	struct span message = message_of(text);

	return (message.len == 0 && frame_level_tag(text) > 0) ||
	       fits_any(message, boilerplate);
}

bool
phrase_opens_boilerplate(struct span text)
{
	return fits_any(span_trim(frame_untag(text)), boilerplate_blocks);
}

bool
phrase_is_benign(struct span text)
{
	const char *check = ascii_find(text, ": (");

	/* Django's "?: (security.W004) ..." */
	if (check != NULL &&
	    ascii_fits(ascii_skip(span_between(check + 3, span_end(text)),
	                          ASCII_IDENT),
	               ".W###)"))
		return true;
	for (size_t i = 0; i < ARRAY_LEN(benign); i++)
		if (ascii_find(text, benign[i]) != NULL)
			return level_of_request(text) != LEVEL_ERROR;
	return false;
}

bool
phrase_is_harmless(struct span text)
{
	text = message_of(text);
	return fits_any(text, harmless) ||
	       (fits_any(text, ways_on) && fits_any(text, absences));
}
