/* When a service that waits for others may start, or stop. It does no I/O. */
#ifndef ATLAS_RUNNER_SCHEDULE_H
#define ATLAS_RUNNER_SCHEDULE_H

#include "atlas/base/buf.h"
#include "runner/lifecycle.h"

/* What the schedule may know of the stack. */
struct schedule {
	const char *preparing; /* "setup" and so on; NULL once that is over */
	bool containers_up;    /* services with no command need wait no more */
	/* NULL if the stack has no such service. */
	struct lifecycle *(*find)(const void *stack, const char *name);
	const void *stack;
};

/*
 * The event that a service which is to start is due, or LIFE_NOTHING if it
 * should go on as it is. The event's text may lie in space, which is empty.
 * Call it for every service, dependencies first.
 */
struct life_event schedule_next(const struct schedule *schedule,
                                struct lifecycle *life, struct buf *space);

/*
 * LIFE_MAY_STOP if the service is to be stopped, and nothing that depends on it
 * still is. Clear each one's needed, then call this for dependents first. One
 * that is stuck holds nobody up.
 */
struct life_event schedule_next_stop(const struct schedule *schedule,
                                     const struct lifecycle *life, bool stuck);

#endif
