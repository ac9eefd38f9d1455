#include "atlas/log/deadline.h"
#include "atlas/base/clock.h"

#include <errno.h>

bool
deadline_check(const struct deadline *deadline, struct error *err)
{
	if (deadline->cancelled != NULL && *deadline->cancelled)
		return error_set(err, "cancelled");
	if (clock_read_us(CLOCK_MONOTONIC_COARSE) / 1000 < deadline->steady_ms)
		return true;
	error_set(err, "the search took too long: simplify the query or name "
	               "one service");
	err->code = ETIMEDOUT;
	return false;
}
