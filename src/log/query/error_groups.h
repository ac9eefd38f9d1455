/* The errors in some logs, grouped by their signatures in bounded memory. */
#ifndef ATLAS_LOG_QUERY_ERROR_GROUPS_H
#define ATLAS_LOG_QUERY_ERROR_GROUPS_H

#include "log/search/scan.h"

/* Past this many, distinct errors are not told apart. */
#define ERROR_GROUPS_MAX 1000

struct error_group {
	uint64_t signature;
	size_t count;
	struct scan_hit oldest, newest;
};

/* {0} is none. */
struct error_groups {
	struct error_group *items; /* newest first */
	size_t count;
	bool overflowed;
	uint16_t slots[4 * ERROR_GROUPS_MAX]; /* a hash table of index + 1 */
};

#define auto_error_groups CLEANUP(error_groups_free)

void error_groups_free(struct error_groups *groups);

/* Hits come newest first, so the groups that are kept have exact counts. */
void error_groups_add(struct error_groups *groups, const struct scan_hit *hit);

#endif
