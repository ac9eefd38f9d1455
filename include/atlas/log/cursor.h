/*
 * How far a follower has read, as text that it hands back. The server keeps no
 * state, so a cursor outlives it. A cursor may be forged: it counts lines, so
 * that it cannot point into one, and is made from no unmasked text.
 */
#ifndef ATLAS_LOG_CURSOR_H
#define ATLAS_LOG_CURSOR_H

#include "atlas/log/journal.h"

/* The most text that the mark of a real log adds. */
#define CURSOR_MARK_TEXT 31

/* All but the segment and the lines are hashes. */
struct cursor_mark {
	uint32_t stem;
	struct segment_id segment;
	uint32_t place;    /* of the file and the last line read in it */
	uint16_t previous; /* of the stem's previous log at the time */
	uint64_t lines;
};

struct cursor {
	char *stem; /* the one log that it follows, or NULL for all */
	struct cursor_mark *marks;
	size_t count;
};

#define auto_cursor CLEANUP(cursor_free)

void cursor_free(struct cursor *cursor);
void cursor_write(struct buf *out, const struct cursor *cursor);

/* False if the text is not what cursor_write() wrote. Free it either way. */
bool cursor_read(struct cursor *cursor, struct span text);

#endif
