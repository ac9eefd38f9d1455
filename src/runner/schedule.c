#include "atlas/base/alloc.h"
#include "atlas/config/config.h"
#include "runner/runner.h"

static bool
choose_service(struct runner *runner, const char *name, bool *chosen,
               struct error *err)
{
	const struct service *service = runner_service(runner, name, err);

	if (service != NULL)
		chosen[service->config - runner->config->services] = true;
	return service != NULL;
}

static bool
choose_profile(const struct config *config, const char *name, bool *chosen,
               struct error *err)
{
	const struct profile_config *profile = config_profile(config, name);
	auto_buf struct buf known = {0};

	if (profile == NULL) {
		for (size_t i = 0; i < config->profile_count; i++)
			buf_join(&known, ", ", config->profiles[i].name);
		return error_set(
			err, "unknown profile '%s'. Known profiles: %s", name,
			known.len > 0 ? buf_string(&known) : "(none)");
	}
	for (size_t i = 0; i < profile->services.count; i++)
		chosen[config_service(config, profile->services.items[i]) -
		       config->services] = true;
	return true;
}

/* Dependencies come first in the list, so one pass backwards is transitive. */
static void
choose_dependencies(const struct config *config, bool *chosen)
{
	for (size_t i = config->service_count; i-- > 0;) {
		const struct service_config *service = &config->services[i];

		if (!chosen[i] || !service->enabled)
			continue;
		for (size_t j = 0; j < service->depends_on.count; j++)
			chosen[service->depends_on.items[j].index] = true;
	}
}

bool
schedule_select(struct runner *runner, const struct selection *selection,
                struct error *err)
{
	const struct config *config = runner->config;
	auto_free bool *chosen =
		xcalloc(config->service_count + 1, sizeof(bool));
	bool all = selection->services.count + selection->profiles.count == 0;

	if (all && selection->no_deps)
		return error_set(err, "--no-deps needs a service or --profile");
	for (size_t i = 0; i < selection->services.count; i++)
		if (!choose_service(runner, selection->services.items[i],
		                    chosen, err))
			return false;
	for (size_t i = 0; i < selection->profiles.count; i++)
		if (!choose_profile(config, selection->profiles.items[i],
		                    chosen, err))
			return false;
	if (!selection->no_deps)
		choose_dependencies(config, chosen);

	for (size_t i = 0; i < config->service_count; i++) {
		struct service *service = runner->by_index[i];

		if (service == NULL)
			continue;
		service->deselected = !all && !chosen[i];
		if (service->deselected)
			service->phase = PHASE_DISABLED;
		else if (chosen[i] || service->config->autostart)
			service->phase = PHASE_GATED;
	}
	return true;
}

/* A one-shot with no probe is of use only once it has finished. */
static bool
is_healthy(const struct service *service)
{
	const struct probe *probe = &service->probe;
	bool unprobed = probe->live == NULL && probe->ready == NULL &&
	                probe->pattern == NULL;

	return service->phase == PHASE_DONE ||
	       (service->phase == PHASE_UP &&
	        !(service->config->oneshot && unprobed));
}

static bool
meets(const struct service *service, enum condition condition)
{
	switch (condition) {
	case CONDITION_HEALTHY:
		return is_healthy(service);
	case CONDITION_STARTED:
		return service_is_infra(service) ? service->phase == PHASE_UP
		                                 : service->spawns > 0;
	case CONDITION_COMPLETED:
		return service->phase == PHASE_DONE;
	case CONDITION_LOG_READY:
		return is_healthy(service) || (service->probe.log_matched &&
		                               service_is_probed(service));
	}
	return false;
}

static void
note_if_unmet(const struct dependency *need, const struct service *other,
              struct buf *note)
{
	if (!meets(other, need->condition))
		buf_printf(note, "waiting for %s (%s)", need->name,
		           config_condition_name(need->condition));
}

/* Appends what the service waits for, and returns the phase to wait in. */
static enum phase
find_gate(const struct service *service, struct buf *note)
{
	const struct runner *runner = service->runner;
	struct dependency_list needs = service->config->depends_on;
	const struct action *action = action_pausing(service);
	enum stage stage = service_is_infra(service) ? STAGE_PORTS : STAGE_DONE;

	if (runner->prepare.stage < stage) {
		buf_printf(note, "waiting for %s",
		           prepare_label(&runner->prepare));
		return PHASE_GATED;
	}
	for (size_t i = 0; i < needs.count; i++) {
		const struct dependency *need = &needs.items[i];
		const struct service *other = runner->by_index[need->index];

		if (other == NULL || other->deselected)
			continue;
		if (service_has_failed(other)) {
			note->len = 0;
			buf_printf(note, "dependency %s failed", need->name);
			return PHASE_BLOCKED;
		}
		if (note->len == 0)
			note_if_unmet(need, other, note);
	}
	if (note->len == 0 && action != NULL)
		buf_printf(note, "waiting for action '%s'",
		           action->config->label);
	return PHASE_GATED;
}

static void
launch_or_wait(struct service *service, enum phase phase, struct buf *note)
{
	if (note->len == 0)
		service_launch(service);
	else if (service->note == NULL ||
	         !span_is(buf_span(note), service->note))
		service_enter(service, phase, "%s", buf_string(note));
}

/* A blocked service stays queued, and starts once its dependency is mended. */
void
schedule_admit(struct service *service)
{
	auto_buf struct buf note = {0};

	launch_or_wait(service, find_gate(service, &note), &note);
}

/* One that fails or is overdue holds nobody up: a pause must end. */
void
schedule_resume(struct service *service)
{
	struct dependency_list needs = service->config->depends_on;
	auto_buf struct buf note = {0};

	for (size_t i = 0; i < needs.count && note.len == 0; i++) {
		const struct service *other =
			service->runner->by_index[needs.items[i].index];

		if (other != NULL &&
		    (other->resuming || (other->phase == PHASE_SUSPENDED &&
		                         action_pausing(other) == NULL)))
			note_if_unmet(&needs.items[i], other, &note);
	}
	service->resuming = note.len == 0;
	launch_or_wait(service, PHASE_SUSPENDED, &note);
}
