/*
 * Stopping a tree of processes so that each parent has the chance to stop its
 * own children. The signal goes to the top of the tree, to each process as it
 * is orphaned, and at half time to all that are left; nobody gets it twice.
 * A pool's workers are spared until the last moment, since the signal would end
 * the task that their parent is waiting for. SIGKILL follows once the time is
 * up.
 */
#ifndef ATLAS_BASE_TREE_STOP_H
#define ATLAS_BASE_TREE_STOP_H

#include "atlas/base/proc_tree.h"

/* Nothing tells of an orphan whose parent was not our child. */
#define TREE_STOP_POLL_MS 20

struct tree_stop {
	int signal;
	int64_t half_ms; /* on clock_steady_ms(), as the next two */
	int64_t last_ms;
	int64_t kill_ms;
	struct tree signalled;
};

struct tree_stop tree_stop_begin(int signal, int64_t timeout_ms);

/* Call with what is left of the tree, until that is empty. True if it kills. */
bool tree_stop_step(struct tree_stop *stop, const struct tree *left);

#endif
