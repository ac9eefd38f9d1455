/* Places in source files that a line names, and whose code is there. */
#ifndef ATLAS_LOG_CODE_PLACE_H
#define ATLAS_LOG_CODE_PLACE_H

#include "atlas/base/span.h"

struct code_place {
	struct span file; /* empty if the line names none */
	struct span line; /* its number */
};

/* The first place in text, such as "a.js:12", "a.ts(3,1)" or "a.pl line 2". */
struct code_place place_in(struct span text);

/* The first place that is not in a library. */
struct code_place place_in_project(struct span text);

/*
 * Whether a frame or a path is of a library or of the language's own. Then
 * *package, unless NULL, is its name, or empty if that is not known.
 */
bool place_is_library(struct span text, struct span *package);

#endif
