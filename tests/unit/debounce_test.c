#include "runner/debounce.h"
#include "unit.h"

#define STEP_MS 10
#define END_MS 600000

/* Who changes the one watched file, and when. */
struct writer {
	int64_t delay_ms; /* after each start; 0 if starts mean nothing to it */
	int64_t period_ms; /* and again after each; or 0 */
	int64_t until_ms;
};

struct watch_outcome {
	int starts;
	int64_t last_start_ms;
	int64_t last_write_ms;
	bool named;
};

static struct watch_outcome
simulate(struct writer writer)
{
	struct debounce debounce = {0};
	struct watch_outcome outcome = {.starts = 1};
	int64_t write_ms = STEP_MS + (writer.delay_ms != 0 ? writer.delay_ms
	                                                   : writer.period_ms);

	debounce_spawned(&debounce, STEP_MS);
	for (int64_t now = STEP_MS; now < END_MS; now += STEP_MS) {
		if (now == write_ms && now < writer.until_ms) {
			debounce_change(&debounce, "src/a", false, now);
			outcome.last_write_ms = now;
			write_ms += writer.period_ms;
		}

		int64_t due_ms = debounce_due_ms(&debounce);
		auto_free char *path = due_ms != 0 && due_ms <= now
		                               ? debounce_take(&debounce)
		                               : NULL;

		if (path == NULL)
			continue;
		debounce_spawned(&debounce, now);
		outcome.starts++;
		outcome.last_start_ms = now;
		if (writer.delay_ms != 0)
			write_ms = now + writer.delay_ms;
	}
	outcome.named = debounce.suspect != NULL;
	debounce_free(&debounce);
	return outcome;
}

TEST(a_service_that_writes_where_it_watches_comes_to_rest)
{
	for (uint64_t walk = 0; walk < 60; walk++) {
		uint64_t seed = walk;
		struct watch_outcome outcome = simulate((struct writer){
			.delay_ms = STEP_MS *
		                    (1 + (int64_t)random_below(&seed, 400)),
			.period_ms =
				STEP_MS *
				(int64_t)(walk % 2 * random_below(&seed, 300)),
			.until_ms = END_MS});

		assert_in_range(outcome.starts, 2, 10);
		assert_in_range(outcome.last_start_ms, 0, 60000);
		assert_true(outcome.named);
	}
}

TEST(the_last_of_a_series_of_edits_is_always_picked_up)
{
	for (int64_t period_ms = 50; period_ms < 8000; period_ms += 130) {
		for (int64_t edits = 1; edits < 30; edits += 4) {
			struct watch_outcome outcome = simulate((struct writer){
				.period_ms = period_ms,
				.until_ms = period_ms * edits + 2 * STEP_MS});

			assert_true(outcome.last_start_ms >=
			            outcome.last_write_ms);
		}
	}
}

TEST(a_file_that_never_rests_still_causes_a_restart)
{
	struct writer restless = {.period_ms = 100, .until_ms = END_MS};

	assert_in_range(simulate(restless).starts, 2, 4);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_service_that_writes_where_it_watches_comes_to_rest),
		cmocka_unit_test(
			the_last_of_a_series_of_edits_is_always_picked_up),
		cmocka_unit_test(
			a_file_that_never_rests_still_causes_a_restart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
