/*
 * The loop of a call that waits for something in .logs:
 *
 *	struct wait wait = wait_begin(call, CHANGE_LOGS, timeout_s);
 *	do {
 *		if (found())
 *			return true;
 *	} while (wait_next(&wait, "waiting for a line"));
 */
#ifndef ATLAS_READER_WAIT_H
#define ATLAS_READER_WAIT_H

#include "atlas/tools/call.h"

enum change {
	CHANGE_STATUS,
	CHANGE_LOGS,
};

struct wait {
	struct call *call;
	enum change change;
	uint64_t seen;
	int64_t started_ms; /* on clock_steady_ms(), as the others */
	int64_t deadline_ms;
	int64_t reported_ms;
};

/* The call's project must last as long as the process. */
struct wait wait_begin(struct call *call, enum change change,
                       int64_t timeout_s);

/*
 * Sleeps until something has changed since the last look, for half a second at
 * most, and reports message, unless NULL, as progress. False if the time was
 * already up, or if the call is cancelled.
 */
bool wait_next(struct wait *wait, const char *message);

#endif
