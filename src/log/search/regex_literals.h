/* What a line must hold if a regular expression is to match it. */
#ifndef ATLAS_LOG_REGEX_LITERALS_H
#define ATLAS_LOG_REGEX_LITERALS_H

#include "atlas/log/needle.h"

#define CLUES_MAX 3

/* A needle from every one of the sets, of which the rarest is first. */
struct clues {
	struct needles sets[CLUES_MAX];
	size_t count;
};

/*
 * The clues of a regex that PCRE2 accepts, matched in any case as Unicode.
 * There are none for syntax that is not known here.
 *
 * No clue can overlap MASK_MARK. So the clues are in a line as it is on disk
 * whenever the regex matches it masked.
 */
struct clues clues_of(struct span regex);

void clues_free(struct clues *clues);

typedef void clues_item_fn(struct span item, void *arg);

/*
 * Reports what is outside all groups: each atom or whole group with its repeat,
 * and each "|". False if the syntax is not all known here.
 */
bool clues_each_item(struct span regex, clues_item_fn *report, void *arg);

#endif
