#include "atlas/log/date.h"

#include <time.h>

#define DAY 86400

int64_t
date_offset(int64_t when)
{
	time_t time = (time_t)when;
	struct tm local;

	return localtime_r(&time, &local) != NULL ? local.tm_gmtoff : 0;
}

struct dater
dater_begin(int64_t time)
{
	struct dater dater = {.time = time, .offset = date_offset(time)};

	/* No zone changes its clocks and then back within one day. */
	dater.steady_from =
		date_offset(time - DAY) == dater.offset ? time - DAY : time;
	return dater;
}

static int64_t
latest(int64_t limit, int64_t offset, int second)
{
	return limit - ((limit + offset - second) % DAY + DAY) % DAY;
}

int64_t
dater_step(struct dater *dater, int second)
{
	int64_t limit = dater->time + DATE_SLACK_S;
	int64_t time = latest(limit, dater->offset, second);

	if (time >= dater->steady_from)
		return dater->time = time;

	int64_t offset = date_offset(time);
	if (offset != dater->offset) {
		/* The clocks changed in between, so the old offset decides. */
		time = latest(limit, offset, second);
		if (date_offset(time) != offset)
			time -= DAY;
	}
	*dater = dater_begin(time);
	return time;
}
