/* The role that one line, seen alone, can have in a stack trace. */
#ifndef ATLAS_LOG_FRAMES_H
#define ATLAS_LOG_FRAMES_H

#include "atlas/base/span.h"

enum line_role {
	ROLE_PLAIN, /* none of the others */
	ROLE_BLANK,
	ROLE_ENTRY,     /* starts as a logger's lines do: never in a trace */
	ROLE_TRACEBACK, /* Python's header */
	ROLE_CHAIN,     /* announces another traceback */
	ROLE_CAUSE,     /* "Caused by: ..." */
	ROLE_FRAME,     /* a call, or a line of source in a gutter */
	ROLE_POINTER,   /* explains the line above: carets, or Go's file */
	ROLE_REMARK,    /* a note or a closing line */
	ROLE_LOCATION,  /* "file.js:12", which Node prints ahead of an error */
};

/* Without a tag such as "api | " or "[0] ", which a process runner adds. */
struct span frame_untag(struct span text);

/* The rest take text without its tag. */
enum line_role frame_role(struct span text);

/* Whether the line starts as quoted source does: "12 | ". */
bool frame_has_gutter(struct span text);

/* Whether the line quotes a program, so that its words mean nothing. */
bool frame_is_code(struct span text);

/* Whether the line names a place in a program. */
bool frame_is_place(struct span text);

/* Whether the line starts with an exception's class. */
bool frame_is_exception(struct span text);

/* npm prints each line of one error behind the same words. */
bool frame_is_npm_error(struct span text);

#endif
