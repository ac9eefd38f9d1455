/* The distinct errors in a project's logs. */
#ifndef ATLAS_LOG_ERRORS_H
#define ATLAS_LOG_ERRORS_H

#include "atlas/log/query.h"

#define ERRORS_DEFAULT_LIMIT 20

struct error_entry {
	struct log_records lines; /* of the newest occurrence; never none */
	size_t cause;             /* the line that best says what went wrong */
	size_t count;
	struct log_time first, last;
};

/* {0} is none. */
struct error_report {
	struct error_entry *entries; /* newest first */
	size_t count;
	size_t limit;
	size_t distinct; /* found, with or without an entry */
	bool overflowed; /* there are more than that */
	bool timed_out;  /* nothing older than counted_from was read */
	struct log_time counted_from;
};

#define auto_error_report CLEANUP(error_report_free)

void error_report_free(struct error_report *report);

/* The query's level is ignored. */
bool log_query_errors(const struct log_query *query,
                      struct error_report *report, struct error *err);

/* Appends the report within max_bytes, without a final newline. */
void error_report_write(struct buf *out, const struct error_report *report,
                        size_t max_bytes);

/* Appends a line for each limit that a listing of that many entries met. */
void error_report_write_notices(struct buf *out,
                                const struct error_report *report,
                                size_t shown);

/* Appends "count 3, first 10:00:00, last 10:02:00". */
void error_entry_write_facts(struct buf *out, const struct error_entry *entry);

#endif
