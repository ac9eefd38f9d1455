#include "atlas/log/date.h"

#include "unit.h"

#include <stdlib.h>
#include <time.h>

#define HOUR 3600
#define DAY (24 * HOUR)

/* In New York's zone, 2027: when the clocks go forward, and back. */
#define SPRING INT64_C(1805007600)
#define AUTUMN INT64_C(1825567200)

static int
stamp_of(int64_t when)
{
	time_t time = (time_t)when;
	struct tm local;

	localtime_r(&time, &local);
	return local.tm_hour * HOUR + local.tm_min * 60 + local.tm_sec;
}

static void
walk_back(int64_t time, size_t pause_max, uint64_t seed)
{
	struct dater dater = dater_begin(time, 0);

	for (int64_t end = time - 4 * DAY; time > end;) {
		time -= (int64_t)random_below(&seed, pause_max);
		assert_int_equal(dater_step(&dater, stamp_of(time)), time);
	}
}

TEST(dates_across_midnights)
{
	for (uint64_t seed = 0; seed < 50; seed++)
		walk_back(SPRING - 10 * DAY, DAY - DATE_SLACK_S, seed);
}

TEST(dates_across_daylight_saving)
{
	assert_int_equal(stamp_of(SPRING), 3 * HOUR);
	assert_int_equal(stamp_of(AUTUMN), HOUR);
	for (uint64_t seed = 0; seed < 50; seed++) {
		walk_back(SPRING + 2 * DAY, 20 * HOUR, seed);
		walk_back(SPRING + 2 * DAY, 600, seed);
		/* A longer pause could have begun in either of the two hours.
		 */
		walk_back(AUTUMN + 2 * DAY, HOUR - DATE_SLACK_S, seed);
		walk_back(AUTUMN + 2 * DAY, 60, seed);
	}
}

TEST(a_clock_set_back_a_little_is_no_new_day)
{
	int64_t now = SPRING - 10 * DAY;
	struct dater dater = dater_begin(now, 0);

	assert_int_equal(dater_step(&dater, stamp_of(now + 90)), now + 90);
	assert_int_equal(dater_step(&dater, stamp_of(now + HOUR)),
	                 now + HOUR - DAY);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dates_across_midnights),
		cmocka_unit_test(dates_across_daylight_saving),
		cmocka_unit_test(a_clock_set_back_a_little_is_no_new_day),
	};

	setenv("TZ", "EST5EDT,M3.2.0,M11.1.0", 1);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
