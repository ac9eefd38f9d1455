/* A line of a log file: "HH:MM:SS [stdout] text", in local time. */
#ifndef ATLAS_LOG_LINE_H
#define ATLAS_LOG_LINE_H

#include "atlas/base/span.h"

#define LINE_STAMP_LEN (sizeof("HH:MM:SS ") - 1)
#define LINE_PREFIX_LEN (sizeof("HH:MM:SS [stdout] ") - 1)

enum stream {
	STREAM_NONE,
	STREAM_STDOUT,
	STREAM_STDERR,
};

struct line {
	int second; /* of the day, or -1 if the line has no stamp */
	enum stream stream;
	struct span text; /* what follows the prefix */
};

/* raw has no line ending. Only a real prefix is taken off. */
struct line line_parse(struct span raw);

/* Writes the prefix for a time on clock_wall_ms(), without a NUL. */
void line_prefix(char prefix[LINE_PREFIX_LEN], int64_t wall_ms,
                 enum stream stream);

/* "stdout", "stderr" or "". */
const char *stream_name(enum stream stream);

#endif
