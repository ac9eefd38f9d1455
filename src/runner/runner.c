#include "runner/runner.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/config/config.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"
#include "runner/schedule.h"

#include <search.h>

/* A service begins with its name, so a pointer to a name serves as a key. */
struct service *
runner_find(const struct runner *runner, const char *name)
{
	struct service **found =
		tfind(&name, &runner->services_by_name, compare_strings);

	return found != NULL ? *found : NULL;
}

struct service *
runner_service(const struct runner *runner, const char *name, struct error *err)
{
	struct service *service = runner_find(runner, name);
	auto_buf struct buf known = {0};
	const struct service_config *config =
		config_service(runner->config, name);

	if (service != NULL && !service->removed)
		return service;
	if (config != NULL && config->enabled) {
		error_set(err,
		          "service '%s' is new, and waits for `" PROGRAM
		          " reload`",
		          name);
		return NULL;
	}
	if (config != NULL) {
		error_set(err,
		          "service '%s' has enabled: false in " NAME_CONFIG,
		          name);
		return NULL;
	}
	for (size_t i = 0; i < runner->service_count; i++)
		if (!runner->services[i]->removed)
			buf_join(&known, ", ", runner->services[i]->name);
	error_set(err, WIRE_UNKNOWN_SERVICE, name, buf_string(&known));
	return NULL;
}

/* In the present order of dependencies; then those that it does not have. */
static void
sort_services(struct runner *runner)
{
	const struct config *config = runner->config;
	size_t rest = runner->service_count, count = 0;

	for (size_t i = rest; i-- > 0;)
		if (config_service(config, runner->services[i]->name) == NULL)
			runner->services[--rest] = runner->services[i];
	for (size_t i = 0; i < config->service_count; i++) {
		struct service *service =
			runner_find(runner, config->services[i].name);

		if (service != NULL)
			runner->services[count++] = service;
	}
}

struct service *
runner_add_service(struct runner *runner, const struct service_config *config)
{
	struct service *service = runner_find(runner, config->name);

	if (service == NULL) {
		service = service_new(&runner->runtime, config->name);
		xcheck(tsearch(service, &runner->services_by_name,
		               compare_strings));
		runner->services =
			array_grow(runner->services, runner->service_count,
		                   sizeof(struct service *));
		runner->services[runner->service_count++] = service;
	}
	service->removed = runner->compared = false;
	runner->unsorted = true;
	service_define(service, runner->revision, config, runner->watcher);
	return service;
}

void
runner_remove_service(struct runner *runner, struct service *service)
{
	service_send(service, LIFE_STOP);
	service->removed = service->life.deselected = true;
	runner->compared = false;
}

static void
free_removed(struct runner *runner)
{
	size_t kept = 0;

	for (size_t i = 0; i < runner->service_count; i++) {
		struct service *service = runner->services[i];

		if (!service->removed || !service_is_gone(service)) {
			runner->services[kept++] = service;
			continue;
		}
		output_note(&service->job.output,
		            (struct journal_event){.type = JOURNAL_REMOVE});
		tdelete(service, &runner->services_by_name, compare_strings);
		service_free(service);
		runtime_changed(&runner->runtime);
	}
	runner->service_count = kept;
}

void
runner_adopt_definitions(struct runner *runner)
{
	runner->revision = runner->definitions.present;
	runner->config = runner->revision->config;
	runner->compared = false;
	runner->unsorted = true;
	edits_cover(runner);
	runtime_notify(&runner->runtime,
	               (struct notice){.kind = NOTICE_DEFINITIONS});
	runtime_changed(&runner->runtime);
}

void
runner_refresh(struct runner *runner)
{
	if (!runner->stopping && definitions_refresh(&runner->definitions))
		runner_adopt_definitions(runner);
}

void
runner_update_service(struct runner *runner, struct service *service)
{
	if (service->revision == runner->revision)
		return;

	const struct service_config *config =
		service->adhoc != NULL
			? service->config
			: config_service(runner->config, service->name);

	if (config == NULL || !config->enabled ||
	    definitions_hold_service(&runner->definitions, service->name))
		return;
	service_define(service, runner->revision, config, runner->watcher);
	runner->compared = false;
}

void
runner_apply(struct runner *runner, bool setup, bool infra, bool tunnel)
{
	revision_drop(&runner->applied);
	runner->applied = revision_hold(runner->revision);
	runner->tunnel_outdated |= tunnel;
	if (setup || infra)
		prepare_again(&runner->prepare, runner->revision, setup, infra);
	runner_adopt_definitions(runner);
}

struct action *
runner_action(struct runner *runner, const char *label)
{
	for (size_t i = 0; i < runner->action_count; i++)
		if (strcmp(runner->actions[i]->label, label) == 0)
			return runner->actions[i];
	runner->actions = array_grow(runner->actions, runner->action_count,
	                             sizeof(struct action *));
	return runner->actions[runner->action_count++] =
	               action_new(&runner->runtime, label);
}

/* One of the services that the action pauses; NULL if it cannot be paused. */
static struct service *
paused_service(const struct runner *runner, const struct action *action,
               size_t index)
{
	struct service *service = runner_find(
		runner, action->config->pause_services.items[index]);

	return service != NULL && !config_is_infra(service->config) ? service
	                                                            : NULL;
}

static void
mark_paused(struct runner *runner)
{
	for (size_t i = 0; i < runner->service_count; i++)
		runner->services[i]->life.paused_by = NULL;
	for (size_t i = runner->action_count; i-- > 0;) {
		const struct action *action = runner->actions[i];

		if (!action_in_use(action))
			continue;
		for (size_t j = 0; j < action->config->pause_services.count;
		     j++) {
			struct service *service =
				paused_service(runner, action, j);

			if (service != NULL)
				service->life.paused_by = action->label;
		}
	}
}

bool
runner_pause_services(struct runner *runner, const struct action *action)
{
	bool gone = true;

	for (size_t i = 0; i < action->config->pause_services.count; i++) {
		struct service *service = paused_service(runner, action, i);

		if (service == NULL)
			continue;
		service->life.paused_by = action->label;
		service_send(service, LIFE_SUSPEND);
		gone &= !lifecycle_is_stopping(&service->life);
	}
	return gone;
}

static void
advance_action(struct runner *runner, struct action *action)
{
	if (action->state != ACTION_WAITING)
		return;
	if (callback_pending(&action->tunnel_deadline) &&
	    (runner->tunnel == NULL || runner->tunnel->state != TUNNEL_RUNNING))
		return;
	callback_cancel(&action->tunnel_deadline);
	if (runner_pause_services(runner, action) &&
	    runner->prepare.stage != STAGE_ORPHANS)
		action_launch(action);
}

static bool
wants_tunnel(const struct runner *runner)
{
	if (runner->prepare.stage == STAGE_ORPHANS)
		return false;
	for (size_t i = 0; i < runner->action_count; i++)
		if (action_in_use(runner->actions[i]) &&
		    runner->actions[i]->config->open_tunnel)
			return true;
	return runner->tunnel->config->enabled &&
	       (runner->prepare.stage > STAGE_SETUP ||
	        runner->tunnel->state != TUNNEL_CLOSED);
}

static void
advance_tunnel(struct runner *runner)
{
	if (runner->tunnel_outdated && runner->tunnel != NULL)
		tunnel_advance(runner->tunnel, false);
	if (runner->tunnel_outdated &&
	    (runner->tunnel == NULL || !runner->tunnel->job.live)) {
		tunnel_free(runner->tunnel);
		runner->tunnel = tunnel_new(&runner->runtime,
		                            runner->definitions.approved);
		runner->tunnel_outdated = false;
	}
	if (runner->tunnel != NULL && !runner->tunnel_outdated)
		tunnel_advance(runner->tunnel, wants_tunnel(runner));
}

static struct lifecycle *
find_lifecycle(const void *runner, const char *name)
{
	struct service *service = runner_find(runner, name);

	return service != NULL ? &service->life : NULL;
}

static void
follow_container(struct runner *runner, struct service *service)
{
	bool recovered = false;
	const char *problem = containers_problem(&runner->prepare.containers,
	                                         service->name, &recovered);

	if (problem != NULL)
		service_handle(service, (struct life_event){
						.kind = LIFE_CONTAINER_FAILED,
						.text = problem});
	else if (recovered && service->life.phase == PHASE_FAILED)
		service_send(service, LIFE_START);
}

static void
advance_services(struct runner *runner)
{
	struct prepare *prepare = &runner->prepare;
	auto_free char *failure = steal(&prepare->infra_failure);
	const struct schedule schedule = {
		.preparing = prepare_label(prepare),
		.containers_up = prepare->stage == STAGE_PORTS,
		.find = find_lifecycle,
		.stack = runner,
	};
	bool infra_booting = false;

	for (size_t i = 0; i < runner->service_count; i++) {
		struct service *service = runner->services[i];
		auto_buf struct buf space = {0};

		follow_container(runner, service);
		containers_mend(&prepare->containers,
		                service->tracker.mended_us);
		if (failure != NULL)
			service_handle(
				service,
				(struct life_event){.kind = LIFE_INFRA_FAILED,
			                            .text = failure});
		service_handle(service, schedule_next(&schedule, &service->life,
		                                      &space));
		if (service->life.phase == PHASE_CLEARING)
			runner_update_service(runner, service);
		if (prepare->stage != STAGE_ORPHANS)
			service_advance(service);
		infra_booting |= config_is_infra(service->config) &&
		                 service->life.phase == PHASE_BOOTING;
	}
	/* One that is still queued may be waiting for a service with a command.
	 */
	if (prepare->stage == STAGE_PORTS && !infra_booting)
		prepare_finish(prepare);
}

/* At the end, actions stop before the services, and the tunnel after them. */
static void
advance_stops(struct runner *runner)
{
	const struct schedule schedule = {.find = find_lifecycle,
	                                  .stack = runner};
	bool in_use = false;

	for (size_t i = 0; i < runner->action_count; i++)
		in_use |= runner->stopping && runner->actions[i]->job.live;
	for (size_t i = 0; i < runner->service_count; i++)
		runner->services[i]->life.needed = in_use;
	for (size_t i = runner->service_count; i-- > 0;) {
		struct service *service = runner->services[i];

		service_advance_stop(service);
		service_handle(service,
		               schedule_next_stop(&schedule, &service->life,
		                                  service->job.immune != 0));
		service_advance_stop(service);
		in_use |= service->life.copy != COPY_NONE;
	}
	if (runner->stopping && !in_use && runner->tunnel != NULL)
		tunnel_advance(runner->tunnel, false);
}

static void
advance(struct runner *runner)
{
	if (runner->unsorted)
		sort_services(runner);
	runner->unsorted = false;
	advance_stops(runner);
	free_removed(runner);
	if (runner->stopping)
		return;
	prepare_advance(&runner->prepare);
	advance_tunnel(runner);
	mark_paused(runner);
	for (size_t i = 0; i < runner->action_count; i++)
		advance_action(runner, runner->actions[i]);
	advance_services(runner);
}

void
runner_settle(struct runner *runner)
{
	struct runtime *runtime = &runner->runtime;
	bool starting = false;

	for (size_t i = 0; i < runner->service_count; i++)
		starting |= runner->services[i]->life.phase == PHASE_CLEARING;
	if (starting)
		runner_refresh(runner);
	for (uint64_t seen = runtime->changes - 1; seen != runtime->changes;) {
		seen = runtime->changes;
		advance(runner);
	}
	callback_cancel(&runtime->settle);
	runtime_notify(runtime, (struct notice){.kind = NOTICE_SETTLED});
}

void
runner_tick(struct runner *runner)
{
	runner_refresh(runner);
	for (size_t i = 0; i < runner->service_count; i++)
		service_send(runner->services[i], LIFE_TICK);
	if (runner->tunnel != NULL)
		tunnel_tick(runner->tunnel);
}

void
runner_shutdown(struct runner *runner, int exit_status)
{
	if (runner->stopping)
		return;
	runner->stopping = runner->runtime.jobs.leaving = true;
	runner->stopping_ms = clock_steady_ms();
	runner->exit_status = exit_status;
	prepare_cancel(&runner->prepare);
	for (size_t i = 0; i < runner->action_count; i++)
		action_cancel(runner->actions[i]);
	for (size_t i = 0; i < runner->service_count; i++)
		service_send(runner->services[i], LIFE_RETIRE);
	runtime_notify(&runner->runtime, (struct notice){.kind = NOTICE_BYE});
	runtime_changed(&runner->runtime);
}

bool
runner_has_ended(const struct runner *runner)
{
	bool ended = runner->stopping && LIST_EMPTY(&runner->runtime.jobs.live);

	for (size_t i = 0; ended && i < runner->service_count; i++)
		ended = runner->services[i]->life.copy == COPY_NONE;
	return ended;
}

/* The containers are left alone if all that stands for them is deselected. */
static bool
wants_containers(const struct runner *runner)
{
	bool any = false;

	for (size_t i = 0; i < runner->service_count; i++) {
		if (!config_is_infra(runner->services[i]->config))
			continue;
		if (!runner->services[i]->life.deselected)
			return true;
		any = true;
	}
	return !any;
}

void
runner_begin(struct runner *runner)
{
	prepare_begin(&runner->prepare, runner->revision,
	              runner->config->infra != NULL && wants_containers(runner),
	              runner->options->mode == MODE_CI);
}

void
runner_init(struct runner *runner)
{
	const struct config *config = runner->config = runner->revision->config;

	runner->applied = revision_hold(runner->revision);
	prepare_init(&runner->prepare, &runner->runtime);
	runner->tunnel = tunnel_new(&runner->runtime, runner->revision);
	runner->watcher = watcher_new(&runner->runtime);
	for (size_t i = 0; i < config->service_count; i++)
		if (config->services[i].enabled)
			runner_add_service(runner, &config->services[i]);
}

static void
free_service(void *service)
{
	service_free(service);
}

void
runner_free(struct runner *runner)
{
	tdestroy(runner->services_by_name, free_service);
	for (size_t i = 0; i < runner->action_count; i++)
		action_free(runner->actions[i]);
	watcher_free(runner->watcher);
	tunnel_free(runner->tunnel);
	prepare_free(&runner->prepare);
	revision_drop(&runner->applied);
	definitions_free(&runner->definitions);
	free(runner->difference);
	free(runner->services);
	free(runner->actions);
}

static char *
unused_name(const struct runner *runner)
{
	for (unsigned number = 1;; number++) {
		auto_free char *name = xasprintf("adhoc-%u", number);

		if (config_service(runner->config, name) == NULL &&
		    runner_find(runner, name) == NULL)
			return steal(&name);
	}
}

/* It goes through the loader, which knows the defaults. JSON is YAML. */
struct service *
runner_add_adhoc(struct runner *runner, const char *command, struct error *err)
{
	if (runner->service_count >= CONFIG_MAX_ENTRIES) {
		error_set(err, "there are too many services");
		return NULL;
	}

	auto_free char *name = unused_name(runner);
	json_auto_t *document = json_pack("{s:s, s:{s:{s:s}}}", "name", name,
	                                  "services", name, "command", command);
	auto_buf struct buf text = {0};

	json_write(&text, document, JSON_COMPACT);

	struct config *config =
		config_parse(buf_span(&text), SPAN(""), NULL, err);
	if (config == NULL)
		return NULL;

	struct service *service =
		runner_add_service(runner, &config->services[0]);

	service->adhoc = config;
	return service;
}
