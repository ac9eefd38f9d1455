/* Lines that tools print around a failure, and that say little of their own. */
#ifndef ATLAS_LOG_PHRASES_H
#define ATLAS_LOG_PHRASES_H

#include "atlas/base/span.h"

enum summary_kind {
	SUMMARY_NONE,
	SUMMARY_REQUEST, /* "GET /cart 500" */
	SUMMARY_TALLY,   /* "Found 1 error", "BUILD FAILED" */
	SUMMARY_EXIT,    /* "exit status 1", "app crashed" */
};

/* How an error line only reports that something else has failed, if it does. */
enum summary_kind phrase_summary(struct span text);

/* Whether a line reports normal work, so that no failure reaches across it. */
bool phrase_is_routine(struct span text);

/* Whether a line is the same advice or trailer whatever has failed. */
bool phrase_is_boilerplate(struct span text);

/* Whether the indented lines below a line are of no use either. */
bool phrase_opens_boilerplate(struct span text);

/* Whether a line reads as an error, but is printed when nothing is wrong. */
bool phrase_is_benign(struct span text);

/* Whether a line that only sounds like an error says that all is well. */
bool phrase_is_harmless(struct span text);

#endif
