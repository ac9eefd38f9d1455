/* A limit on the memory that several holders use together. */
#ifndef ATLAS_BASE_BUDGET_H
#define ATLAS_BASE_BUDGET_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

/* Set limit, and may_overdraw if need be. */
struct budget {
	size_t limit;
	/*
	 * For holders that grow bit by bit, and might all wait for each other:
	 * one at a time may go past the limit.
	 */
	bool may_overdraw;
	size_t used;
	struct budget_share *overdrawn;
	TAILQ_HEAD(, budget_share) waiting;
};

#define BUDGET(name, ...)                                                      \
	{                                                                      \
		.waiting = TAILQ_HEAD_INITIALIZER((name).waiting), __VA_ARGS__ \
	}

/* One holder's part. Set budget, and wake if it is to wait. */
struct budget_share {
	struct budget *budget;
	struct event *wake; /* made active when its turn may have come */
	size_t bytes;
	bool waiting;
	TAILQ_ENTRY(budget_share) entry;
};

static inline bool
budget_fits(const struct budget *budget, size_t more)
{
	return budget->used + more <= budget->limit;
}

/* Adds to a share, first come first served. If it fails, the share waits. */
bool budget_take(struct budget_share *share, size_t more);

/* Sets a share's size, whatever the limit, and ends its wait. */
void budget_set(struct budget_share *share, size_t bytes);

#endif
