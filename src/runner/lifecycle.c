#include "runner/lifecycle.h"
#include "atlas/base/alloc.h"
#include "atlas/base/buf.h"

#define STREAK_OVER_MS 60000
#define BACKOFF_MAX_S 30
#define INFRA_WAIT_MS 30000
#define MEMORY_RESTARTS_MAX 3

/* One call of lifecycle_step(). */
struct transition {
	struct lifecycle *life;
	int64_t now_ms;
	struct life_decisions out;
};

struct lifecycle
lifecycle_make(const struct service_config *config)
{
	return (struct lifecycle){
		.config = config, .phase = PHASE_IDLE, .exit_code = -1};
}

void
lifecycle_free(struct lifecycle *life)
{
	free(life->note);
	free(life->blocked_by);
}

bool
lifecycle_is_stopping(const struct lifecycle *life)
{
	return life->copy == COPY_DOOMED || life->copy == COPY_STOPPING;
}

static void
doom(struct lifecycle *life)
{
	if (life->copy == COPY_KEPT)
		life->copy = COPY_DOOMED;
}

/* A copy that is about to be spawned will see the change by itself. */
bool
lifecycle_follows_files(const struct lifecycle *life)
{
	return !life->retired && life->phase != PHASE_CLEARING &&
	       (phase_is_active(life->phase) || life->phase == PHASE_FAILED ||
	        life->phase == PHASE_DONE);
}

/* A NULL format is no note. */
static PRINTF_LIKE(3) void enter(struct transition *step, enum phase phase,
                                 const char *format, ...)
{
	struct lifecycle *life = step->life;
	bool had_failed = phase_has_failed(life->phase);
	struct buf note = {0};

	if (format != NULL)
		buf_add_formatted(&note, format);
	free(life->note);
	free(steal(&life->blocked_by));
	life->note = format != NULL ? buf_take(&note) : NULL;
	life->phase = phase;
	life->was_up =
		phase == PHASE_UP || (life->was_up && phase_is_probed(phase));
	life->entered_ms = step->now_ms;
	life->overdue = life->exit_only = false;
	life->follows &= phase == PHASE_CLEARING;

	step->out.end_probe = !phase_is_probed(life->phase);
	/* What a finished one-shot has left running is its result. */
	if (step->out.end_probe &&
	    (phase != PHASE_DONE || !life->config->oneshot))
		doom(life);
	step->out.probe_slowly = phase == PHASE_LOST;
	step->out.report = true;
	step->out.alert = !had_failed && phase_has_failed(life->phase);
}

static void
end_streak(struct lifecycle *life)
{
	life->restarts = life->memory_restarts = 0;
}

static void
launch(struct transition *step)
{
	step->life->exit_code = -1;
	step->life->deselected = false;
	enter(step, PHASE_CLEARING, NULL);
}

static void
restart(struct transition *step, bool follows)
{
	end_streak(step->life);
	launch(step);
	step->life->follows = follows;
}

static void
suspend(struct transition *step)
{
	enter(step, PHASE_SUSPENDED, "paused by %s", step->life->paused_by);
}

/*
 * How a service ended stays in the last status file. A launcher's exit 0 does
 * not, since "stopped" with that reads as done.
 */
static void
retire(struct transition *step)
{
	struct lifecycle *life = step->life;

	life->retired = true;
	life->killed_after_s = 0;
	doom(life);
	if (phase_is_active(life->phase) || life->phase == PHASE_GATED ||
	    life->phase == PHASE_SUSPENDED) {
		life->exit_code = -1;
		enter(step, PHASE_IDLE, NULL);
	}
}

static void
begin_copy(struct transition *step)
{
	struct lifecycle *life = step->life;

	life->tree_live = !config_is_infra(life->config);
	life->spawns += life->tree_live;
	life->copy = life->tree_live ? COPY_KEPT : COPY_NONE;
	life->launched = life->log_matched = life->ended = false;
	step->out.spawn = true;
	enter(step, PHASE_BOOTING, NULL);
}

static void
back_off(struct transition *step)
{
	struct lifecycle *life = step->life;
	uint32_t max = life->config->max_restarts;

	if (max != 0 && life->restarts >= max) {
		enter(step, PHASE_FAILED, "gave up after %u restarts", max);
		return;
	}

	int64_t wait_s =
		life->restarts < 5 ? 1 << life->restarts : BACKOFF_MAX_S;

	life->restarts++;
	life->due_ms = step->now_ms + wait_s * 1000;
	enter(step, PHASE_BACKOFF, NULL);
}

static void
end(struct transition *step, const char *cause)
{
	const struct service_config *config = step->life->config;
	bool success = step->life->exit_code == 0;

	step->life->ended = !(success && config->oneshot);
	if (success &&
	    (config->oneshot || config->restart == RESTART_ON_FAILURE))
		enter(step, PHASE_DONE, "done");
	else if (config->restart != RESTART_NO)
		back_off(step);
	else if (cause != NULL)
		enter(step, PHASE_FAILED, "%s", cause);
	else
		enter(step, PHASE_FAILED,
		      success ? "exited" : "exited with error");
	step->life->exit_only =
		step->life->phase == PHASE_DONE ||
		(config->restart == RESTART_NO && cause == NULL);
}

static void
on_exit_status(struct transition *step, struct life_event event)
{
	struct lifecycle *life = step->life;

	life->exit_code = event.exit_code;
	if (event.exit_code == 0 && !life->config->oneshot &&
	    config_has_live_check(life->config))
		life->launched = step->out.probe_daemon = true;
	else
		end(step, event.text);
}

/* Of a launcher, the probe is the only sign that its daemon has died. */
static void
on_lost(struct transition *step)
{
	const struct lifecycle *life = step->life;
	bool died = life->launched && !life->tree_live;

	step->out.log_unhealthy =
		!config_is_infra(life->config) &&
		(life->config->on_unhealthy == REACTION_RESTART ||
	         (died && life->config->restart != RESTART_NO));
	if (step->out.log_unhealthy)
		back_off(step);
	else
		enter(step, PHASE_LOST, NULL);
}

/* The probe may have missed a daemon before its keeper told of its end. */
static void
on_tree_gone(struct transition *step)
{
	struct lifecycle *life = step->life;
	bool missed =
		life->tree_live && life->launched && life->phase == PHASE_LOST;

	life->tree_live = false;
	if (missed && life->config->restart != RESTART_NO)
		on_lost(step);
}

static void
on_over_memory(struct transition *step, const char *why)
{
	struct lifecycle *life = step->life;

	if (life->memory_restarts >= MEMORY_RESTARTS_MAX) {
		enter(step, PHASE_FAILED, "%s; gave up after %d restarts", why,
		      MEMORY_RESTARTS_MAX);
		return;
	}
	life->memory_restarts++;
	life->restarts++;
	launch(step);
}

static void
check_start_timeout(struct transition *step, bool answering)
{
	struct lifecycle *life = step->life;
	int64_t age_ms = step->now_ms - life->entered_ms;
	uint32_t timeout_s = life->config->start_timeout_s;

	if (config_is_infra(life->config) && age_ms >= INFRA_WAIT_MS &&
	    !answering) {
		enter(step, PHASE_LOST, "no answer within %ds",
		      INFRA_WAIT_MS / 1000);
		return;
	}
	if (life->overdue || timeout_s == 0 ||
	    age_ms < (int64_t)timeout_s * 1000)
		return;
	if (life->launched && !life->tree_live && !answering)
		enter(step, PHASE_LOST, "exited, and no answer within %us",
		      timeout_s);
	else
		life->overdue = step->out.report = step->out.alert = true;
}

static void
on_tick(struct transition *step, bool answering)
{
	struct lifecycle *life = step->life;

	if (life->phase == PHASE_BOOTING)
		check_start_timeout(step, answering);
	else if (life->phase == PHASE_BACKOFF && step->now_ms >= life->due_ms)
		launch(step);
	else if (life->phase == PHASE_UP &&
	         step->now_ms - life->entered_ms >= STREAK_OVER_MS)
		life->restarts = life->memory_restarts = life->killed_after_s =
			0;
}

/* News of a copy counts only while that copy is wanted. */
static bool
accepts(const struct lifecycle *life, enum life_event_kind kind)
{
	bool queued =
		life->phase == PHASE_GATED || life->phase == PHASE_BLOCKED;

	/* In these the tracker has the say, as a watcher may hold the port. */
	bool by_probe = phase_is_probed(life->phase) &&
	                life->phase != PHASE_RELOADING &&
	                life->phase != PHASE_CRASHED;

	if (life->retired && kind != LIFE_TREE_GONE && kind != LIFE_MAY_STOP &&
	    kind != LIFE_STOPPED)
		return false;
	switch (kind) {
	case LIFE_NOTHING:
		return false;
	case LIFE_TICK:
	case LIFE_STOP:
	case LIFE_RETIRE:
	case LIFE_TREE_GONE:
		return true;
	case LIFE_RESTART:
		return !queued;
	case LIFE_QUEUE:
		return life->phase == PHASE_IDLE;
	case LIFE_MAY_STOP:
		return life->copy == COPY_DOOMED;
	case LIFE_STOPPED:
		return life->copy == COPY_STOPPING;
	case LIFE_START:
		return (life->phase != PHASE_CLEARING || life->follows) &&
		       life->phase != PHASE_BOOTING &&
		       life->phase != PHASE_UP &&
		       life->phase != PHASE_RELOADING;
	case LIFE_SUSPEND:
		return life->paused_by != NULL && phase_is_active(life->phase);
	case LIFE_FILES_CHANGED:
		return lifecycle_follows_files(life);
	case LIFE_ADMIT:
	case LIFE_WAIT:
		return queued || life->follows ||
		       life->phase == PHASE_SUSPENDED;
	case LIFE_BLOCK:
		return queued;
	case LIFE_INFRA_FAILED:
	case LIFE_CONTAINER_FAILED:
		return life->phase == PHASE_GATED &&
		       config_is_infra(life->config);
	case LIFE_CLEARED:
		return life->phase == PHASE_CLEARING &&
		       life->copy == COPY_NONE && !life->follows;
	case LIFE_EXITED:
	case LIFE_LOG_MATCHED:
	case LIFE_OVER_MEMORY:
	case LIFE_NO_DAEMON:
		return phase_is_probed(life->phase);
	case LIFE_PROGRAM_DIED:
		return phase_is_probed(life->phase) && !life->launched;
	case LIFE_RELOADING:
	case LIFE_RELOAD_FAILED:
		return phase_is_probed(life->phase) &&
		       (life->was_up || life->phase != PHASE_BOOTING);
	case LIFE_RELOADED:
		return life->phase == PHASE_RELOADING ||
		       life->phase == PHASE_CRASHED;
	case LIFE_READY:
		return by_probe && life->phase != PHASE_UP;
	case LIFE_UNREADY:
		return by_probe && life->phase != PHASE_BOOTING;
	case LIFE_LOST:
		/* Where it has failed already, only a restart would be news. */
		return phase_has_failed(life->phase)
		               ? phase_is_probed(life->phase) && life->was_up &&
		                         life->config->on_unhealthy ==
		                                 REACTION_RESTART
		               : by_probe;
	}
	return false;
}

struct life_decisions
lifecycle_step(struct lifecycle *life, struct life_event event, int64_t now_ms)
{
	struct transition step = {.life = life, .now_ms = now_ms};

	switch (accepts(life, event.kind) ? event.kind : LIFE_NOTHING) {
	case LIFE_NOTHING:
		break;
	case LIFE_TICK:
		on_tick(&step, event.answering);
		break;
	case LIFE_START:
	case LIFE_RESTART:
		restart(&step, event.kind == LIFE_RESTART);
		break;
	case LIFE_QUEUE:
		enter(&step, PHASE_GATED, NULL);
		break;
	case LIFE_STOP:
		end_streak(life);
		enter(&step, PHASE_DISABLED, NULL);
		break;
	case LIFE_SUSPEND:
		suspend(&step);
		break;
	case LIFE_RETIRE:
		retire(&step);
		break;
	case LIFE_FILES_CHANGED:
		if (life->paused_by != NULL)
			suspend(&step);
		else
			restart(&step, true);
		break;
	case LIFE_ADMIT:
		life->follows = false;
		if (life->phase != PHASE_CLEARING || life->note != NULL)
			launch(&step);
		break;
	case LIFE_MAY_STOP:
		life->copy = COPY_STOPPING;
		step.out.stop_tree = true;
		break;
	case LIFE_STOPPED:
		life->copy = COPY_NONE;
		life->killed_after_s = event.killed_after_s;
		break;
	case LIFE_WAIT:
		enter(&step,
		      life->phase == PHASE_BLOCKED ? PHASE_GATED : life->phase,
		      "%s", event.text);
		break;
	case LIFE_BLOCK:
		enter(&step, PHASE_BLOCKED, "dependency %s failed", event.text);
		life->blocked_by = xstrdup(event.text);
		break;
	case LIFE_INFRA_FAILED:
		/* Its port is still watched: a person may start it by hand. */
		enter(&step,
		      config_has_live_check(life->config) ? PHASE_LOST
		                                          : PHASE_FAILED,
		      "%s", event.text);
		break;
	case LIFE_CONTAINER_FAILED:
		enter(&step, PHASE_FAILED, "%s", event.text);
		break;
	case LIFE_CLEARED:
		begin_copy(&step);
		break;
	case LIFE_EXITED:
		on_exit_status(&step, event);
		break;
	case LIFE_TREE_GONE:
		on_tree_gone(&step);
		break;
	case LIFE_LOG_MATCHED:
		life->log_matched = true;
		break;
	case LIFE_OVER_MEMORY:
		on_over_memory(&step, event.text);
		break;
	case LIFE_READY:
		enter(&step, PHASE_UP, NULL);
		break;
	case LIFE_UNREADY:
		enter(&step, PHASE_BOOTING, NULL);
		break;
	case LIFE_LOST:
		on_lost(&step);
		break;
	case LIFE_RELOADING:
		if (life->was_up)
			enter(&step, PHASE_RELOADING, "reloading: %s changed",
			      event.text);
		else
			enter(&step, PHASE_BOOTING, NULL);
		break;
	case LIFE_RELOADED:
		enter(&step, life->was_up ? PHASE_UP : PHASE_BOOTING, NULL);
		break;
	case LIFE_RELOAD_FAILED:
		enter(&step, PHASE_LOST, "%s", event.text);
		break;
	case LIFE_PROGRAM_DIED:
		enter(&step, PHASE_CRASHED, "%s", event.text);
		break;
	case LIFE_NO_DAEMON:
		end(&step, NULL);
		break;
	}
	return step.out;
}
