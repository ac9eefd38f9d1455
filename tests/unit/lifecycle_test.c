#include "atlas/base/cleanup.h"
#include "runner/lifecycle.h"
#include "unit.h"

#define auto_lifecycle CLEANUP(lifecycle_free)

static struct life_decisions
send_at(struct lifecycle *life, enum life_event_kind kind, int64_t now_ms)
{
	return lifecycle_step(life,
	                      (struct life_event){.kind = kind,
	                                          .text = "why",
	                                          .exit_code = 1},
	                      now_ms);
}

static void
respawn(struct lifecycle *life, int64_t now_ms)
{
	send_at(life, LIFE_MAY_STOP, now_ms);
	send_at(life, LIFE_TREE_GONE, now_ms);
	send_at(life, LIFE_STOPPED, now_ms);
	send_at(life, LIFE_ADMIT, now_ms);
	assert_true(send_at(life, LIFE_CLEARED, now_ms).spawn);
}

static struct service_config
random_config(uint64_t *seed)
{
	return (struct service_config){
		.command = random_below(seed, 8) != 0 ? "serve" : NULL,
		.port = random_below(seed, 2) != 0 ? 3000 : 0,
		.oneshot = random_below(seed, 4) == 0,
		.restart = (enum restart_policy)random_below(seed, 3),
		.max_restarts = (uint32_t)random_below(seed, 4),
		.start_timeout_s = (uint32_t)random_below(seed, 3),
		.on_unhealthy = (enum reaction)random_below(seed, 2),
	};
}

/* Mostly what moves a service on, so that walks get past its start. */
static struct life_event
random_event(uint64_t *seed)
{
	static const enum life_event_kind usual[] = {
		LIFE_TICK,  LIFE_CLEARED,  LIFE_TREE_GONE, LIFE_EXITED,
		LIFE_READY, LIFE_MAY_STOP, LIFE_STOPPED,   LIFE_ADMIT};
	struct life_event event = {
		.kind = usual[random_below(seed, ARRAY_LEN(usual))],
		.text = "why",
		.exit_code = (int)random_below(seed, 3) - 1,
		.answering = random_below(seed, 2) != 0,
	};

	if (random_below(seed, 3) == 0)
		event.kind = (enum life_event_kind)random_below(
			seed, LIFE_NO_DAEMON + 1);
	if (event.kind == LIFE_RETIRE && random_below(seed, 10) != 0)
		event.kind = LIFE_TICK;
	return event;
}

/* What the decisions have done to the processes so far. */
struct processes {
	bool live;
	bool told_to_stop;
};

static void
check_processes(const struct lifecycle *life, struct life_event event,
                struct life_decisions todo, struct processes *tree)
{
	tree->live &= event.kind != LIFE_STOPPED || !tree->told_to_stop;
	tree->told_to_stop |= todo.stop_tree;
	if (todo.spawn) {
		assert_false(tree->live);
		assert_false(life->retired);
		*tree = (struct processes){.live = life->config->command !=
		                                   NULL};
	}
	if (life->retired ||
	    !(phase_is_probed(life->phase) ||
	      (life->phase == PHASE_DONE && life->config->oneshot)))
		assert_true(!tree->live || tree->told_to_stop ||
		            life->copy == COPY_DOOMED);
	if (life->phase == PHASE_UP && life->config->command != NULL)
		assert_false(tree->told_to_stop);
}

static void
check_transition(const struct lifecycle *before, const struct lifecycle *life,
                 struct life_event event, struct life_decisions todo,
                 int64_t now_ms)
{
	uint32_t max = life->config->max_restarts;

	assert_true(todo.report || life->phase == before->phase);
	if (phase_has_failed(life->phase) && !phase_has_failed(before->phase))
		assert_true(todo.alert);
	if (before->phase == PHASE_DISABLED && event.kind != LIFE_START &&
	    event.kind != LIFE_RESTART)
		assert_int_equal(life->phase, PHASE_DISABLED);
	if (life->phase == PHASE_BACKOFF && event.kind == LIFE_TICK)
		assert_in_range(life->due_ms - now_ms, 1, 30000);
	assert_true(max == 0 || life->restarts - life->memory_restarts <= max);
	assert_true(life->memory_restarts <= life->restarts);
	assert_int_equal(life->blocked_by != NULL,
	                 life->phase == PHASE_BLOCKED);
}

TEST(no_order_of_events_breaks_its_promises)
{
	uint32_t phases_seen = 0;

	for (uint64_t walk = 0; walk < 2000; walk++) {
		uint64_t seed = walk;
		const struct service_config config = random_config(&seed);
		auto_lifecycle struct lifecycle life = lifecycle_make(&config);
		struct processes tree = {0};

		life.phase = PHASE_GATED;
		for (int64_t step = 0, now = 1; step < 200; step++) {
			struct life_event event = random_event(&seed);
			const struct lifecycle before = life;

			life.paused_by =
				random_below(&seed, 4) == 0 ? "x" : NULL;
			now += (int64_t)random_below(&seed, 4000);

			struct life_decisions todo =
				lifecycle_step(&life, event, now);

			check_processes(&life, event, todo, &tree);
			check_transition(&before, &life, event, todo, now);
			phases_seen |= 1U << life.phase;
		}
	}
	assert_int_equal(phases_seen & 0xfff, 0xfff);
}

TEST(the_backoff_doubles_up_to_half_a_minute)
{
	static const int64_t waits_s[] = {1, 2, 4, 8, 16, 30, 30};
	const struct service_config config = {.command = "serve",
	                                      .restart = RESTART_ALWAYS};
	auto_lifecycle struct lifecycle life = lifecycle_make(&config);
	int64_t now = 1;

	send_at(&life, LIFE_START, now);
	for (size_t i = 0; i < ARRAY_LEN(waits_s); i++) {
		respawn(&life, now);
		send_at(&life, LIFE_EXITED, now);
		now += waits_s[i] * 1000;
		send_at(&life, LIFE_TICK, now - 1);
		assert_int_equal(life.phase, PHASE_BACKOFF);
		send_at(&life, LIFE_TICK, now);
		assert_int_equal(life.phase, PHASE_CLEARING);
	}
}

static int
overruns_until_it_fails(struct lifecycle *life, int64_t apart_ms)
{
	int count = 0;

	for (int64_t now = 1; life->phase != PHASE_FAILED && count < 10;
	     count++) {
		respawn(life, now);
		send_at(life, LIFE_READY, now);
		send_at(life, LIFE_TICK, now += apart_ms);
		send_at(life, LIFE_OVER_MEMORY, now);
	}
	return count;
}

TEST(restarts_for_memory_count_only_within_a_streak)
{
	const struct service_config config = {.command = "serve"};
	auto_lifecycle struct lifecycle life = lifecycle_make(&config);

	for (int attempt = 0; attempt < 2; attempt++) {
		send_at(&life, LIFE_RESTART, 1);
		assert_int_equal(overruns_until_it_fails(&life, 10000), 4);
		assert_string_equal(life.note, "why; gave up after 3 restarts");
	}
	send_at(&life, LIFE_RESTART, 1);
	assert_int_equal(overruns_until_it_fails(&life, 3600000), 10);
}

TEST(a_daemon_is_restarted_whoever_misses_it_first)
{
	static const enum life_event_kind news[] = {LIFE_LOST, LIFE_TREE_GONE};
	const struct service_config config = {
		.command = "serve &", .port = 3000, .restart = RESTART_ALWAYS};

	for (size_t first = 0; first < ARRAY_LEN(news); first++) {
		auto_lifecycle struct lifecycle life = lifecycle_make(&config);

		send_at(&life, LIFE_START, 1);
		respawn(&life, 1);
		lifecycle_step(&life, (struct life_event){.kind = LIFE_EXITED},
		               1);
		send_at(&life, LIFE_READY, 1);
		send_at(&life, news[first], 2);
		send_at(&life, news[1 - first], 2);
		assert_int_equal(life.phase, PHASE_BACKOFF);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_order_of_events_breaks_its_promises),
		cmocka_unit_test(the_backoff_doubles_up_to_half_a_minute),
		cmocka_unit_test(
			restarts_for_memory_count_only_within_a_streak),
		cmocka_unit_test(a_daemon_is_restarted_whoever_misses_it_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
