/*
 * "A.*B.*C" backtracks through every pair of an A and a B, which a long line
 * can have by the thousand. Its relaxed forms look for each part just once.
 */
#ifndef ATLAS_LOG_REGEX_RELAX_H
#define ATLAS_LOG_REGEX_RELAX_H

#include "atlas/base/buf.h"

enum relaxation {
	RELAX_STRICT, /* a line that it matches, the regex matches */
	RELAX_LOOSE,  /* a line that the regex matches, it matches */
};

/* Appends one as a regex. False if the regex has no gap, or unknown syntax. */
bool regex_relax(struct buf *out, struct span regex, enum relaxation kind);

#endif
