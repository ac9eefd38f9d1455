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

/* An atom or a whole group with its repeat, or a "|". */
struct regex_item {
	enum item_kind {
		ITEM_ATOM,
		ITEM_GROUP,
		ITEM_FLAGS,   /* a group that sets some, perhaps with no more */
		ITEM_PRESENT, /* looks ahead or behind */
		ITEM_ABSENT,
		ITEM_OR,
	} kind;
	struct span text;
	struct span inside; /* without the repeat, or a group's brackets */
	size_t least, most; /* most is SIZE_MAX for no limit */
};

typedef void regex_item_fn(const struct regex_item *item, void *arg);

/* Reports the items outside all groups. False if some syntax is not known. */
bool regex_each_item(struct span regex, regex_item_fn *report, void *arg);

#endif
