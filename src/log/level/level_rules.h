/*
 * The ways in which level_of() judges a line. Each also gives its hints: text
 * that is in every line which it takes for a warning or an error.
 */
#ifndef ATLAS_LOG_LEVEL_RULES_H
#define ATLAS_LOG_LEVEL_RULES_H

#include "atlas/log/level.h"

/* The level that a word names, as the value of a "level" key. */
enum level level_named(struct span word);

/* The level that a logger wrote ahead of the message. */
enum level level_declared(struct span text);

/* The level of a JSON object, which may be cut short. */
enum level level_of_json(struct span text);

/* The level that the words of a message suggest. */
enum level level_guessed(struct span text);

/* The level that a sign or a phrase at the start of a message gives it. */
enum level level_of_prefix(struct span message);

/* The level that its status gives a line of an access log; else LEVEL_NONE. */
enum level level_of_request(struct span text);

/* Whether a line says that it is an error, where others only have such words.
 */
bool level_is_stated(struct span text);

/* A word of a message, and what stands around it. */
struct word_context {
	struct span before;
	struct span previous; /* word */
	struct span word;
	struct span after;
	bool negated; /* as the last word of "no warnings or errors" is */
};

/* LEVEL_INFO if a keyword is cancelled; LEVEL_DEBUG for a low level's name. */
enum level keyword_level(const struct word_context *context);

/* Whether what follows a word such as "error" cancels it: "error=nil". */
bool keyword_cancelled(struct span after);

struct level_hints {
	enum level threshold;
	struct needles needles;
};

/* In the pattern, '#' is any digit and "{ab}" is a or b. */
void level_hint(struct level_hints *hints, enum level level,
                const char *pattern, bool any_case);

void level_declared_hints(struct level_hints *hints);
void keyword_hints(struct level_hints *hints);
void level_json_hints(struct level_hints *hints);
void level_guessed_hints(struct level_hints *hints);

#endif
