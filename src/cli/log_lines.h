/* The replies of the log tools, for a person or a script. */
#ifndef ATLAS_CLI_LOG_LINES_H
#define ATLAS_CLI_LOG_LINES_H

#include "cli/reader_call.h"

enum log_format {
	LOG_TAGGED, /* as the tools give it */
	LOG_JSON,
	LOG_BARE, /* only what the program wrote */
};

/* "[api:12] " */
struct log_tag {
	struct span whole;
	struct span stem;
	bool previous;
	uint64_t number;
};

/* Takes the tag off a line that has one. */
bool log_lines_tag(struct span *line, struct log_tag *tag);

/* A tool's remarks, which are in parentheses, go to standard error. */
void log_lines_print(struct span reply, enum log_format format);

enum followed {
	FOLLOWED_ERROR,
	FOLLOWED_NOTHING,
	FOLLOWED_ALL,
	FOLLOWED_SOME, /* further lines are waiting */
};

/* Prints one reply of atlas_logs_follow, and leaves its cursor in args. */
enum followed log_lines_follow(struct call *call, json_t *args,
                               enum log_format format, struct error *err);

/* Puts a cursor in args that also serves for a log that does not exist yet. */
bool log_lines_from_now(struct call *call, json_t *args, struct error *err);

#endif
