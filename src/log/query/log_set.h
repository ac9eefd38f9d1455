/* The open logs of one query. */
#ifndef ATLAS_LOG_QUERY_LOG_SET_H
#define ATLAS_LOG_QUERY_LOG_SET_H

#include "atlas/log/query.h"
#include "log/search/scan.h"
#include "log/store/history.h"

/* {0} is an empty set. It must not move once it has logs. */
struct log_set {
	/* One for each segment, at first all of it. By stem, oldest first. */
	struct scan_range *ranges;
	size_t count;
	struct log_zone zone;
	bool latest_only; /* set before opening: no earlier run will be chosen
	                   */
};

#define auto_log_set CLEANUP(log_set_free)

/* The stem that a service argument names; the caller frees it. */
char *log_set_stem(const char *service, struct error *err);

/* Adds what is wanted of one log, with log_set_add(). */
typedef bool log_chooser(struct log_set *set, struct history *history,
                         void *arg, struct error *err);

/* Calls choose for the query's log, or for each but the audit log. */
bool log_set_open(struct log_set *set, const struct log_query *query,
                  log_chooser *choose, void *arg, struct error *err);

/* Adds a log's segments from that one on. */
bool log_set_add(struct log_set *set, struct history *history,
                 struct segment_id from, struct error *err);

/* Chooses the runs of the query that arg is. */
log_chooser log_set_choose_runs;

void log_set_free(struct log_set *set);

/* The index after the last range that has the stem of this one. */
size_t log_set_stem_end(const struct log_set *set, size_t first);

/* Starts a scan for the query's terms and time. */
struct scan *log_set_scan(const struct log_set *set,
                          const struct log_query *query, struct error *err);

/*
 * A log of which retention has taken lines that were written since that time,
 * and that the set would otherwise hold; or NULL.
 */
const char *log_set_pruned(const struct log_set *set, int64_t since_us);

/* Call it last: fails with ESTALE if a log changed other than by growing. */
bool log_set_check(const struct log_set *set, struct error *err);

/* Whether to try again after that failure; if so, it is cleared. */
bool log_set_retry(int *attempts, struct error *err);

/* The newest lines of the ranges that pass the query. In tail_query.c. */
bool log_set_tail(const struct log_set *set, const struct log_query *query,
                  struct log_records *records, struct error *err);

#endif
