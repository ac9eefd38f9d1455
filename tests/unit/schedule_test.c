#include "runner/schedule.h"
#include "unit.h"

#define COUNT 8

static const char *const names[COUNT] = {"0", "1", "2", "3",
                                         "4", "5", "6", "7"};

/* Services that depend on earlier ones at random, and do as they are told. */
struct stack {
	uint64_t seed;
	struct service_config configs[COUNT];
	struct dependency needs[COUNT][COUNT];
	struct lifecycle lives[COUNT];
};

static struct lifecycle *
find(const void *stack, const char *name)
{
	return &((struct stack *)stack)->lives[name[0] - '0'];
}

static void
make_stack(struct stack *stack, uint64_t seed)
{
	*stack = (struct stack){.seed = seed};
	for (size_t i = 0; i < COUNT; i++) {
		struct service_config *config = &stack->configs[i];

		*config = (struct service_config){.name = names[i],
		                                  .command = "serve",
		                                  .depends_on.items =
		                                          stack->needs[i]};
		for (size_t j = 0; j < i; j++)
			if (random_below(&stack->seed, 3) == 0)
				stack->needs[i][config->depends_on.count++] =
					(struct dependency){.name = names[j]};
		stack->lives[i] = lifecycle_make(config);
		stack->lives[i].phase = PHASE_GATED;
	}
}

static void
free_stack(struct stack *stack)
{
	for (size_t i = 0; i < COUNT; i++)
		lifecycle_free(&stack->lives[i]);
}

static void
tell(struct lifecycle *life, enum life_event_kind kind)
{
	lifecycle_step(life, (struct life_event){.kind = kind, .exit_code = 1},
	               1);
}

static bool
needs_are_up(const struct stack *stack, const struct lifecycle *life)
{
	struct dependency_list needs = life->config->depends_on;

	for (size_t i = 0; i < needs.count; i++)
		if (find(stack, needs.items[i].name)->phase != PHASE_UP)
			return false;
	return true;
}

static void
advance(struct stack *stack, struct lifecycle *life)
{
	const struct schedule schedule = {.find = find, .stack = stack};
	auto_buf struct buf space = {0}, again = {0};
	struct life_event event = schedule_next(&schedule, life, &space);

	if (event.kind == LIFE_ADMIT) {
		assert_true(needs_are_up(stack, life));
		assert_null(life->paused_by);
	}
	lifecycle_step(life, event, 1);
	/* Otherwise the runner would never settle. */
	assert_int_equal(schedule_next(&schedule, life, &again).kind,
	                 LIFE_NOTHING);
}

static bool
depends_on(const struct stack *stack, const struct lifecycle *life,
           const struct lifecycle *other)
{
	struct dependency_list needs = life->config->depends_on;

	for (size_t i = 0; i < needs.count; i++) {
		const struct lifecycle *need = find(stack, needs.items[i].name);

		if (need == other || depends_on(stack, need, other))
			return true;
	}
	return false;
}

static void
advance_stops(struct stack *stack)
{
	const struct schedule schedule = {.find = find, .stack = stack};

	for (size_t i = 0; i < COUNT; i++)
		stack->lives[i].needed = false;
	for (size_t i = COUNT; i-- > 0;) {
		struct lifecycle *life = &stack->lives[i];

		if (!lifecycle_step(life,
		                    schedule_next_stop(&schedule, life, false),
		                    1)
		             .stop_tree)
			continue;
		for (size_t j = 0; j < COUNT; j++)
			assert_false(lifecycle_is_stopping(&stack->lives[j]) &&
			             depends_on(stack, &stack->lives[j], life));
	}
}

/* Each service moves on at moments of its own. The broken one always exits. */
static size_t
run(struct stack *stack, size_t broken)
{
	size_t up = 0;

	for (int step = 0; step < 1500; step++) {
		size_t i = random_below(&stack->seed, COUNT);
		struct lifecycle *life = &stack->lives[i];

		advance_stops(stack);
		if (life->copy == COPY_STOPPING) {
			tell(life, LIFE_STOPPED);
		} else if (life->phase == PHASE_BOOTING) {
			tell(life, i == broken ? LIFE_EXITED : LIFE_READY);
		} else if (life->phase == PHASE_CLEARING && !life->follows) {
			tell(life, LIFE_CLEARED);
		} else {
			advance(stack, life);
		}
	}
	for (size_t i = 0; i < COUNT; i++)
		up += stack->lives[i].phase == PHASE_UP;
	return up;
}

TEST(a_failure_holds_up_only_dependents_and_only_while_it_lasts)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		size_t broken = seed % COUNT;
		struct stack stack;

		make_stack(&stack, seed);
		run(&stack, broken);
		for (size_t i = 0; i < COUNT; i++) {
			const struct lifecycle *life = &stack.lives[i];

			assert_int_equal(life->phase == PHASE_UP,
			                 i != broken &&
			                         needs_are_up(&stack, life));
			if (life->phase == PHASE_BLOCKED)
				assert_true(phase_has_failed(
					find(&stack, life->blocked_by)->phase));
		}
		tell(&stack.lives[broken], LIFE_RESTART);
		assert_int_equal(run(&stack, COUNT), COUNT);
		free_stack(&stack);
	}
}

TEST(paused_services_resume_after_their_dependencies)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		struct stack stack;
		size_t paused = 0;

		make_stack(&stack, seed);
		assert_int_equal(run(&stack, COUNT), COUNT);
		for (size_t i = 0; i < COUNT; i++) {
			if (random_below(&stack.seed, 3) == 0)
				continue;
			stack.lives[i].paused_by = "Reset";
			tell(&stack.lives[i], LIFE_SUSPEND);
			paused++;
		}
		assert_int_equal(run(&stack, COUNT), COUNT - paused);
		for (size_t i = 0; i < COUNT; i++)
			stack.lives[i].paused_by = NULL;
		assert_int_equal(run(&stack, COUNT), COUNT);
		free_stack(&stack);
	}
}

TEST(services_that_restart_together_stop_and_start_in_order)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		struct stack stack;

		make_stack(&stack, seed);
		assert_int_equal(run(&stack, COUNT), COUNT);
		for (size_t i = 0; i < COUNT; i++)
			if (random_below(&stack.seed, 3) != 0)
				tell(&stack.lives[i], LIFE_RESTART);
		assert_int_equal(run(&stack, COUNT), COUNT);
		free_stack(&stack);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			services_that_restart_together_stop_and_start_in_order),
		cmocka_unit_test(
			a_failure_holds_up_only_dependents_and_only_while_it_lasts),
		cmocka_unit_test(
			paused_services_resume_after_their_dependencies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
