/* The runs that the store still has, and what became of each. */
#ifndef ATLAS_LOG_RUNS_H
#define ATLAS_LOG_RUNS_H

#include "atlas/log/query.h"

/* A time that is not known is 0. */
struct run_summary {
	char *service; /* the log's stem, as valid UTF-8 */
	uint32_t number;
	bool latest;
	bool this_session; /* the present runner, or the last one, began it */
	uint64_t bytes;    /* that are left of its output */
	struct log_time started;
	enum journal_cause cause;
	char detail[sizeof(((struct journal_event){0}).detail)];
	int64_t ready_us;
	size_t reloads;
	int64_t reloaded_us; /* the last time */
	bool stopped;        /* by us, for stop_cause */
	enum journal_cause stop_cause;
	bool killed;               /* after its grace period */
	struct journal_event exit; /* its time_us is 0 if none is recorded */
};

/* Newest first. {0} is none. */
struct run_summaries {
	struct run_summary *items;
	size_t count;
};

#define auto_run_summaries CLEANUP(run_summaries_free)

void run_summaries_free(struct run_summaries *runs);

/* Of the query it heeds the project and the service. */
bool log_query_runs(const struct log_query *query, struct run_summaries *runs,
                    struct error *err);

#endif
