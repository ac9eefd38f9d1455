/*
 * A round asks in turn whether a stranger still has the port, whether the
 * service answers, whether the listener is its own, and whether "ready" passes.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "runner/process/environment.h"
#include "runner/runner.h"

#include <sys/param.h>

#define UNPROBED_READY_MS 2000
#define QUICK_MS 10
#define HURRIED_MS 20
#define HURRY_FOR_MS 30000
#define REFUSED_SLOWING 2000
#define ANSWERED_SLOWING 10
#define COSTLY_SLOWING 2
#define SLOW_MS 500
#define STRANGER_MS 250
#define COSTLY_EVERY_TICKS 2

static bool
by_log(const struct probe *probe)
{
	return probe->pattern != NULL && !probe->launched;
}

static bool
is_costly(const struct probe *probe)
{
	return check_is_costly(probe->live) || check_is_costly(probe->ready);
}

/*
 * A refused connection costs the service nothing, so those stay frequent for
 * longest. An answer costs it a line in its log, and a process costs more.
 */
static int64_t
wanted_pause_ms(const struct probe *probe)
{
	int64_t now = clock_steady_ms();

	if (probe->claim.stranger.socket != 0)
		return STRANGER_MS;
	if (probe->answered_ms == 0)
		return (now - probe->begun_ms) / REFUSED_SLOWING;
	if (now < probe->hurry_until_ms)
		return HURRIED_MS;
	return (now - probe->answered_ms) /
	       (is_costly(probe) ? COSTLY_SLOWING : ANSWERED_SLOWING);
}

/* With many services starting, each gets only its share of the runner. */
static int64_t
pause_ms(const struct service *service)
{
	int64_t least = MAX(QUICK_MS, (int64_t)service->runner->booting);
	int64_t wanted = wanted_pause_ms(&service->probe);

	return MIN(MAX(wanted, least), SLOW_MS);
}

/* Starting, and not merely sent back there by its "ready" probe. */
static bool
is_awaited(const struct service *service)
{
	return service->phase == PHASE_BOOTING && !service->probe.was_ready;
}

/* Once the service has been up, probe_tick() starts the rounds. */
static void
again(struct service *service)
{
	if (is_awaited(service))
		callback_after(&service->probe.next, pause_ms(service));
}

void
probe_hurry(struct probe *probe)
{
	probe->hurry_until_ms = clock_steady_ms() + HURRY_FOR_MS;
}

static void
note_miss(struct service *service, enum check_result result, const char *why)
{
	struct probe *probe = &service->probe;

	free(steal(&probe->error));
	/* Until it listens, "waiting for :3001" says it all. */
	if (result != CHECK_REFUSED || !is_awaited(service) ||
	    probe->ready_misses > 0)
		probe->error = xstrdup(why);
	if (result == CHECK_FAILED && probe->answered_ms == 0)
		probe->answered_ms = clock_steady_ms();
}

static void
missed(struct service *service, enum check_result result, const char *why)
{
	struct probe *probe = &service->probe;

	probe->ready_misses = 0;
	probe->verified = false;
	note_miss(service, result, why);
	if (is_awaited(service))
		again(service);
	else if (probe->exit_in_doubt)
		service_ended(service, 0);
	else if (++probe->misses >= service->config->failure_threshold)
		service_lost(service);
}

static void
passed(struct service *service)
{
	struct probe *probe = &service->probe;

	free(steal(&probe->error));
	if (!by_log(probe))
		port_holder_clear(&probe->claim.stranger);
	probe->ready_passed = probe->was_ready = true;
	probe->ready_misses = 0;
	service_ready(service);
}

/* True after counting that as a miss. */
static bool
meets_stranger(struct service *service)
{
	service->probe.verified = !claim_find_stranger(service);
	if (service->probe.verified)
		return false;
	missed(service, CHECK_REFUSED, "another process has the port");
	return true;
}

static bool
is_answer_own(struct service *service)
{
	const struct probe *probe = &service->probe;

	return probe->verified || !meets_stranger(service);
}

static void
on_ready_result(void *context, enum check_result result, const char *why)
{
	struct service *service = context;
	struct probe *probe = &service->probe;

	if (result == CHECK_PASSED) {
		if (!probe->ready->address.loopback || is_answer_own(service))
			passed(service);
		return;
	}
	if (result != CHECK_UNKNOWN) {
		auto_free char *error =
			xasprintf("ready probe failed: %s", why);

		probe->ready_misses++;
		note_miss(service, result, error);
		if (probe->ready_misses >= service->config->failure_threshold ||
		    service->phase != PHASE_UP) {
			probe->ready_passed = false;
			service_unready(service);
		}
	}
	again(service);
}

static void
ask_ready(struct service *service)
{
	struct probe *probe = &service->probe;

	if (probe->ready == NULL)
		passed(service);
	else if (!probe->ready->busy)
		check_run(probe->ready);
}

static void
on_live_result(void *context, enum check_result result, const char *why)
{
	struct service *service = context;
	struct probe *probe = &service->probe;

	switch (result) {
	case CHECK_PASSED:
		if (!is_answer_own(service))
			break;
		probe->misses = 0;
		probe->exit_in_doubt = false;
		ask_ready(service);
		break;
	case CHECK_REFUSED:
	case CHECK_FAILED:
		check_cancel(probe->ready);
		missed(service, result, why);
		break;
	case CHECK_UNKNOWN:
		again(service);
		break;
	}
}

/* False if it ends the round. Against ready_log, a stranger is only named. */
static bool
outlast_stranger(struct service *service)
{
	struct probe *probe = &service->probe;

	if (by_log(probe) ? claim_find_stranger(service)
	                  : meets_stranger(service))
		return by_log(probe);
	probe->verified = false;
	claim_review(&probe->claim);
	return true;
}

static void
run_round(void *context)
{
	struct service *service = context;
	struct probe *probe = &service->probe;
	int64_t young_ms =
		probe->begun_ms + UNPROBED_READY_MS - clock_steady_ms();

	if (probe->claim.stranger.socket != 0 && !outlast_stranger(service))
		return;
	if (by_log(probe)) {
		if (probe->log_matched)
			ask_ready(service);
	} else if (probe->live != NULL) {
		check_run(probe->live);
	} else if (young_ms > 0 && probe->ready == NULL &&
	           !service_is_infra(service)) {
		callback_after(&probe->next, young_ms);
	} else {
		ask_ready(service);
	}
}

void
probe_tick(struct service *service)
{
	struct probe *probe = &service->probe;

	if (!service_is_probed(service) || is_awaited(service))
		return;
	if (is_costly(probe) && probe->error == NULL &&
	    service->runner->ticks % COSTLY_EVERY_TICKS != 0)
		return;
	if (probe->live == NULL || !probe->live->busy)
		run_round(service);
}

void
probe_output(struct service *service, struct span lines)
{
	struct probe *probe = &service->probe;
	struct span line;

	if (probe->pattern == NULL || service->phase != PHASE_BOOTING ||
	    service->job.unstarted)
		return;
	while (!probe->log_matched && span_split(&lines, '\n', &line)) {
		if (!ready_log_matches(probe->pattern, line_parse(line).text))
			continue;
		probe->log_matched = true;
		callback_after(&probe->next, 0);
		runner_changed(service->runner);
	}
}

void
probe_end(struct service *service)
{
	struct probe *probe = &service->probe;

	callback_cancel(&probe->next);
	check_cancel(probe->live);
	check_cancel(probe->ready);
	free(steal(&probe->error));
	probe->ready_passed = false;
}

void
probe_begin(struct service *service)
{
	struct probe *probe = &service->probe;

	probe->log_matched = probe->verified = probe->exit_in_doubt = false;
	probe->misses = probe->ready_misses = 0;
	probe->begun_ms = clock_steady_ms();
	probe->answered_ms = 0;
	probe->launched = probe->was_ready = false;
	claim_begin(service);
	callback_after(&probe->next, 0);
}

void
probe_launched(struct service *service)
{
	struct probe *probe = &service->probe;

	probe->launched = true;
	probe->exit_in_doubt = probe->was_ready;
	check_cancel(probe->live);
	callback_after(&probe->next, 0);
}

void
probe_awaited(const struct service *service, struct buf *out)
{
	const struct probe *probe = &service->probe;

	if (by_log(probe) && !probe->log_matched)
		buf_puts(out, "ready_log");
	else if (probe->ready_misses > 0 || by_log(probe) ||
	         probe->live == NULL)
		buf_puts(out, probe->ready != NULL ? "ready" : "");
	else if (service->config->port != 0)
		buf_printf(out, ":%u", service->config->port);
	else
		buf_puts(out, "health");
}

static json_t *
environment_for(void *context)
{
	const struct service *service = context;

	return environment_of_service(&service->runner->dotenv, service->config,
	                              service->runner->session);
}

static struct check *
new_live_check(struct service *service)
{
	const struct service_config *config = service->config;
	struct check_target target = {
		.url = config->health,
		.port = config->port,
		.min_status = 200,
		.max_status = 399,
		.timeout_s = config->health_timeout_s,
	};

	if (config->health == NULL && config->port == 0)
		return NULL;
	return check_new(&service->runner->jobs, target, on_live_result,
	                 service);
}

static struct check *
new_ready_check(struct service *service)
{
	const struct ready_config *ready = service->config->ready;

	if (ready == NULL)
		return NULL;

	struct check_target target = {
		.url = ready->http,
		.command = ready->command,
		.min_status = ready->status != 0 ? (int)ready->status : 200,
		.max_status = ready->status != 0 ? (int)ready->status : 299,
		.timeout_s = ready->timeout_s,
		.dir = service->config->dir,
		.environment = environment_for,
	};

	return check_new(&service->runner->jobs, target, on_ready_result,
	                 service);
}

void
probe_init(struct service *service)
{
	const struct service_config *config = service->config;
	struct probe *probe = &service->probe;
	auto_error struct error err = {0};

	probe->live = new_live_check(service);
	probe->ready = new_ready_check(service);
	probe->next = callback_make(service->runner->loop, run_round, service);
	if (service_is_infra(service))
		return;
	claim_init(service,
	           config->health != NULL ? probe->live : probe->ready);
	if (config->ready_log != NULL)
		probe->pattern = ready_log_compile(config->ready_log, &err);
}

void
probe_free(struct probe *probe)
{
	check_free(probe->live);
	check_free(probe->ready);
	ready_log_free(&probe->pattern);
	callback_free(&probe->next);
	port_holder_clear(&probe->claim.stranger);
	free(probe->error);
}
