#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/config/config.h"
#include "runner/process/environment.h"
#include "runner/runner.h"

#include <sys/wait.h>

#define STREAK_OVER_MS 60000
#define BACKOFF_MAX_S 30
#define INFRA_WAIT_MS 30000

static const struct {
	const char *state;
	bool probed; /* the present copy, if any, is wanted */
	bool active;
} phases[] = {
	[PHASE_IDLE] = {.state = "stopped"},
	[PHASE_GATED] = {.state = "stopped"},
	[PHASE_BLOCKED] = {.state = "failed"},
	[PHASE_CLEARING] = {.state = "starting", .active = true},
	[PHASE_BOOTING] = {.state = "starting", .probed = true, .active = true},
	[PHASE_UP] = {.state = "running", .probed = true, .active = true},
	[PHASE_LOST] = {.state = "failed", .probed = true, .active = true},
	[PHASE_BACKOFF] = {.state = "starting", .active = true},
	[PHASE_DONE] = {.state = "stopped"},
	[PHASE_FAILED] = {.state = "failed"},
	[PHASE_DISABLED] = {.state = "disabled"},
	[PHASE_SUSPENDED] = {.state = "suspended"},
};

const char *
service_state(const struct service *service)
{
	return phases[service->phase].state;
}

bool
service_is_infra(const struct service *service)
{
	return service->config->command == NULL &&
	       service->config->remote == NULL;
}

bool
service_is_active(const struct service *service)
{
	return phases[service->phase].active;
}

bool
service_is_probed(const struct service *service)
{
	return phases[service->phase].probed;
}

bool
service_has_failed(const struct service *service)
{
	return strcmp(service_state(service), "failed") == 0;
}

/* What a finished one-shot has left running is its result, and stays. */
static void
let_go(struct service *service, enum phase phase)
{
	probe_end(service);
	usage_reset(&service->usage);
	if (phase != PHASE_FAILED && phase != PHASE_BACKOFF)
		port_holder_clear(&service->probe.claim.stranger);
	if (phase != PHASE_DONE || !service->config->oneshot)
		job_stop(&service->job);
}

void
service_enter(struct service *service, enum phase phase, const char *format,
              ...)
{
	struct runner *runner = service->runner;
	bool had_failed = service_has_failed(service);
	struct buf note = {0};
	va_list args;

	va_start(args, format);
	if (format != NULL)
		buf_vprintf(&note, format, args);
	va_end(args);
	free(service->note);
	service->note = note.data != NULL ? buf_take(&note) : NULL;

	callback_cancel(&service->timer);
	if (!phases[phase].probed)
		let_go(service, phase);
	runner->booting -= service->phase == PHASE_BOOTING;
	runner->booting += phase == PHASE_BOOTING;
	service->phase = phase;
	service->entered_ms = clock_steady_ms();
	service->overdue = false;
	service->resuming &= phase == PHASE_CLEARING || phase == PHASE_BOOTING;
	feed_state(service);
	if (!had_failed && service_has_failed(service))
		feed_alert(service);
	runner_changed(runner);
}

void
service_launch(struct service *service)
{
	service->exit_code = -1;
	service->deselected = false;
	service->lock_cleared = false;
	service_enter(service, PHASE_CLEARING, NULL);
}

void
service_restart(struct service *service)
{
	service->restarts = 0;
	service_launch(service);
}

void
service_start(struct service *service)
{
	if (service->phase != PHASE_CLEARING &&
	    service->phase != PHASE_BOOTING && service->phase != PHASE_UP)
		service_restart(service);
}

void
service_stop(struct service *service)
{
	service->restarts = 0;
	service_enter(service, PHASE_DISABLED, NULL);
}

void
service_suspend(struct service *service, const struct action *action)
{
	service_enter(service, PHASE_SUSPENDED, "paused by %s",
	              action->config->label);
}

/*
 * How a service ended stays in the last status file. A launcher's exit 0 does
 * not, since "stopped" with that reads as done.
 */
void
service_shut_down(struct service *service)
{
	job_stop(&service->job);
	if (service_is_active(service) || service->phase == PHASE_GATED ||
	    service->phase == PHASE_SUSPENDED) {
		service->exit_code = -1;
		service_enter(service, PHASE_IDLE, NULL);
	}
}

static void
start_job(struct service *service)
{
	const struct service_config *config = service->config;
	json_auto_t *environment = environment_of_service(
		&service->runner->dotenv, config, service->runner->session);

	if (config->remote != NULL) {
		tunnel_dial_remote(&service->job, config, environment);
		return;
	}

	/* Many watchers take end of file on their input as the word to quit. */
	job_start(&service->job,
	          &(struct job_order){.label = config->name,
	                              .argv = JOB_SHELL(config->command),
	                              .environment = environment,
	                              .dir = config->dir,
	                              .hold_stdin = !config->oneshot});
}

static void
spawn(struct service *service)
{
	probe_begin(service);
	if (!service_is_infra(service)) {
		if (service->spawns++ > 0)
			feed_respawn(service);
		service->started_at = clock_wall_ms() / 1000;
		logfile_rotate(&service->log);
		start_job(service);
	}
	service_enter(service, PHASE_BOOTING, NULL);
}

/* True once nothing stands in the way of a new copy. */
static bool
clear_way(struct service *service)
{
	const struct service_config *config = service->config;

	if (service->job.live ||
	    service->runner->prepare.stage == STAGE_ORPHANS)
		return false;
	if (config->lock_file != NULL && !service->lock_cleared) {
		service->lock_cleared = true;
		orphans_clear_lock(&service->eviction,
		                   service->runner->project->root,
		                   config->lock_file);
	}
	if (eviction_done(&service->eviction))
		return true;
	callback_after(&service->timer, EVICTION_POLL_MS);
	return false;
}

void
service_advance(struct service *service)
{
	if (service->phase == PHASE_GATED || service->phase == PHASE_BLOCKED)
		schedule_admit(service);
	if (service->phase == PHASE_SUSPENDED &&
	    action_pausing(service) == NULL)
		schedule_resume(service);
	if (service->phase == PHASE_CLEARING && clear_way(service))
		spawn(service);
}

static void
on_timer(void *context)
{
	struct service *service = context;

	if (service->phase == PHASE_BACKOFF)
		service_launch(service);
	else
		runner_changed(service->runner);
}

static void
retry(struct service *service)
{
	uint32_t max = service->config->max_restarts;

	if (max != 0 && service->restarts >= max) {
		service_enter(service, PHASE_FAILED,
		              "gave up after %u restarts", max);
		return;
	}

	int64_t wait_s =
		service->restarts < 5 ? 1 << service->restarts : BACKOFF_MAX_S;

	service->restarts++;
	service->due_ms = clock_steady_ms() + wait_s * 1000;
	service_enter(service, PHASE_BACKOFF, NULL);
	callback_after(&service->timer, wait_s * 1000);
}

static void
fail(struct service *service, int wait_status)
{
	auto_free char *outcome = job_outcome(&service->job, wait_status);
	const char *why = outcome;

	if (service->job.unstarted)
		why = job_last_line(&service->job);
	else if (WIFEXITED(wait_status))
		why = wait_status != 0 ? "exited with error" : "exited";
	service_enter(service, PHASE_FAILED, "%s", why);
}

void
service_ended(struct service *service, int wait_status)
{
	const struct service_config *config = service->config;
	bool success = wait_status == 0;

	if (success &&
	    (config->oneshot || config->restart == RESTART_ON_FAILURE))
		service_enter(service, PHASE_DONE, "done");
	else if (config->restart != RESTART_NO)
		retry(service);
	else
		fail(service, wait_status);
}

static void
on_exited(void *context, int wait_status)
{
	struct service *service = context;

	service->exit_code = job_exit_code(wait_status);
	if (wait_status == 0 && !service->config->oneshot &&
	    service->probe.live != NULL) {
		probe_launched(service);
		runner_changed(service->runner);
	} else {
		service_ended(service, wait_status);
	}
}

void
service_ready(struct service *service)
{
	if (service->phase != PHASE_UP)
		service_enter(service, PHASE_UP, NULL);
}

void
service_unready(struct service *service)
{
	if (service->phase != PHASE_BOOTING)
		service_enter(service, PHASE_BOOTING, NULL);
}

/* Of a launcher, the probe is the only sign that its daemon has died. */
void
service_lost(struct service *service)
{
	const struct service_config *config = service->config;
	bool died = service->probe.launched && !service->job.live;

	if (service->phase == PHASE_LOST)
		return;
	if (!service_is_infra(service) &&
	    (config->on_unhealthy == REACTION_RESTART ||
	     (died && config->restart != RESTART_NO))) {
		capture_say(
			&service->job.capture,
			"atlas: warning: unhealthy after %u missed probes: %s",
			service->probe.misses, service->probe.error);
		retry(service);
	} else {
		service_enter(service, PHASE_LOST, NULL);
	}
}

static void
become_overdue(struct service *service)
{
	service->resuming = false;
	if (service->probe.launched && !service->job.live &&
	    service->probe.ready_misses == 0) {
		service_enter(service, PHASE_LOST,
		              "exited, and no answer within %us",
		              service->config->start_timeout_s);
		return;
	}
	service->overdue = true;
	feed_state(service);
	feed_alert(service);
}

void
service_tick(struct service *service)
{
	int64_t age_ms = clock_steady_ms() - service->entered_ms;
	int64_t timeout_ms = (int64_t)service->config->start_timeout_s * 1000;

	if (service->phase == PHASE_UP && age_ms >= STREAK_OVER_MS &&
	    service->restarts > 0) {
		service->restarts = 0;
		runner_changed(service->runner);
	}
	if (service->phase == PHASE_BOOTING && service_is_infra(service) &&
	    age_ms >= INFRA_WAIT_MS && service->probe.ready_misses == 0) {
		service_enter(service, PHASE_LOST, "no answer within %ds",
		              INFRA_WAIT_MS / 1000);
	} else if (service->phase == PHASE_BOOTING && !service->overdue &&
	           timeout_ms != 0 && age_ms >= timeout_ms) {
		become_overdue(service);
	}
	probe_tick(service);
}

static void
on_output(void *context, struct span lines)
{
	struct service *service = context;

	probe_output(service, lines);
	feed_output(service->runner, service->config->name, NULL, lines);
}

static void
on_job_changed(void *context)
{
	const struct service *service = context;

	runner_changed(service->runner);
}

struct service *
service_new(struct runner *runner, const struct service_config *config)
{
	struct service *service = xmalloc(sizeof(*service));

	*service = (struct service){
		.runner = runner,
		.config = config,
		.exit_code = -1,
		.timer = callback_make(runner->loop, on_timer, service),
		.log = logfile_make(&runner->dir, config->name, LOG_STAMPED),
	};
	job_init(&service->job, &runner->jobs, &service->log,
	         (struct job_owner){.context = service,
	                            .exited = on_exited,
	                            .output = on_output,
	                            .changed = on_job_changed});
	probe_init(service);
	return service;
}

void
service_free(struct service *service)
{
	probe_free(&service->probe);
	job_free(&service->job);
	logfile_free(&service->log);
	callback_free(&service->timer);
	tree_free(&service->eviction.tree);
	config_free(&service->adhoc);
	free(service->usage.samples);
	buf_free(&service->row);
	free(service->note);
	free(service);
}
