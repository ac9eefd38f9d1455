#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/project/names.h"
#include "runner/process/environment.h"
#include "runner/runner.h"
#include "runner/status_file.h"

bool
action_busy(const struct action *action)
{
	return action->state == ACTION_WAITING ||
	       action->state == ACTION_RUNNING;
}

static bool
pauses(const struct action *action, const struct service *service)
{
	struct text_list names = action->config->pause_services;

	for (size_t i = 0; i < names.count; i++)
		if (strcmp(names.items[i], service->config->name) == 0)
			return !service_is_infra(service);
	return false;
}

const struct action *
action_pausing(const struct service *service)
{
	const struct runner *runner = service->runner;

	for (size_t i = 0; i < runner->config->action_count; i++)
		if (action_busy(&runner->actions[i]) &&
		    pauses(&runner->actions[i], service))
			return &runner->actions[i];
	return NULL;
}

/* Its services resume when they see that nothing pauses them. */
static void
finish(struct action *action, int exit_code, const char *note)
{
	callback_cancel(&action->tunnel_deadline);
	action->state = exit_code == 0 ? ACTION_OK : ACTION_FAILED;
	action->exit_code = exit_code;
	action->finished_at = clock_wall_ms() / 1000;
	action->note = note != NULL ? xstrdup(note) : NULL;
	feed_action_done(action);
	runner_changed(action->runner);
}

static void
on_exited(void *context, int wait_status)
{
	struct action *action = context;
	auto_free char *outcome = job_outcome(&action->job, wait_status);

	finish(action, job_exit_code(wait_status),
	       wait_status != 0 ? outcome : NULL);
}

static void
on_tunnel_deadline(void *context)
{
	struct action *action = context;
	const char *why = "not run: the tunnel did not open";

	capture_say(&action->job.capture, "atlas: error: %s", why);
	finish(action, -1, why);
}

/* Runs are known by their label, so actions that share one take turns. */
static bool
claim_label(struct action *action)
{
	const struct runner *runner = action->runner;

	for (size_t i = 0; i < runner->config->action_count; i++) {
		struct action *other = &runner->actions[i];

		if (strcmp(other->name, action->name) != 0)
			continue;
		if (action_busy(other))
			return false;
		other->state = ACTION_UNUSED;
	}
	return true;
}

bool
action_begin(struct action *action, struct error *err)
{
	if (!claim_label(action))
		return error_set(err, "action '%s' is already running",
		                 action->config->label);
	action->state = ACTION_WAITING;
	action->exit_code = -1;
	action->started_at = clock_wall_ms() / 1000;
	action->finished_at = 0;
	free(steal(&action->note));
	logfile_rotate(&action->log);
	feed_action_begun(action);
	if (action->config->open_tunnel)
		callback_after(&action->tunnel_deadline, TUNNEL_WAIT_MS);
	runner_changed(action->runner);
	return true;
}

/* True once nothing of them runs. */
static bool
suspend_services(struct action *action)
{
	const struct runner *runner = action->runner;
	bool quiet = true;

	for (size_t i = 0; i < runner->service_count; i++) {
		struct service *service = runner->services[i];

		if (!pauses(action, service))
			continue;
		if (service_is_active(service))
			service_suspend(service, action);
		quiet &= !service->job.stopping;
	}
	return quiet;
}

void
action_advance(struct action *action)
{
	struct runner *runner = action->runner;

	if (action->state != ACTION_WAITING)
		return;
	if (action->config->open_tunnel) {
		if (runner->tunnel->state != TUNNEL_RUNNING &&
		    callback_pending(&action->tunnel_deadline))
			return;
		callback_cancel(&action->tunnel_deadline);
	}
	if (!suspend_services(action) || !job_stop(&action->job) ||
	    runner->prepare.stage == STAGE_ORPHANS)
		return;

	json_auto_t *environment = environment_new(&runner->dotenv);

	action->state = ACTION_RUNNING;
	job_start(
		&action->job,
		&(struct job_order){.label = action->name,
	                            .argv = JOB_SHELL(action->config->command),
	                            .environment = environment});
}

void
action_cancel(struct action *action)
{
	job_stop(&action->job);
	if (action_busy(action))
		finish(action, -1, "interrupted");
}

json_t *
action_describe(const struct action *action)
{
	const char *state = action_busy(action)          ? "running"
	                    : action->state == ACTION_OK ? "ok"
	                                                 : "failed";

	return json_pack(
		"{s:s, s:o, s:I, s:o, s:o}", "state", state, "exit_code",
		report_number(action->exit_code >= 0, action->exit_code),
		"started_at", (json_int_t)action->started_at, "finished_at",
		report_number(action->finished_at != 0, action->finished_at),
		"note", json_from_text(action->note));
}

static void
on_output(void *context, struct span lines)
{
	const struct action *action = context;

	feed_output(action->runner, action->name, action->config->label, lines);
}

void
action_init(struct action *action, struct runner *runner,
            const struct action_config *config)
{
	auto_free char *stem = names_action_stem(config->label);

	*action = (struct action){
		.runner = runner,
		.config = config,
		.name = xasprintf("action:%s", config->label),
		.tunnel_deadline =
			callback_make(runner->loop, on_tunnel_deadline, action),
		.log = logfile_make(&runner->dir, stem, LOG_NO_BLANKS),
	};
	job_init(&action->job, &runner->jobs, &action->log,
	         (struct job_owner){.context = action,
	                            .exited = on_exited,
	                            .output = on_output});
}

void
action_free(struct action *action)
{
	job_free(&action->job);
	logfile_free(&action->log);
	callback_free(&action->tunnel_deadline);
	free(action->name);
	free(action->note);
}
