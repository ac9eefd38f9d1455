/* Ending processes that outlived their runner, or that hold a tool's lock. */
#ifndef ATLAS_RUNNER_ORPHANS_H
#define ATLAS_RUNNER_ORPHANS_H

#include "atlas/base/tree_stop.h"
#include "runner/logdir.h"

#define EVICTION_POLL_MS 10

/* Processes on their way out. {0} is none. */
struct eviction {
	struct tree tree;
	struct tree_stop stop;
};

/* The value of ORPHANS_MARK for a directory. The caller frees it. */
char *orphans_mark(const char *root);

/*
 * If the last runner did not end cleanly, begins to stop what it left.
 * That gets the longest stop_timeout in config, which may be NULL.
 */
void orphans_evict(struct eviction *eviction, const struct logdir *dir,
                   const struct config *config);

/*
 * Deletes a tool's {"pid":N} lock and begins to stop its owner, unless the
 * owner lives and works outside the project.
 */
void orphans_clear_lock(struct eviction *eviction, const char *root,
                        const char *path);

/* Call every EVICTION_POLL_MS until it is true. */
bool eviction_done(struct eviction *eviction);

void eviction_free(struct eviction *eviction);

#endif
