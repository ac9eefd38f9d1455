#include "runner/schedule.h"
#include "atlas/config/config.h"

/* A one-shot with no probe is of use only once it has finished. */
static bool
is_healthy(const struct lifecycle *life)
{
	const struct service_config *config = life->config;
	bool probed = config_has_live_check(config) || config->ready != NULL ||
	              config->ready_log != NULL;

	return life->phase == PHASE_DONE ||
	       (life->phase == PHASE_UP && (probed || !config->oneshot));
}

static bool
pause_is_over(const struct lifecycle *life)
{
	return life->phase == PHASE_SUSPENDED && life->paused_by == NULL;
}

static bool
meets(const struct lifecycle *life, enum condition condition)
{
	switch (condition) {
	case CONDITION_HEALTHY:
		return is_healthy(life);
	case CONDITION_STARTED:
		return config_is_infra(life->config)
		               ? life->phase == PHASE_UP
		               : life->spawns > 0 &&
		                         life->phase != PHASE_CLEARING &&
		                         !pause_is_over(life);
	case CONDITION_COMPLETED:
		return life->phase == PHASE_DONE;
	case CONDITION_LOG_READY:
		return is_healthy(life) ||
		       (life->log_matched && phase_is_probed(life->phase));
	}
	return false;
}

/* Only the first thing that a service waits for is named. */
static void
note_if_unmet(const struct dependency *need, const struct lifecycle *other,
              struct buf *note)
{
	if (note->len == 0 && !meets(other, need->condition))
		buf_printf(note, "waiting for %s (%s)", need->name,
		           config_condition_name(need->condition));
}

static struct life_event
admit_or_wait(const struct lifecycle *life, struct buf *note)
{
	if (note->len == 0)
		return (struct life_event){.kind = LIFE_ADMIT};
	if (life->note != NULL && span_is(buf_span(note), life->note))
		return (struct life_event){.kind = LIFE_NOTHING};
	return (struct life_event){.kind = LIFE_WAIT, .text = buf_string(note)};
}

/* A blocked service stays queued, and starts once its dependency recovers. */
static struct life_event
block(const struct lifecycle *life, const char *name)
{
	bool known =
		life->blocked_by != NULL && strcmp(life->blocked_by, name) == 0;

	return (struct life_event){.kind = known ? LIFE_NOTHING : LIFE_BLOCK,
	                           .text = name};
}

static struct life_event
next_for_queued(const struct schedule *schedule, const struct lifecycle *life,
                struct buf *note)
{
	struct dependency_list needs = life->config->depends_on;

	if (schedule->preparing != NULL &&
	    !(schedule->containers_up && config_is_infra(life->config))) {
		buf_printf(note, "waiting for %s", schedule->preparing);
		return admit_or_wait(life, note);
	}
	for (size_t i = 0; i < needs.count; i++) {
		const struct lifecycle *other =
			schedule->find(schedule->stack, needs.items[i].name);

		if (other == NULL || other->deselected)
			continue;
		if (phase_has_failed(other->phase))
			return block(life, needs.items[i].name);
		note_if_unmet(&needs.items[i], other, note);
	}
	if (note->len == 0 && life->paused_by != NULL)
		buf_printf(note, "waiting for action '%s'", life->paused_by);
	return admit_or_wait(life, note);
}

/* One that has failed or is overdue holds nobody up. */
static bool
is_on_its_way(const struct lifecycle *life)
{
	return pause_is_over(life) ||
	       (phase_is_active(life->phase) &&
	        !phase_has_failed(life->phase) &&
	        life->phase != PHASE_BACKOFF && !life->overdue);
}

/* A service often depends on its database only by way of a migration. */
static bool
needs_one_that_starts(const struct schedule *schedule,
                      const struct lifecycle *life)
{
	struct dependency_list needs = life->config->depends_on;

	for (size_t i = 0; i < needs.count; i++) {
		const struct lifecycle *other =
			schedule->find(schedule->stack, needs.items[i].name);

		if (other != NULL &&
		    (other->unsettled ||
		     (is_on_its_way(other) &&
		      !meets(other, needs.items[i].condition))))
			return true;
	}
	return false;
}

/*
 * After a pause or a restart, it waits only for dependencies that are starting
 * too. A pause must end, so then not even for one that is queued.
 */
static struct life_event
next_for_returning(const struct schedule *schedule,
                   const struct lifecycle *life, struct buf *note)
{
	struct dependency_list needs = life->config->depends_on;

	for (size_t i = 0; i < needs.count; i++) {
		const struct lifecycle *other =
			schedule->find(schedule->stack, needs.items[i].name);

		if (other != NULL &&
		    (is_on_its_way(other) ||
		     (life->follows && other->phase == PHASE_GATED)))
			note_if_unmet(&needs.items[i], other, note);
		if (other != NULL && other->unsettled && note->len == 0)
			buf_printf(note, "waiting for what %s depends on",
			           needs.items[i].name);
	}
	if (note->len == 0 && life->follows && schedule->preparing != NULL &&
	    !config_is_infra(life->config))
		buf_printf(note, "waiting for %s", schedule->preparing);
	return admit_or_wait(life, note);
}

struct life_event
schedule_next(const struct schedule *schedule, struct lifecycle *life,
              struct buf *space)
{
	life->unsettled = life->phase == PHASE_DONE &&
	                  needs_one_that_starts(schedule, life);
	if (life->phase == PHASE_GATED || life->phase == PHASE_BLOCKED)
		return next_for_queued(schedule, life, space);
	if (pause_is_over(life) || (life->follows && life->copy == COPY_NONE))
		return next_for_returning(schedule, life, space);
	return (struct life_event){.kind = LIFE_NOTHING};
}

struct life_event
schedule_next_stop(const struct schedule *schedule,
                   const struct lifecycle *life, bool stuck)
{
	struct dependency_list needs = life->config->depends_on;
	bool holds = life->needed || (lifecycle_is_stopping(life) && !stuck);

	for (size_t i = 0; holds && i < needs.count; i++) {
		struct lifecycle *other =
			schedule->find(schedule->stack, needs.items[i].name);

		if (other != NULL)
			other->needed = true;
	}
	return (struct life_event){.kind = life->copy == COPY_DOOMED &&
	                                                   !life->needed
	                                           ? LIFE_MAY_STOP
	                                           : LIFE_NOTHING};
}
