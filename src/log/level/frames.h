/* The part that one line, seen alone, can play in a stack trace. */
#ifndef ATLAS_LOG_FRAMES_H
#define ATLAS_LOG_FRAMES_H

#include "atlas/base/span.h"

enum part {
	PART_PLAIN, /* none of the others */
	PART_BLANK,
	PART_ENTRY,     /* starts as a logger's lines do: never in a trace */
	PART_TRACEBACK, /* Python's header */
	PART_CHAIN,     /* announces another traceback */
	PART_CAUSE,     /* "Caused by: ..." */
	PART_FRAME,     /* a call, or a line of source in a gutter */
	PART_POINTER,   /* explains the line above: carets, or Go's file */
	PART_REMARK,    /* a note or a closing line */
	PART_LOCATION,  /* "file.js:12", which Node prints ahead of an error */
};

/* Without a tag such as "api | " or "[0] ", which a process runner adds. */
struct span frame_untag(struct span text);

/* The rest take text without its tag. */
enum part frame_part(struct span text);

/* Whether the line quotes a program, so that its words mean nothing. */
bool frame_is_code(struct span text);

/* Whether the line names a place in a program. */
bool frame_is_place(struct span text);

/* Whether the line starts with an exception's class. */
bool frame_is_exception(struct span text);

/* npm prints each line of one error behind the same words. */
bool frame_is_npm_error(struct span text);

#endif
