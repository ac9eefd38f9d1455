#include "runner/health/probe.h"
#include "atlas/base/alloc.h"

#include <sys/param.h>

/* Pauses between the rounds of a starting service. */
#define PAUSE_MIN_HURRIED_MS 2
#define PAUSE_MIN_MS 10
#define PAUSE_HURRIED_MS 20
#define PAUSE_LEARNING_MS 40
#define PAUSE_CONFLICT_MS 250
#define PAUSE_MAX_MS 500
#define HURRY_FOR_MS 30000

/* A pause is the time waited so far, divided by one of these. */
#define REFUSED_DIVISOR 2000
#define ANSWERED_DIVISOR 10
#define COSTLY_DIVISOR 2

/* With the defaults, a closed listener is seen in 2 s and a hang in 30 s. */
#define LOOK_MS 1000
#define RETRY_MS 400
#define QUICK_RETRIES 2
#define MISSES_PER_SECOND 5 /* of pause, while it goes on failing */
#define HANG_SEEN_S 28
#define INTERVAL_MIN_S 5
#define INTERVAL_MAX_S 20

/* One call of probe_step(). */
struct round {
	struct probe *probe;
	struct probe_event event;
	int64_t now_ms;
	struct probe_decisions out;
};

bool
probe_goes_by_log(const struct probe *probe)
{
	return probe->config->ready_log != NULL &&
	       !config_is_infra(probe->config) && !probe->launched;
}

/*
 * A refused connection costs the service nothing, so those stay frequent for
 * longest. An answer costs it a line in its log, and a process costs more.
 */
static int64_t
starting_pause_ms(const struct round *round)
{
	const struct probe *probe = round->probe;

	if (round->event.kind == PROBE_PORT_CONFLICT)
		return PAUSE_CONFLICT_MS;
	if (probe->answered_ms == 0)
		return (round->now_ms - probe->begun_ms) / REFUSED_DIVISOR;
	if (round->now_ms < probe->hurry_until_ms)
		return PAUSE_HURRIED_MS;
	return (round->now_ms - probe->answered_ms) /
	       (probe->costly ? COSTLY_DIVISOR : ANSWERED_DIVISOR);
}

static int64_t
interval_ms(const struct service_config *config)
{
	int64_t timeout_s =
		MAX(config->health_timeout_s,
	            config->ready != NULL ? config->ready->timeout_s : 0);
	int64_t left_s = HANG_SEEN_S - timeout_s * config->failure_threshold;

	if (config->probe_interval_s != 0)
		return (int64_t)config->probe_interval_s * 1000;
	return MIN(MAX(left_s, INTERVAL_MIN_S), INTERVAL_MAX_S) * 1000;
}

/* Only misses that the service has had to answer slow the rounds down. */
static int64_t
later_pause_ms(const struct round *round)
{
	const struct probe *probe = round->probe;
	int64_t misses = probe->misses + probe->ready_misses;
	int64_t longest = interval_ms(probe->config);

	if (misses == 0 && probe->ready_passed && !probe->lost)
		return longest;
	if (misses <= QUICK_RETRIES && probe->ready_passed && !probe->lost)
		return RETRY_MS;
	if (round->event.result != CHECK_FAILED ||
	    (probe->config->health == NULL && probe->ready_misses == 0))
		return LOOK_MS;
	return MIN(MAX(misses / MISSES_PER_SECOND, 1) * 1000, longest);
}

/* Looks come at the same moment for all services, so the runner wakes once. */
static void
plan_look(struct round *round)
{
	struct probe *probe = round->probe;
	int64_t look_ms = (round->now_ms / LOOK_MS + 1) * LOOK_MS;

	probe->due_ms = probe->watchable ? MIN(look_ms, probe->round_ms)
	                                 : probe->round_ms;
}

static void
plan_next(struct round *round)
{
	struct probe *probe = round->probe;
	bool hurried = round->now_ms < probe->hurry_until_ms;
	int64_t least = MAX(hurried ? PAUSE_MIN_HURRIED_MS : PAUSE_MIN_MS,
	                    round->event.min_pause_ms);

	if (probe->awaited) {
		probe->due_ms =
			round->now_ms +
			MIN(MAX(starting_pause_ms(round), least), PAUSE_MAX_MS);
		return;
	}
	probe->round_ms = round->now_ms + later_pause_ms(round);
	plan_look(round);
}

static void
record_miss(struct round *round, enum check_result result, const char *why)
{
	struct probe *probe = round->probe;

	free(steal(&probe->error));
	/* Until it listens, "waiting for :3001" says it all. */
	if (result != CHECK_REFUSED || !probe->awaited ||
	    probe->ready_misses > 0)
		probe->error = xstrdup(why);
	if (result == CHECK_FAILED && probe->answered_ms == 0)
		probe->answered_ms = round->now_ms;
}

static void
miss(struct round *round, enum check_result result, const char *why)
{
	struct probe *probe = round->probe;

	probe->live_busy = probe->ready_busy = false;
	probe->ready_misses = 0;
	record_miss(round, result, why);
	if (probe->exit_in_doubt) {
		round->out.verdict = PROBE_NO_DAEMON;
	} else if (!probe->awaited &&
	           ++probe->misses >= probe->config->failure_threshold) {
		probe->lost = true;
		round->out.verdict = PROBE_LOST;
	}
	plan_next(round);
}

static void
pass(struct round *round)
{
	struct probe *probe = round->probe;

	free(steal(&probe->error));
	probe->ready_passed = probe->was_ready = true;
	probe->awaited = probe->lost = false;
	probe->ready_misses = 0;
	round->out.verdict = PROBE_READY;
	plan_next(round);
}

static void
ask_ready(struct round *round)
{
	struct probe *probe = round->probe;

	if (probe->config->ready == NULL)
		pass(round);
	else if (!probe->ready_busy)
		probe->ready_busy = round->out.run_ready = true;
}

/* Only a service that is up gets the benefit of failure_threshold. */
static void
miss_ready(struct round *round)
{
	struct probe *probe = round->probe;
	auto_free char *error =
		xasprintf("ready probe failed: %s", round->event.why);

	probe->ready_misses++;
	record_miss(round, round->event.result, error);
	if (probe->ready_passed && !probe->lost &&
	    probe->ready_misses < probe->config->failure_threshold)
		return;
	probe->ready_passed = probe->lost = false;
	probe->awaited = !probe->was_ready;
	round->out.verdict = PROBE_UNREADY;
}

static void
on_ready_result(struct round *round)
{
	round->probe->ready_busy = false;
	if (round->event.result == CHECK_PASSED)
		pass(round);
	else if (round->event.result != CHECK_UNKNOWN)
		miss_ready(round);
	plan_next(round);
}

static void
on_live_result(struct round *round)
{
	struct probe *probe = round->probe;

	probe->live_busy = false;
	switch (round->event.result) {
	case CHECK_PASSED:
		probe->misses = 0;
		probe->exit_in_doubt = false;
		ask_ready(round);
		break;
	case CHECK_REFUSED:
	case CHECK_FAILED:
		miss(round, round->event.result, round->event.why);
		break;
	case CHECK_UNKNOWN:
		plan_next(round);
		break;
	}
}

/* The next round waits for the result of this one. */
static void
on_due(struct round *round)
{
	struct probe *probe = round->probe;
	const struct service_config *config = probe->config;
	int64_t grown_ms = probe->begun_ms + UNPROBED_READY_MS;

	if (!probe->awaited && round->now_ms < probe->round_ms) {
		plan_look(round);
		return;
	}
	probe->due_ms = 0;
	if (probe_goes_by_log(probe)) {
		if (probe->log_matched)
			ask_ready(round);
	} else if (config_has_live_check(config) || probe->by_listener) {
		round->out.run_live = !probe->live_busy && !probe->ready_busy;
		probe->live_busy |= round->out.run_live;
	} else if (round->now_ms < grown_ms && config->ready == NULL &&
	           !config_is_infra(config)) {
		int64_t look_ms =
			round->now_ms +
			MAX(PAUSE_LEARNING_MS, round->event.min_pause_ms);

		probe->due_ms =
			probe->learns ? MIN(grown_ms, look_ms) : grown_ms;
	} else {
		ask_ready(round);
	}
}

static void
reset(struct probe *probe)
{
	free(probe->error);
	*probe = (struct probe){.config = probe->config,
	                        .costly = probe->costly,
	                        .watchable = probe->watchable,
	                        .learns = probe->learns,
	                        .by_listener = probe->by_listener,
	                        .hurry_until_ms = probe->hurry_until_ms};
}

struct probe_decisions
probe_step(struct probe *probe, struct probe_event event, int64_t now_ms)
{
	struct round round = {.probe = probe, .event = event, .now_ms = now_ms};

	switch (event.kind) {
	case PROBE_BEGIN:
		reset(probe);
		probe->active = probe->awaited = true;
		probe->begun_ms = probe->due_ms = now_ms;
		break;
	case PROBE_END:
		reset(probe);
		break;
	case PROBE_HURRY:
		probe->hurry_until_ms = now_ms + HURRY_FOR_MS;
		break;
	case PROBE_SLOW_DOWN:
		probe->active = probe->lost = true;
		probe->awaited = false;
		plan_next(&round);
		break;
	case PROBE_LAUNCHED:
		probe->launched = true;
		probe->exit_in_doubt = probe->was_ready;
		probe->live_busy = probe->ready_busy = false;
		probe->due_ms = probe->round_ms = probe->active ? now_ms : 0;
		break;
	case PROBE_LOG_MATCHED:
		probe->log_matched = true;
		probe->due_ms = probe->round_ms = probe->active ? now_ms : 0;
		break;
	case PROBE_DUE:
		if (probe->active)
			on_due(&round);
		break;
	case PROBE_RECHECK:
		probe->round_ms = now_ms;
		if (probe->active && !probe->awaited)
			on_due(&round);
		break;
	case PROBE_AFRESH:
		probe->round_ms = now_ms;
		probe->live_busy = probe->ready_busy = false;
		if (probe->active)
			on_due(&round);
		break;
	case PROBE_LIVE_RESULT:
		if (probe->live_busy)
			on_live_result(&round);
		break;
	case PROBE_READY_RESULT:
		if (probe->ready_busy)
			on_ready_result(&round);
		break;
	case PROBE_PORT_CONFLICT:
		if (probe->active)
			miss(&round, CHECK_REFUSED,
			     "another process has the port");
		break;
	}
	return round.out;
}
