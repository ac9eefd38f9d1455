/* Dates for stamps that have none, found by walking back from a known time. */
#ifndef ATLAS_LOG_DATE_H
#define ATLAS_LOG_DATE_H

#include <stdint.h>

#define DAY_S 86400

/*
 * A stamp this little ahead of the line after it comes from a clock that was
 * set back. One that is further ahead comes from the day before.
 */
#define DATE_SLACK_S 300

struct dater {
	int64_t time;   /* of the last stamp seen, in seconds since the epoch */
	int64_t offset; /* of local time, from steady_from to time */
	int64_t steady_from;
	int32_t skew_s;
};

/* The seconds by which local time is then ahead of UTC. */
int64_t date_offset(int64_t when);

/* The stamps are from a clock that is skew_s ahead of this process's. */
struct dater dater_begin(int64_t time, int32_t skew_s);

/* Steps back to the latest time when the local clock showed that second. */
int64_t dater_step(struct dater *dater, int second);

#endif
