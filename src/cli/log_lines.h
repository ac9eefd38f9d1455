/* What the commands that show logs share: their flags and their output. */
#ifndef ATLAS_CLI_LOG_LINES_H
#define ATLAS_CLI_LOG_LINES_H

#include "atlas/log/query.h"
#include "cli/reader_call.h"

#define FLAG_SINCE                                      \
	{                                               \
		.name = "since", .value = "MINUTES",    \
		.help = "only the last so many minutes" \
	}

#define FLAG_EXCLUDE                                                \
	{                                                           \
		.name = "exclude", .letter = 'x', .value = "QUERY", \
		.help = "nothing with this text or /regex/"         \
	}

enum log_format {
	LOG_TAGGED, /* as the tools give it */
	LOG_JSON,
	LOG_BARE, /* only what the program wrote */
};

/* Reads the SERVICE operand and the flags that narrow a query. */
bool log_lines_narrow(const struct invocation *invocation,
                      struct log_query *query, struct error *err);

/* Reads a flag that is a count, leaving *count alone if it was not given. */
bool log_lines_count(const struct invocation *invocation, const char *flag,
                     size_t *count, struct error *err);

json_t *log_lines_timestamp(struct log_time time);

json_t *log_lines_exit(const struct journal_event *exit);

/* Adds the run, part and full time of a record, if the store knows them. */
void log_lines_add_origin(json_t *object, const struct log_record *record);

/* Prints each line of some notices on standard error. */
void log_lines_notices(struct span notices);

/* Fails if standard output does. */
bool log_lines_print(const struct log_records *records, enum log_format format,
                     struct error *err);

/* Prints the lines after the follower, waiting that long if there are none. */
bool log_lines_follow(struct call *call, const struct log_query *query,
                      struct log_follower *follower, int64_t timeout_s,
                      enum log_format format, struct error *err);

#endif
