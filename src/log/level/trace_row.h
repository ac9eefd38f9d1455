/* The lines of a window, and steps between those of one stream. */
#ifndef ATLAS_LOG_TRACE_ROW_H
#define ATLAS_LOG_TRACE_ROW_H

#include "atlas/log/line.h"
#include "log/level/frames.h"

/* The most blank lines that a trace has in a row. */
#define ROW_GAP_BLANK 3

struct row {
	size_t start;
	size_t end;
	struct line line;
	/* Set by row_study(). */
	struct span tag;
	struct span text;
	size_t indent;
	enum part part;
};

/* start is where a line starts. */
struct row row_at(struct span window, size_t start);

/* The steps below do this themselves. */
void row_study(struct row *row);

/* Lines without a stream continue whichever line they follow. */
bool row_is_of(enum stream stream, const struct row *row);

/* Steps to the next line of the head's stream that is not blank. */
bool row_next(struct span window, const struct row *head, struct row *row);

/* Steps back to the previous line of a stream, but not before floor. */
bool row_previous(struct span window, size_t floor, enum stream stream,
                  struct row *row);

#endif
