#include "runner/action.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/project/names.h"
#include "runner/process/environment.h"
#include "runner/tunnel.h"

bool
action_busy(const struct action *action)
{
	return action->state == ACTION_WAITING ||
	       action->state == ACTION_RUNNING ||
	       action->state == ACTION_STOPPING;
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
	auto_free char *old_note = action->note;

	callback_cancel(&action->tunnel_deadline);
	callback_cancel(&action->timeout);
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

bool
action_stop(struct action *action, const char *why)
{
	bool live = !job_stop(&action->job);

	if (action->state == ACTION_WAITING) {
		finish(action, -1, why);
		return true;
	}
	if (action->state == ACTION_RUNNING) {
		action->state = ACTION_STOPPING;
		action->note = xstrdup(why);
		runtime_changed(action->runtime);
	}
	return live;
}

static void
on_timeout(void *context)
{
	struct action *action = context;
	auto_free char *why =
		xasprintf("timed out after %us", action->config->timeout_s);

	if (action->state == ACTION_RUNNING)
		output_say(&action->job.output, "atlas: error: %s", why);
	action_stop(action, why);
}

static void
on_job_changed(void *context)
{
	struct action *action = context;

	runtime_changed(action->runtime);
	if (action->state != ACTION_STOPPING || action->job.live)
		return;

	auto_free char *note = xasprintf(
		"%s%s", action->note,
		action->job.killed
			? "; killed by SIGKILL, as it did not stop in time"
			: "");

	finish(action, -1, note);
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
             const struct action_config *config, json_t *args,
             struct error *err)
{
	if (action_busy(action))
		return error_set(err, "action '%s' is already running",
		                 action->label);
	define(action, revision, config);
	json_decref(action->args);
	action->args = json_incref(args);
	action->state = ACTION_WAITING;
	action->exit_code = -1;
	action->started_at = clock_wall_ms() / 1000;
	action->finished_at = 0;
	free(steal(&action->note));
	job_set_cause(&action->job, CAUSE_REQUEST, NULL);
	job_note_start(&action->job);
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

	json_auto_t *environment =
		environment_of_action(action->revision, action->config);
	struct confine_subject subject =
		revision_subject(action->revision, action->runtime->project,
	                         NULL, action->config);
	auto_free const char **argv =
		job_shell_with(action->config->command, action->args);

	action->state = ACTION_RUNNING;
	if (action->config->timeout_s != 0)
		callback_after(&action->timeout,
		               (int64_t)action->config->timeout_s * 1000);
	job_start(&action->job,
	          &(struct job_order){.label = action->name,
	                              .argv = argv,
	                              .terminal = terminal_kind_of(
					      action->config->tty, false),
	                              .subject = &subject,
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
		.timeout = callback_make(runtime->loop, on_timeout, action),
		.name = xasprintf(NAME_ACTION_PREFIX "%s", label),
		.tunnel_deadline = callback_make(runtime->loop,
	                                         on_tunnel_deadline, action),
	};
	action->label = action->name + strlen(NAME_ACTION_PREFIX);
	job_init(&action->job, &runtime->jobs,
	         (struct output_target){LOG_ACTION, stem, action->name},
	         (struct job_owner){.context = action,
	                            .changed = on_job_changed,
	                            .exited = on_exited});
	return action;
}

void
action_free(struct action *action)
{
	job_free(&action->job);
	callback_free(&action->tunnel_deadline);
	callback_free(&action->timeout);
	json_decref(action->args);
	free(action->name);
	free(action->note);
	revision_drop(&action->revision);
	free(action);
}
