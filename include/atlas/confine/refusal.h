/*
 * Telling that a command has failed on the sandbox. The logger, which reads the
 * output, picks clues out of it. The runner, which can look at the files, holds
 * them against the rules.
 */
#ifndef ATLAS_CONFINE_REFUSAL_H
#define ATLAS_CONFINE_REFUSAL_H

#include "atlas/base/buf.h"

enum refusal_kind {
	REFUSAL_NONE,
	REFUSAL_READ_ONLY, /* its path may be empty */
	REFUSAL_DENIED,
	REFUSAL_MISSING,

	/* What tools say of these names no path. */
	REFUSAL_PRIVILEGE,
	REFUSAL_DOCKER,
	REFUSAL_SSH,
	REFUSAL_DISPLAY,
	REFUSAL_CREDENTIALS, /* its path is where that tool keeps them */
};

/* The newest few. It holds no pointer, and any bytes are safe to explain. */
struct refusal_clues {
	uint32_t count; /* of all that there have been */
	uint32_t lines; /* that have been scanned */
	struct refusal_clue {
		uint32_t line;
		uint8_t kind;
		uint8_t of_directory;
		char path[202];
	} ring[6];
};

/*
 * Adds the clues in a batch of whole lines. Of a flood it reads only the end.
 * window is the caller's, to keep the last lines in from one call to the next.
 */
void refusal_scan(struct refusal_clues *clues, struct buf *window,
                  struct span lines);

struct confinement;

/*
 * Appends what the sandbox has withheld, and the line that would grant it.
 * False if it is to blame for none of the recent clues.
 */
bool refusal_explain(const struct confinement *confinement,
                     const struct refusal_clues *clues, struct buf *out);

#endif
