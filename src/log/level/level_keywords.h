/*
 * Words that suggest a level. One counts only where it is used as a word: not
 * in a path or a name, and not when the line negates it.
 */
#ifndef ATLAS_LOG_LEVEL_KEYWORDS_H
#define ATLAS_LOG_LEVEL_KEYWORDS_H

#include "atlas/log/level.h"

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

#endif
