#include "atlas/log/date.h"

#include <time.h>

int64_t
date_offset(int64_t when)
{
	time_t time = (time_t)when;
	struct tm local;

	return localtime_r(&time, &local) != NULL ? local.tm_gmtoff : 0;
}

struct dater
dater_begin(int64_t time, int32_t skew_s)
{
	struct dater dater = {.time = time,
	                      .offset = date_offset(time) + skew_s,
	                      .skew_s = skew_s};

	/* No zone changes its clocks and then back within one day. */
	dater.steady_from = date_offset(time - DAY_S) + skew_s == dater.offset
	                            ? time - DAY_S
	                            : time;
	return dater;
}

static int64_t
latest(int64_t limit, int64_t offset, int second)
{
	return limit - ((limit + offset - second) % DAY_S + DAY_S) % DAY_S;
}

int64_t
dater_step(struct dater *dater, int second)
{
	int64_t limit = dater->time + DATE_SLACK_S;
	int64_t time = latest(limit, dater->offset, second);

	if (time >= dater->steady_from)
		return dater->time = time;

	int64_t offset = date_offset(time) + dater->skew_s;
	if (offset != dater->offset) {
		/* The clocks changed in between, so the old offset decides. */
		time = latest(limit, offset, second);
		if (date_offset(time) + dater->skew_s != offset)
			time -= DAY_S;
	}
	*dater = dater_begin(time, dater->skew_s);
	return time;
}
