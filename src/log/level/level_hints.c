#include "atlas/log/level.h"

#include "atlas/base/cleanup.h"

/*
 * In these, '#' is any digit and "{ab}" is a or b. Each should be as long and
 * as rare as the rule behind it allows: "fault" would match every "default".
 * Each also slows every scan a little, so a rare rule is not worth one.
 */
struct hints {
	const char *const *any_case;
	const char *const *exact;
};

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* clang-format off */
static const struct hints error_hints = {
	.any_case = LIST(
		/* Names of levels. */
		"alert", "crit", "emerg", "eror", "erro", "fata", "panic",
		"severe",
		/* Words. */
		"abort", "already in use", "cannot", "could not", "crash",
		"denied", "e exceeded", "exception", "exit {cs}{ot}",
		"exited with", "fail", "killed", "n fault", "no module",
		"no space", "no such", "not exist", "not found", "not ok",
		"not used", "of memory", "refused", "segfault", "timed out",
		"traceback", "unable to", "uncaught", "undefined", "unhandled",
		"unreachable", "{ad}n't "),
	.exact = LIST(
		/* A bare "err" would match "[stderr]". */
		"ERR", "FTL", "{[\"=}err",
		/* Levels as numbers and as letters. */
		"{ev}l\":{56}#", "{ev}l\": {56}#", "{EF}{01}### #", " E{ !}",
		"E: ", "E   ", "[E{] }", "\"{EF}\"",
		/* Codes. */
		"EACCES", "EADDRINUSE", "ECONNRE", "ENO{EMST}", "ETIMEDOUT",
		"SIG{AS}{BE}", "{ [}50{0234}", "Invalid ",
		/* Stars, crosses such as "✖", and colours. */
		"** (", ": *** ", "× ",
		"\xe2\x9c{\x95\x96\x97\x98}", "⨯", "❌", "\x1b["),
};

static const struct hints warning_hints = {
	.any_case = LIST("deprecat", "falling back", "obsolete", "outdated",
		"retrying", "warn"),
	.exact = LIST(
		"WRN", "{ev}l\":4#", "{ev}l\": 4#", "W{01}### #", " W{ !}",
		"W: ", "(!) ", "[W{] }", "\"W\"", "⚠"),
};
/* clang-format on */

static void
add_hint(struct needles *needles, const char *text, bool any_case)
{
	struct needle needle = {0};

	for (; *text != '\0'; text++) {
		struct span choice = {text, 1};

		if (*text == '#') {
			choice = SPAN("0123456789");
		} else if (*text == '{') {
			choice = span_between(text + 1, strchr(text, '}'));
			text = span_end(choice);
		}
		for (size_t i = 0; i < choice.len; i++)
			byte_set_add(&needle.at[needle.len],
			             (unsigned char)choice.data[i], any_case);
		needle.len++;
	}
	needles_add(needles, &needle);
}

static void
add_hints(struct needles *needles, const struct hints *hints)
{
	for (const char *const *hint = hints->any_case; *hint != NULL; hint++)
		add_hint(needles, *hint, true);
	for (const char *const *hint = hints->exact; *hint != NULL; hint++)
		add_hint(needles, *hint, false);
}

struct needles
level_needles(enum level threshold)
{
	struct needles needles = {0};

	add_hints(&needles, &error_hints);
	if (threshold != LEVEL_ERROR)
		add_hints(&needles, &warning_hints);
	return needles;
}
