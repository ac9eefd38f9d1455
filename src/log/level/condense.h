/* Shortens the lines of a failure to what a reader needs of them. */
#ifndef ATLAS_LOG_CONDENSE_H
#define ATLAS_LOG_CONDENSE_H

#include "atlas/base/arena.h"

/* Why a line is among those of a failure. Each has its own room. */
enum line_claim {
	CLAIM_BEFORE,  /* it came just before */
	CLAIM_AFTER,   /* or just after */
	CLAIM_SUMMARY, /* it reports that something else failed */
	CLAIM_DUMP, /* a member of an object that was printed with the error */
	CLAIM_TRACE,
	CLAIM_VITAL, /* never left out */
};

struct failure_line {
	struct span text; /* without the log's prefix */
	size_t offset;    /* in the log; the pieces of one line share it */
	size_t trace;     /* which of the failure's traces it goes with */
	enum line_claim claim;
	bool cause;
};

/* {0} is none. */
struct failure_lines {
	struct failure_line *items;
	size_t count;
	struct arena *memory;
};

#define auto_failure_lines CLEANUP(failure_lines_free)

void failure_lines_free(struct failure_lines *lines);

/* Adds a copy. A stack that is escaped into one line becomes several. */
void failure_lines_add(struct failure_lines *lines, struct failure_line line);

/*
 * Folds each run of library frames to one line, and drops rules, borders,
 * boilerplate and echoes. Past the room of its claim, a line is left out with a
 * note. The causes and the project's frames always stay.
 */
void failure_lines_condense(struct failure_lines *lines);

#endif
