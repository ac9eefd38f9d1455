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
	ROLE_LOCATION,  /* ahead of an error: Node's "a.js:12", or a title */
};

/* Without a tag such as "api | " or "[0] ", which a process runner adds. */
struct span frame_untag(struct span text);

/* The rest take text without its tag. */
enum line_role frame_role(struct span text);

/* In columns. */
size_t frame_indent(struct span text);

/* The length of the "[ERROR]" or "[error]" that a build tool starts it with. */
size_t frame_level_tag(struct span text);

/* Whether the line starts as quoted source does: "12 | ". */
bool frame_has_gutter(struct span text);

/* Whether the line is a whole frame of a stack: "at run (a.js:1:2)". */
bool frame_is_call(struct span text);

/* Whether it is a frame of Rust's or a native one: "12: std::rt::main". */
bool frame_is_numbered(struct span text);

/* Whether it is the second line of a frame of Go's. */
bool frame_is_go_file(struct span text);

/* Whether the line quotes a program, so that its words mean nothing. */
bool frame_is_code(struct span text);

/* Whether the line starts with an exception's class. */
bool frame_is_exception(struct span text);

/* Whether it names an exception, or the cause of another. */
bool frame_is_cause(struct span text);

/* Whether the line starts with the tick of a test or a step that passed. */
bool frame_is_success(struct span text);

/* Whether it is pytest's title for the report of one test: "___ test_a ___". */
bool frame_is_title(struct span text);

/* npm prints each line of one error behind the same words, and pytest an 'E'.
 */
bool frame_is_npm_error(struct span text);
bool frame_is_assertion(struct span text);

#endif
