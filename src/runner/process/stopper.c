#include "runner/process/stopper.h"
#include "atlas/base/clock.h"
#include "atlas/config/config.h"
#include "runner/process/environment.h"

#include <sys/param.h>

void
stopper_define(struct stopper *stopper, struct config_revision *revision,
               const struct service_config *config)
{
	auto_revision struct config_revision *old = stopper->revision;

	stopper->revision = revision_hold(revision);
	stopper->config = config;
}

void
stopper_begin(struct stopper *stopper, bool ended, uint32_t timeout_s)
{
	const struct service_config *config = stopper->config;

	stopper->timeout_s = MAX(timeout_s, config->stop_timeout_s);
	stopper->kill_ms =
		clock_steady_ms() + (int64_t)stopper->timeout_s * 1000;
	stopper->had_leader = stopper->target->leader != 0;
	stopper->by_signal = ended || config->stop_command == NULL ||
	                     stopper->runtime->jobs.hurried;
	if (stopper->by_signal)
		return;

	json_auto_t *environment = environment_of_service(
		stopper->revision, config, stopper->runtime->session);
	struct confine_subject subject = revision_subject(
		stopper->revision, stopper->runtime->project, config, NULL);

	job_start(&stopper->command,
	          &(struct job_order){.label = "stop",
	                              .argv = JOB_SHELL(config->stop_command),
	                              .subject = &subject,
	                              .environment = environment,
	                              .dir = config->dir});
}

/*
 * After a command that succeeds, the program is left alone until its time is
 * up. The signal is then for what it leaves behind; and at half time for a
 * daemon, which cannot be told from that.
 */
bool
stopper_advance(struct stopper *stopper)
{
	int64_t left_ms =
		stopper->runtime->jobs.hurried
			? 0
			: MAX(stopper->kill_ms - clock_steady_ms(), 0);
	int64_t half_ms = (int64_t)stopper->timeout_s * 500;
	bool leftovers = stopper->target->leader == 0 &&
	                 (stopper->had_leader || left_ms <= half_ms);
	struct keeper_stop rule = {
		.signal = config_signal(stopper->config->stop_signal),
		.timeout_ms = (uint32_t)left_ms};

	if (stopper->command.awaited && left_ms == 0)
		output_say(&stopper->target->output,
		           "atlas: warning: stop_command did not finish in %us",
		           stopper->timeout_s);
	if (!stopper->command.awaited || left_ms == 0) {
		job_stop_by(&stopper->command, rule);
		if (stopper->by_signal || leftovers || left_ms == 0)
			job_stop_by(stopper->target, rule);
	}
	if (left_ms > 0 && (stopper->command.live || stopper->target->live))
		callback_after(&stopper->timer,
		               left_ms > half_ms ? left_ms - half_ms : left_ms);
	else
		callback_cancel(&stopper->timer);
	return !stopper->command.live && !stopper->target->live;
}

static void
on_exited(void *context, int wait_status)
{
	struct stopper *stopper = context;
	auto_free char *outcome = job_outcome(&stopper->command, wait_status);

	if (wait_status != 0) {
		output_say(&stopper->target->output,
		           "atlas: warning: stop_command failed: %s", outcome);
		stopper->by_signal = true;
	}
	runtime_wake(stopper->runtime);
}

void
stopper_init(struct stopper *stopper, struct runtime *runtime,
             struct job *target)
{
	*stopper = (struct stopper){
		.runtime = runtime,
		.target = target,
		.timer = callback_make(runtime->loop, runtime_wake, runtime),
	};
	job_init(&stopper->command, &runtime->jobs,
	         (struct output_target){.style = LOG_STAMPED,
	                                .stem = target->output.stem},
	         (struct job_owner){.context = stopper, .exited = on_exited});
}

void
stopper_free(struct stopper *stopper)
{
	job_free(&stopper->command);
	callback_free(&stopper->timer);
	revision_drop(&stopper->revision);
}
