/* Crashes as entries of a report, or as the end of an error's. */
#ifndef ATLAS_LOG_QUERY_ERROR_CRASHES_H
#define ATLAS_LOG_QUERY_ERROR_CRASHES_H

#include "atlas/log/errors.h"
#include "log/query/error_groups.h"
#include "log/query/error_scope.h"

/* The crashes of one log that ended alike, after the same last line. */
struct crash_group {
	uint64_t signature;
	size_t count;
	const struct crash *oldest, *newest;
};

/*
 * Groups a period's crashes, newest first, without those that one of its errors
 * ends. The caller frees them.
 */
struct crash_group *crash_groups_of(const struct error_period *period,
                                    const struct error_groups *errors,
                                    size_t *count);

/* Its last output is the entry's lines. */
struct error_entry crash_entry(const struct crash_group *group,
                               const struct log_query *query);

/* If a crash followed the error at once, adds it and its last words. */
void crash_end_entry(struct error_entry *entry, const struct scan_hit *error,
                     const struct error_period *period,
                     const struct log_query *query);

#endif
