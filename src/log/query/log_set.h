/* The open logs of one query. */
#ifndef ATLAS_LOG_QUERY_LOG_SET_H
#define ATLAS_LOG_QUERY_LOG_SET_H

#include "atlas/log/query.h"
#include "log/search/scan.h"

/* By stem, a previous log before its current one. {0} is an empty set. */
struct log_set {
	struct scan_range *ranges; /* at first the whole of each log */
	size_t count;
};

#define auto_log_set CLEANUP(log_set_free)

/* The stem that a service argument names; the caller frees it. */
char *log_set_stem(const char *service, struct error *err);

/* Opens the query's runs of the query's logs. */
bool log_set_open(struct log_set *set, const struct log_query *query,
                  struct error *err);

void log_set_free(struct log_set *set);

/* Starts a scan for the query's terms and time. */
struct scan *log_set_scan(const struct log_set *set,
                          const struct log_query *query, struct error *err);

/* Call it last: fails with ESTALE if a log changed other than by growing. */
bool log_set_check(const struct log_set *set, struct error *err);

/* Whether to try again after that failure; if so, it is cleared. */
bool log_set_retry(int *attempts, struct error *err);

/* The newest lines of the ranges that pass the query. In tail_query.c. */
bool log_set_tail(const struct log_set *set, const struct log_query *query,
                  struct log_records *records, struct error *err);

#endif
