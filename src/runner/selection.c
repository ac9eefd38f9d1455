#include "runner/selection.h"
#include "atlas/config/config.h"

static void
choose(const struct config *config, const char *name, bool no_deps,
       json_t *chosen)
{
	const struct service_config *service = config_service(config, name);

	if (service == NULL || !service->enabled ||
	    json_object_get(chosen, name) != NULL)
		return;
	json_object_set_new_nocheck(chosen, name, json_true());
	for (size_t i = 0; !no_deps && i < service->depends_on.count; i++)
		choose(config, service->depends_on.items[i].name, false,
		       chosen);
}

json_t *
selection_names(const struct config *config, const struct selection *selection)
{
	if (selection->services.count + selection->profiles.count == 0)
		return NULL;

	json_t *chosen = json_object();

	for (size_t i = 0; i < selection->services.count; i++)
		choose(config, selection->services.items[i], selection->no_deps,
		       chosen);
	for (size_t i = 0; i < selection->profiles.count; i++) {
		const struct profile_config *profile =
			config_profile(config, selection->profiles.items[i]);

		for (size_t j = 0;
		     profile != NULL && j < profile->services.count; j++)
			choose(config, profile->services.items[j],
			       selection->no_deps, chosen);
	}
	return chosen;
}

void
selection_place(struct service *service, const json_t *chosen)
{
	struct lifecycle *life = &service->life;

	life->deselected = chosen != NULL &&
	                   json_object_get(chosen, service->name) == NULL;
	if (life->deselected)
		life->phase = PHASE_DISABLED;
	else
		life->phase = chosen != NULL || life->config->autostart
		                      ? PHASE_GATED
		                      : PHASE_IDLE;
}

static bool
check_profile(const struct config *config, const char *name, struct error *err)
{
	auto_buf struct buf known = {0};

	for (size_t i = 0; i < config->profile_count; i++)
		buf_join(&known, ", ", config->profiles[i].name);
	return config_profile(config, name) != NULL ||
	       error_set(err, "unknown profile '%s'. Known profiles: %s", name,
	                 known.len > 0 ? buf_string(&known) : "(none)");
}

bool
selection_apply(struct runner *runner, const struct selection *selection,
                struct error *err)
{
	json_auto_t *chosen = selection_names(runner->config, selection);

	if (chosen == NULL && selection->no_deps)
		return error_set(err, "--no-deps needs a service or --profile");
	for (size_t i = 0; i < selection->services.count; i++)
		if (runner_service(runner, selection->services.items[i], err) ==
		    NULL)
			return false;
	for (size_t i = 0; i < selection->profiles.count; i++)
		if (!check_profile(runner->config, selection->profiles.items[i],
		                   err))
			return false;
	for (size_t i = 0; i < runner->service_count; i++)
		selection_place(runner->services[i], chosen);
	return true;
}
