/*
 * Traces: an error or a warning with the lines that belong to it, such as a
 * stack trace or a compiler's snippet.
 *
 * Each trace has one head, a line whose level_of() is the trace's level. So
 * a scan finds every trace once by offering trace_find() each line that
 * holds one of the level_needles(). Blocks can be scanned apart: a trace
 * belongs to the block that holds its head.
 */
#ifndef ATLAS_LOG_TRACE_H
#define ATLAS_LOG_TRACE_H

#include "atlas/log/level.h"
#include "atlas/log/line.h"

/* No line of a trace starts or ends further than this from its head. */
#define TRACE_MARGIN (64 * 1024)

/*
 * Offsets are of line starts in the window. Lines of the other stream may lie
 * between start and end, so traces of different streams can overlap.
 */
struct trace {
	size_t start; /* before head if the source is quoted first */
	size_t head;
	size_t end;    /* past the last line and its ending */
	size_t cause;  /* the line that best says what went wrong */
	size_t origin; /* how far past head the frame that failed is, or 0 */
	enum level level;
	enum stream stream;
};

/*
 * Set the first two and zero the rest. The window is whole raw lines, with
 * TRACE_MARGIN bytes (or all that the file has) on both sides of any line
 * that is offered.
 */
struct trace_finder {
	struct span window;
	enum level threshold; /* LEVEL_WARN or LEVEL_ERROR */
	struct trace_progress {
		size_t head;
		size_t end;
	} known[STREAM_STDERR + 1];
};

/*
 * Whether the line that starts at offset is the head of a trace at the
 * threshold or above. Never so if its level_of() is lower, which can be asked
 * without any margin. Offering lines in rising order takes linear time.
 */
bool trace_find(struct trace_finder *finder, size_t offset,
                struct trace *trace);

/* Whether a raw line between the trace's start and end belongs to it. */
bool trace_holds(const struct trace *trace, struct span raw);

#endif
