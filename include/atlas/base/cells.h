/* Any bytes as the cells of a terminal, by the widths of the locale. */
#ifndef ATLAS_BASE_CELLS_H
#define ATLAS_BASE_CELLS_H

#include "atlas/base/span.h"

#include <wchar.h>

struct cell {
	wchar_t glyph; /* printable; 0 if there is nothing to show */
	int width;     /* 0 for a combining mark; a tab is one wide space */
};

/*
 * Takes the user's character type, or UTF-8 if only the default is set.
 * Returns whether it is UTF-8.
 */
bool cells_init(void);

/* Takes one character off text, which must not be empty. */
struct cell cells_next(struct span *text);

int cells_width(struct span text);

/* The longest start of text that is no wider than width. */
struct span cells_fit(struct span text, int width);

/*
 * Takes the first row off text that is wrapped at width: up to a space if one
 * is near, and at least one character.
 */
struct span cells_wrap(struct span *text, int width);

#endif
