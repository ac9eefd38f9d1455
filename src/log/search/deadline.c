#include "atlas/log/deadline.h"

#include <errno.h>
#include <time.h>

bool
deadline_check(const struct deadline *deadline, struct error *err)
{
	struct timespec now;

	if (deadline->cancelled != NULL && *deadline->cancelled)
		return error_set(err, "cancelled");
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	if ((int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000 <
	    deadline->steady_ms)
		return true;
	error_set(err, "the search took too long: simplify the query or name "
	               "one service");
	err->code = ETIMEDOUT;
	return false;
}
