/* The memory that large requests share, given out in the order of asking. */
#ifndef ATLAS_FRONT_BODY_BUDGET_H
#define ATLAS_FRONT_BODY_BUDGET_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

struct share {
	size_t bytes;
	struct event *wake; /* made active when its turn may have come */
	bool queued;
	TAILQ_ENTRY(share) entry;
};

/* For a share that has none yet. If it fails, the share waits in the queue. */
bool share_take(struct share *share, size_t bytes);

/* Gives back all but so many bytes, and any place in the queue. */
void share_shrink(struct share *share, size_t bytes);

#endif
