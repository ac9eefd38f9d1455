#include "runner/action.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/project/names.h"
#include "runner/process/environment.h"
#include "runner/tunnel.h"

#define NAME_PREFIX "action:"

bool
action_busy(const struct action *action)
{
	return action->state == ACTION_WAITING ||
	       action->state == ACTION_RUNNING;
}

bool
action_in_use(const struct action *action)
{
	return action_busy(action) || action->sessions > 0;
}

static void
notify(struct action *action, enum notice_kind kind)
{
	runtime_notify(action->runtime,
	               (struct notice){.kind = kind, .action = action});
	runtime_changed(action->runtime);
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
	notify(action, NOTICE_ACTION_DONE);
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

	output_say(&action->job.output, "atlas: error: %s", why);
	finish(action, -1, why);
}

static void
define(struct action *action, struct config_revision *revision,
       const struct action_config *config)
{
	auto_revision struct config_revision *old = action->revision;

	action->revision = revision_hold(revision);
	action->config = config;
}

bool
action_begin(struct action *action, struct config_revision *revision,
             const struct action_config *config, struct error *err)
{
	if (action_busy(action))
		return error_set(err, "action '%s' is already running",
		                 action->label);
	define(action, revision, config);
	action->state = ACTION_WAITING;
	action->exit_code = -1;
	action->started_at = clock_wall_ms() / 1000;
	action->finished_at = 0;
	free(steal(&action->note));
	output_note(&action->job.output,
	            (struct journal_event){.type = JOURNAL_START,
	                                   .cause = CAUSE_REQUEST});
	if (action->config->open_tunnel)
		callback_after(&action->tunnel_deadline, TUNNEL_WAIT_MS);
	notify(action, NOTICE_ACTION_BEGUN);
	return true;
}

void
action_launch(struct action *action)
{
	if (!job_stop(&action->job))
		return;

	json_auto_t *environment = environment_new(action->revision);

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

void
action_open_session(struct action *action, struct config_revision *revision,
                    const struct action_config *config)
{
	if (!action_busy(action))
		define(action, revision, config);
	action->sessions++;
	runtime_changed(action->runtime);
}

void
action_close_session(struct action *action)
{
	action->sessions--;
	runtime_changed(action->runtime);
}

struct action *
action_new(struct runtime *runtime, const char *label)
{
	struct action *action = xmalloc(sizeof(*action));
	auto_free char *stem = names_action_stem(label);

	*action = (struct action){
		.runtime = runtime,
		.name = xasprintf(NAME_PREFIX "%s", label),
		.tunnel_deadline = callback_make(runtime->loop,
	                                         on_tunnel_deadline, action),
	};
	action->label = action->name + strlen(NAME_PREFIX);
	job_init(&action->job, &runtime->jobs,
	         (struct output_target){LOG_ACTION, stem, action->name},
	         (struct job_owner){.context = action, .exited = on_exited});
	return action;
}

void
action_free(struct action *action)
{
	job_free(&action->job);
	callback_free(&action->tunnel_deadline);
	free(action->name);
	free(action->note);
	revision_drop(&action->revision);
	free(action);
}
