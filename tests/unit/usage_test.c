#include "runner/health/usage.h"
#include "unit.h"

#define TEN_MINUTES (600 / USAGE_INTERVAL_S)

/* A status row after that many samples, whose sizes in MiB shape gives. */
static json_t *
row_after(size_t count, uint32_t (*shape)(uint32_t index))
{
	const struct service_config config = {0};
	struct usage_sample samples[TEN_MINUTES];
	const struct usage usage = {
		.samples = samples, .count = count, .of_this_spawn = count};
	json_t *row = json_object();

	for (uint32_t i = 0; i < count; i++)
		samples[i] = (struct usage_sample){.rss_kib = shape(i) * 1024};
	usage_describe(&usage, &config, row);
	return row;
}

static uint32_t
sawtooth(uint32_t index)
{
	return 100 + index % 12 * 20;
}

static uint32_t
leaking(uint32_t index)
{
	return sawtooth(index) + index;
}

static uint32_t
warming_up(uint32_t index)
{
	return 100 + (index < 50 ? index : 50) * 10;
}

TEST(only_a_floor_that_keeps_rising_is_a_leak)
{
	json_auto_t *leak = row_after(TEN_MINUTES, leaking);
	json_auto_t *young = row_after(TEN_MINUTES - 1, leaking);
	json_auto_t *garbage = row_after(TEN_MINUTES, sawtooth);
	json_auto_t *cache = row_after(TEN_MINUTES, warming_up);

	assert_string_equal(json_get_string(leak, "memory_leak"),
	                    "grew steadily by 96 MB in 10 minutes");
	assert_null(json_get_string(young, "memory_leak"));
	assert_null(json_get_string(garbage, "memory_leak"));
	assert_null(json_get_string(cache, "memory_leak"));
}

TEST(trend_of_the_last_five_minutes)
{
	json_auto_t *young = row_after(6, warming_up);
	json_auto_t *rising = row_after(40, warming_up);
	json_auto_t *settled = row_after(TEN_MINUTES, warming_up);

	assert_null(json_get_string(young, "memory_trend"));
	assert_string_equal(json_get_string(rising, "memory_trend"), "rising");
	assert_int_equal(json_get_int(rising, "memory_trend_mb_min", 0), 120);
	assert_string_equal(json_get_string(settled, "memory_trend"), "flat");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_floor_that_keeps_rising_is_a_leak),
		cmocka_unit_test(trend_of_the_last_five_minutes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
