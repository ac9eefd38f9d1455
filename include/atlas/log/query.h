/*
 * Queries of a project's logs. Each yields typed values, which the tools, the
 * commands and the dashboard render. A query reads the logs as they were when
 * it began, and starts again if one is rewritten meanwhile.
 */
#ifndef ATLAS_LOG_QUERY_H
#define ATLAS_LOG_QUERY_H

#include "atlas/log/cursor.h"
#include "atlas/log/filter.h"
#include "atlas/log/record.h"

/* Only project and limit are needed. */
struct log_query {
	const struct project *project;
	const char
		*service; /* or "action:LABEL"; NULL is all but the audit log */
	size_t runs;      /* how many, from the latest back; 0 counts as 1 */
	int64_t since_us; /* 0 is any time */
	struct filter_terms terms;
	size_t limit;   /* lines; with context, matches; or distinct errors */
	size_t context; /* lines before and after each match */
	size_t clip;    /* characters of a line; 0 is all */
	const char *focus; /* what a clipped line shows, if not terms.query */
	size_t max_bytes;  /* of the result as text; 0 is no limit */
	bool dated;        /* a line says on which day the next were written */
	bool current_only; /* of errors */
	bool unnumbered;   /* spares counting the lines of a long log */
	bool own_zone;     /* the caller wrote the logs, so no status is read */
	const struct error_facts *facts; /* NULL to read them afresh */
};

/*
 * Sets how far back it reaches; either may be negative for not given. More than
 * a day's minutes reach into every run, unless runs says otherwise.
 */
void log_query_reach(struct log_query *query, int64_t runs, int64_t minutes);

/* Reads "error" or "warn" into the query's terms. NULL is no level. */
bool log_query_set_level(struct log_query *query, const char *name,
                         struct error *err);

/*
 * The newest lines that pass the terms. If the service has no log, err->code is
 * ENOENT.
 */
bool log_query_tail(const struct log_query *query, struct log_records *records,
                    struct error *err);

/* A place in the logs that moves forward. {0} starts from now. */
struct log_follower {
	struct cursor cursor;
	bool placed; /* the cursor is set; a log that it lacks is all new */
	const char *until; /* a query; reading stops after its first match */
	bool patient;      /* without that match, nothing is read yet */

	/* What the last reading found besides records. */
	bool matched;
	bool more;         /* further lines are waiting */
	struct buf losses; /* a line of text for each loss since the cursor */
};

#define auto_log_follower CLEANUP(log_follower_free)

void log_follower_free(struct log_follower *follower);

/*
 * Replaces records with the lines after the cursor, and moves it past them. A
 * follower that is not yet placed gets the tail instead, and is placed after
 * it. max_bytes leaves room for the cursor and the losses.
 */
bool log_follow_read(const struct log_query *query,
                     struct log_follower *follower, struct log_records *records,
                     struct error *err);

/* The stems of a project's logs, sorted, without the audit log. */
struct log_names {
	char **stems;
	size_t count;
	bool previous_too;
	bool stored; /* there is a history */
};

#define auto_log_names CLEANUP(log_names_free)

/* With previous_too, also the stems that have only a previous log. */
bool log_names_read(struct log_names *names, const struct project *project,
                    bool previous_too, struct error *err);
void log_names_free(struct log_names *names);

#endif
