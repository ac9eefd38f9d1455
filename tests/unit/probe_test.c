#include "runner/health/probe.h"
#include "unit.h"

#include <stdlib.h>

/* A probe, and a service that answers its checks after 5 ms. */
struct bench {
	struct ready_config ready;
	struct service_config config;
	struct probe probe;
	int64_t now_ms;
	enum check_result live_answer;
	enum check_result ready_answer;
	uint32_t misses; /* of the live check, in a row */
	bool was_ready;
	int rounds;
	int64_t answer_ms;
};

static enum probe_verdict
tell(struct bench *bench, enum probe_event_kind kind, enum check_result result)
{
	const struct probe before = bench->probe;
	struct probe_decisions todo = probe_step(
		&bench->probe,
		(struct probe_event){
			.kind = kind, .result = result, .why = "why"},
		bench->now_ms);

	assert_false(todo.run_live && before.live_busy);
	assert_false(todo.run_ready && before.ready_busy);
	bench->rounds += todo.run_live;
	if (kind == PROBE_LIVE_RESULT && result != CHECK_UNKNOWN)
		bench->misses = result == CHECK_PASSED ? 0 : bench->misses + 1;
	if (todo.verdict == PROBE_LOST) {
		assert_true(bench->was_ready);
		assert_true(bench->misses >= bench->config.failure_threshold);
	}
	if (todo.verdict == PROBE_READY) {
		assert_int_equal(result, CHECK_PASSED);
		bench->was_ready = true;
	}
	return todo.verdict;
}

/* Lets the next thing happen. There must be one. */
static enum probe_verdict
turn(struct bench *bench)
{
	const struct probe *probe = &bench->probe;

	if (probe->live_busy || probe->ready_busy) {
		bench->now_ms += 5 + bench->answer_ms;
		return probe->live_busy ? tell(bench, PROBE_LIVE_RESULT,
		                               bench->live_answer)
		                        : tell(bench, PROBE_READY_RESULT,
		                               bench->ready_answer);
	}
	assert_int_not_equal(probe->due_ms, 0);
	if (probe->due_ms > bench->now_ms)
		bench->now_ms = probe->due_ms;
	return tell(bench, PROBE_DUE, CHECK_UNKNOWN);
}

/* How long the verdict takes once the checks answer like this. */
static int64_t
ms_until(struct bench *bench, enum probe_verdict verdict,
         enum check_result live, enum check_result ready)
{
	int64_t start = bench->now_ms;

	bench->live_answer = live;
	bench->ready_answer = ready;
	while (turn(bench) != verdict)
		assert_true(bench->now_ms - start < 100000);
	return bench->now_ms - start;
}

static void
begin(struct bench *bench, uint64_t *seed)
{
	*bench = (struct bench){.now_ms =
	                                1 + (int64_t)random_below(seed, 99999)};
	bench->config = (struct service_config){
		.command = "serve",
		.health = "http://localhost:3000/",
		.ready = random_below(seed, 2) != 0 ? &bench->ready : NULL,
		.health_timeout_s = 2,
		.probe_interval_s = 2,
		.failure_threshold = 1 + (uint32_t)random_below(seed, 3),
	};
	bench->probe = (struct probe){.config = &bench->config,
	                              .costly = random_below(seed, 2) != 0,
	                              .watchable = random_below(seed, 2) != 0};
	tell(bench, PROBE_BEGIN, CHECK_UNKNOWN);
}

static void
wander(struct bench *bench, uint64_t *seed)
{
	for (size_t steps = random_below(seed, 100); steps > 0; steps--) {
		bench->live_answer = (enum check_result)random_below(seed, 4);
		bench->ready_answer = (enum check_result)random_below(seed, 4);
		if (random_below(seed, 20) == 0)
			tell(bench, PROBE_HURRY, CHECK_UNKNOWN);
		if (random_below(seed, 20) == 0)
			tell(bench, PROBE_RECHECK, CHECK_UNKNOWN);
		turn(bench);
	}
}

TEST(whatever_came_before_the_verdict_follows_the_service)
{
	for (uint64_t walk = 0; walk < 3000; walk++) {
		uint64_t seed = walk;
		struct bench bench;

		begin(&bench, &seed);
		wander(&bench, &seed);

		int64_t limit_ms = bench.was_ready ? 2020 : 520;

		assert_in_range(ms_until(&bench, PROBE_READY, CHECK_PASSED,
		                         CHECK_PASSED),
		                0, limit_ms);
		assert_null(bench.probe.error);
		if (bench.config.ready != NULL)
			assert_in_range(ms_until(&bench, PROBE_UNREADY,
			                         CHECK_PASSED, CHECK_FAILED),
			                0, 4020);
		assert_in_range(ms_until(&bench, PROBE_LOST, CHECK_REFUSED,
		                         CHECK_FAILED),
		                0, 4020);
		tell(&bench, PROBE_END, CHECK_UNKNOWN);
	}
}

TEST(by_default_rounds_are_rare_and_yet_a_loss_is_seen_in_time)
{
	for (uint64_t walk = 0; walk < 200; walk++) {
		uint64_t seed = walk;
		struct bench bench;

		begin(&bench, &seed);
		bench.config.probe_interval_s = 0;
		bench.config.failure_threshold = 3;
		bench.config.ready = NULL;
		bench.probe.watchable = true;
		ms_until(&bench, PROBE_READY, CHECK_PASSED, CHECK_PASSED);
		for (int64_t end = bench.now_ms + 50000; bench.now_ms < end;)
			turn(&bench);
		assert_int_equal(bench.rounds, 3);
		assert_in_range(bench.probe.due_ms - bench.now_ms, 0, 1000);

		tell(&bench, PROBE_RECHECK, CHECK_UNKNOWN);
		assert_in_range(ms_until(&bench, PROBE_LOST, CHECK_REFUSED,
		                         CHECK_PASSED),
		                0, 900);
		ms_until(&bench, PROBE_READY, CHECK_PASSED, CHECK_PASSED);
		bench.answer_ms = 2000;
		assert_in_range(ms_until(&bench, PROBE_LOST, CHECK_FAILED,
		                         CHECK_PASSED),
		                0, 29000);
		tell(&bench, PROBE_END, CHECK_UNKNOWN);
	}
}

TEST(an_ended_probe_does_nothing)
{
	for (uint64_t walk = 0; walk < 300; walk++) {
		uint64_t seed = walk;
		struct bench bench;

		begin(&bench, &seed);
		wander(&bench, &seed);
		tell(&bench, PROBE_END, CHECK_UNKNOWN);
		for (int kind = PROBE_LAUNCHED; kind <= PROBE_PORT_CONFLICT;
		     kind++) {
			assert_int_equal(tell(&bench,
			                      (enum probe_event_kind)kind,
			                      CHECK_PASSED),
			                 PROBE_UNDECIDED);
			assert_int_equal(bench.probe.due_ms, 0);
			assert_false(bench.probe.live_busy ||
			             bench.probe.ready_busy);
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			whatever_came_before_the_verdict_follows_the_service),
		cmocka_unit_test(
			by_default_rounds_are_rare_and_yet_a_loss_is_seen_in_time),
		cmocka_unit_test(an_ended_probe_does_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
