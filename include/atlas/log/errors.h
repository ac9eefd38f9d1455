/*
 * The distinct errors in a project's logs. An error is current until its
 * service has been restarted on purpose, or has reloaded; then it is earlier.
 */
#ifndef ATLAS_LOG_ERRORS_H
#define ATLAS_LOG_ERRORS_H

#include "atlas/log/query.h"

#define ERRORS_DEFAULT_LIMIT 20
#define ERRORS_EARLIER "--- earlier: before a restart, reload or rebuild ---\n"

struct error_entry {
	struct log_records lines; /* of the newest occurrence; never none */
	size_t cause;             /* the line that best says what went wrong */
	size_t count;
	struct log_time first, last;
	bool crashed;   /* the newest occurrence ended with that exit */
	bool exit_only; /* no error was logged: the lines are the last output */
	struct journal_event exit;
};

struct error_list {
	/* The most useful first; the query's limit at most. */
	struct error_entry *entries;
	size_t count;
	size_t distinct; /* found, with or without an entry */
	size_t ignored;  /* further ones, which ignore_errors sets aside */
	bool overflowed; /* there are more than that, or may be */
};

/* {0} is none. */
struct error_report {
	struct error_list current, earlier;
	size_t limit;
	bool current_only;
	bool timed_out; /* nothing older than counted_from was read */
	struct log_time counted_from;
	char *unsure; /* a log whose journal is incomplete, or NULL */
	char *pruned; /* one of which current lines are gone, or NULL */
};

#define auto_error_report CLEANUP(error_report_free)

void error_report_free(struct error_report *report);

#define auto_error_facts CLEANUP(error_facts_free)

/* The status and the configuration, for several queries to share. */
struct error_facts *error_facts_read(const struct project *project);
void error_facts_free(struct error_facts **facts);

/* The query's level and runs are ignored. With a limit of 0 it only counts. */
bool log_query_errors(const struct log_query *query,
                      struct error_report *report, struct error *err);

/* Appends the report within max_bytes, without a final newline. */
void error_report_write(struct buf *out, const struct error_report *report,
                        size_t max_bytes);

/*
 * Appends the lines that go before that many current entries: the limits that
 * were met, and that there are none if that is so.
 */
void error_report_write_notices(struct buf *out,
                                const struct error_report *report,
                                size_t shown);

/* Appends "--- earlier" and a line for each, within max_bytes, if there are
 * any. */
void error_report_write_earlier(struct buf *out,
                                const struct error_report *report,
                                size_t max_bytes);

/* Appends "count 3, first 10:00:00, last 10:02:00; run 4 ended: exit code 1".
 */
void error_entry_write_facts(struct buf *out, const struct error_entry *entry);

#endif
