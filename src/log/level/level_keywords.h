/*
 * Words that suggest a level. One counts only where it is used as a word: not
 * in a path or a name, and not when the line takes it back.
 */
#ifndef ATLAS_LOG_LEVEL_KEYWORDS_H
#define ATLAS_LOG_LEVEL_KEYWORDS_H

#include "atlas/log/level.h"

/* A word of a message, and what stands around it. */
struct phrase {
	struct span before;
	struct span previous; /* word */
	struct span word;
	struct span after;
	bool negated; /* as the last word of "no warnings or errors" is */
};

/* LEVEL_INFO if a cue is taken back; LEVEL_DEBUG for a low level's name. */
enum level cue_level(const struct phrase *phrase);

/* Whether what follows a word such as "error" takes it back. */
bool cue_retracted(struct span after);

#endif
