/* Required literals: what a line must hold if a regex is to match it. */
#ifndef ATLAS_LOG_REGEX_LITERALS_H
#define ATLAS_LOG_REGEX_LITERALS_H

#include "atlas/log/needle.h"

#define LITERAL_SETS_MAX 3

/* A needle from every one of the sets, of which the rarest is first. */
struct literals {
	struct needles sets[LITERAL_SETS_MAX];
	size_t count;
};

/*
 * The literals of a regex that PCRE2 accepts, matched in any case as Unicode.
 * There are none for syntax that is not known here.
 *
 * No literal can overlap MASK_MARK. So the literals are in a line as it is on
 * disk whenever the regex matches it masked.
 */
struct literals regex_literals(struct span regex);

void literals_free(struct literals *literals);

typedef void regex_item_fn(struct span item, void *arg);

/*
 * Reports what is outside all groups: each atom or whole group with its repeat,
 * and each "|". False if the syntax is not all known here.
 */
bool regex_each_item(struct span regex, regex_item_fn *report, void *arg);

#endif
