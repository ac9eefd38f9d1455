/* Splits what is read from a descriptor into lines of a bounded length. */
#ifndef ATLAS_BASE_LINE_READER_H
#define ATLAS_BASE_LINE_READER_H

#include "atlas/base/buf.h"

/* Set max and leave the rest zero. */
struct line_reader {
	size_t max; /* of a line, without its newline */
	bool at_end;
	struct buf input;
	size_t taken;    /* bytes of input that have been returned */
	size_t scanned;  /* bytes after those that hold no newline */
	bool discarding; /* the rest of a line that is too long */
};

enum line_read {
	LINE_READ_NONE, /* more has to be read first */
	LINE_READ_WHOLE,
	LINE_READ_TOO_LONG, /* reported once; the line is then skipped */
};

void line_reader_free(struct line_reader *reader);

/* Reads once. False at the end of input, which an error counts as. */
bool line_reader_fill(struct line_reader *reader, int fd);

/*
 * The next line, without its newline and valid until the next call. At the end
 * of input, a last line needs no newline.
 */
enum line_read line_reader_next(struct line_reader *reader, struct span *line);

#endif
