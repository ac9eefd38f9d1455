/* What joins a name to its value, in a line whose syntax is not known. */
#ifndef ATLAS_LOG_MASK_SEPARATOR_H
#define ATLAS_LOG_MASK_SEPARATOR_H

#include "atlas/base/span.h"

enum separator {
	SEPARATOR_NONE,
	SEPARATOR_EQUALS, /* a=b, "a": b, a => b */
	SEPARATOR_COLON,  /* a: b, which may also be a sentence */
	SEPARATOR_SPACE,  /* --a b, a is b */
	SEPARATOR_CELL,   /* | a | b | */
	SEPARATOR_COMMA,  /* "a", "b" */
};

/* Takes the separator off the text that follows a name. */
enum separator separator_take(struct span *rest);

#endif
