#include "runner/selection.h"
#include "atlas/config/config.h"

static void
choose(const struct runner *runner, struct service *service, bool no_deps)
{
	if (service == NULL || !service->life.deselected)
		return;

	struct dependency_list needs = service->config->depends_on;

	service->life.deselected = false;
	service->life.phase = PHASE_GATED;
	for (size_t i = 0; !no_deps && i < needs.count; i++)
		choose(runner, runner_find(runner, needs.items[i].name), false);
}

static bool
choose_profile(const struct runner *runner, const char *name, bool no_deps,
               struct error *err)
{
	const struct config *config = runner->config;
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
		choose(runner, runner_find(runner, profile->services.items[i]),
		       no_deps);
	return true;
}

bool
selection_apply(struct runner *runner, const struct selection *selection,
                struct error *err)
{
	bool all = selection->services.count + selection->profiles.count == 0;

	if (all && selection->no_deps)
		return error_set(err, "--no-deps needs a service or --profile");
	for (size_t i = 0; i < runner->service_count; i++) {
		struct lifecycle *life = &runner->services[i]->life;

		life->deselected = !all;
		if (!all)
			life->phase = PHASE_DISABLED;
		else if (life->config->autostart)
			life->phase = PHASE_GATED;
	}
	for (size_t i = 0; i < selection->services.count; i++) {
		struct service *service = runner_service(
			runner, selection->services.items[i], err);

		if (service == NULL)
			return false;
		choose(runner, service, selection->no_deps);
	}
	for (size_t i = 0; i < selection->profiles.count; i++)
		if (!choose_profile(runner, selection->profiles.items[i],
		                    selection->no_deps, err))
			return false;
	return true;
}
