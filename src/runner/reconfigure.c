#include "runner/reconfigure.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "atlas/config/agents.h"
#include "atlas/config/config.h"
#include "atlas/config/diff.h"
#include "atlas/project/names.h"
#include "atlas/status/changes.h"
#include "runner/process/environment.h"
#include "runner/selection.h"

#define VARIABLES_SHOWN 8
#define ERROR_SHOWN_CHARS 300
#define NAMES_SHOWN_BYTES 200

/* One pass over the difference. */
struct reconfiguration {
	struct runner *runner;
	struct config_revision *target;
	bool agent;
	bool apply;
	json_t *changes;
	struct buf
		outdated; /* the names of what stays wrong without a reload */
};

static void
record(struct reconfiguration *pass, struct config_change change, bool matters)
{
	json_array_append_new(pass->changes, config_change_encode(change));
	if (matters && pass->outdated.len < NAMES_SHOWN_BYTES)
		buf_join(&pass->outdated, ", ", change.name);
}

static bool
lists(const json_t *keys, const char *key)
{
	json_t *item;
	size_t index;

	json_array_foreach(keys, index, item)
		if (strcmp(json_string_value(item), key) == 0)
			return true;
	return false;
}

/* Names variables, and never their values. True if any differs. */
static bool
diff_environment(const struct service *service,
                 const struct config_revision *target,
                 const struct service_config *config, json_t *keys)
{
	json_auto_t *old =
		environment_of_service(service->revision, service->config, "");
	json_auto_t *new = environment_of_service(target, config, "");
	json_auto_t *both = json_copy(old);
	size_t count = 0;
	const char *name;
	json_t *value;

	json_object_update(both, new);
	json_object_foreach(both, name, value) {
		auto_free char *shown = xasprintf("$%s", name);

		if (!json_equal(json_object_get(old, name),
		                json_object_get(new, name)) &&
		    count++ <= VARIABLES_SHOWN)
			json_array_append_new(
				keys, json_from_text(count <= VARIABLES_SHOWN
			                                     ? shown
			                                     : "..."));
	}
	return count > 0;
}

/* The effect waits for a person if the agent could not ask for it outright. */
static enum change_effect
permitted(const struct reconfiguration *pass, const char *name,
          enum change_effect effect)
{
	enum agent_request request =
		effect == CHANGE_STARTS  ? AGENT_START_SERVICE
		: effect == CHANGE_STOPS ? AGENT_STOP_SERVICE
					 : AGENT_RESTART_SERVICE;

	if (pass->agent &&
	    (definitions_hold_service(&pass->runner->definitions, name) ||
	     (effect != CHANGE_QUIET &&
	      !agents_allow(pass->target->config, request, name))))
		return CHANGE_WAITS;
	return effect;
}

/* Whether it was started before a person gave or withdrew approval. */
static bool
approval_differs(const struct service *service,
                 const struct config_revision *target,
                 const struct service_config *config)
{
	struct confine_subject subject = revision_subject(
		target, service->runtime->project, config, NULL);

	return service->job.confinement != NULL &&
	       confinement_mode(service->job.confinement) !=
	               confine_mode_of(&subject);
}

/* A finished one-shot runs again for its own keys, but not for an env file. */
static void
update_service(struct reconfiguration *pass, struct service *service,
               const struct service_config *config)
{
	enum phase phase = service->life.phase;
	auto_config_diff struct config_diff diff =
		config_diff_service(service->config, config);
	auto_config_diff struct config_diff top = config_diff_top(
		service->revision->config, pass->target->config);
	bool runs = phase_is_active(phase) || phase == PHASE_FAILED;
	bool restart = diff.restart && (runs || phase == PHASE_DONE);
	struct config_change change = {.name = service->name,
	                               .kind = CHANGE_ALTERED,
	                               .keys = diff.keys};

	if (!config_is_infra(config)) {
		restart |= diff_environment(service, pass->target, config,
		                            diff.keys) &&
		           runs;
		if ((lists(top.keys, "sandbox") ||
		     approval_differs(service, pass->target, config)) &&
		    !lists(diff.keys, "sandbox")) {
			json_array_append_new(diff.keys,
			                      json_string("sandbox"));
			restart |= runs;
		}
	}

	/* It has gained autostart, or is queued and will start as changed. */
	bool start = (phase == PHASE_IDLE && config->autostart) ||
	             phase == PHASE_GATED;

	change.effect = permitted(pass, service->name,
	                          restart ? CHANGE_RESTARTS
	                          : start ? CHANGE_STARTS
	                                  : CHANGE_QUIET);
	if (json_array_size(diff.keys) > 0)
		record(pass, change,
		       change.effect != CHANGE_QUIET || runs ||
		               phase == PHASE_GATED || phase == PHASE_BLOCKED);
	if (!pass->apply || change.effect == CHANGE_WAITS)
		return;
	if (restart || start) {
		service_send(service, restart ? LIFE_RESTART : LIFE_QUEUE);
		job_set_cause(&service->job, CAUSE_CONFIG, NULL);
	}
	service_define(service, pass->target, config, pass->runner->watcher);
}

static void
add_service(struct reconfiguration *pass, const struct service_config *config,
            const json_t *chosen)
{
	bool start = chosen != NULL
	                     ? json_object_get(chosen, config->name) != NULL
	                     : config->autostart;
	struct config_change change = {
		.name = config->name,
		.kind = CHANGE_ADDED,
		.effect = permitted(pass, config->name,
	                            start ? CHANGE_STARTS : CHANGE_QUIET)};

	record(pass, change, true);
	if (pass->apply && change.effect != CHANGE_WAITS)
		selection_place(runner_add_service(pass->runner, config),
		                chosen);
}

static void
remove_service(struct reconfiguration *pass, struct service *service)
{
	bool runs = service->life.copy == COPY_KEPT ||
	            phase_is_active(service->life.phase);
	struct config_change change = {
		.name = service->name,
		.kind = CHANGE_REMOVED,
		.effect = permitted(pass, service->name,
	                            runs ? CHANGE_STOPS : CHANGE_QUIET)};

	record(pass, change, true);
	if (pass->apply && change.effect != CHANGE_WAITS)
		runner_remove_service(pass->runner, service);
}

static void
pass_services(struct reconfiguration *pass)
{
	struct runner *runner = pass->runner;
	const struct config *config = pass->target->config;
	json_auto_t *chosen =
		selection_names(config, &runner->options->selection);

	for (size_t i = 0; i < runner->service_count; i++) {
		struct service *service = runner->services[i];
		const struct service_config *now =
			config_service(config, service->name);

		if (service->adhoc == NULL && !service->removed &&
		    (now == NULL || !now->enabled))
			remove_service(pass, service);
	}
	for (size_t i = 0; i < config->service_count; i++) {
		const struct service_config *now = &config->services[i];
		struct service *service = runner_find(runner, now->name);

		if (!now->enabled)
			continue;
		if (service == NULL || service->removed)
			add_service(pass, now, chosen);
		else if (service->adhoc == NULL &&
		         service->revision != pass->target)
			update_service(pass, service, now);
	}
}

/* A run takes the present definition by itself, so these are only news. */
static void
pass_actions(struct reconfiguration *pass, const struct config *from,
             const struct config *to, bool removed)
{
	for (size_t i = 0; i < to->action_count; i++) {
		const struct action_config *action = &to->actions[i];
		const struct action_config *other =
			config_action(from, action->key);
		auto_config_diff struct config_diff diff =
			config_diff_action(other, action);
		auto_free char *name =
			xasprintf(NAME_ACTION_PREFIX "%s", action->label);

		if (other == NULL)
			record(pass,
			       (struct config_change){
				       .name = name,
				       .kind = removed ? CHANGE_REMOVED
			                               : CHANGE_ADDED},
			       false);
		else if (!removed && json_array_size(diff.keys) > 0)
			record(pass,
			       (struct config_change){.name = name,
			                              .kind = CHANGE_ALTERED,
			                              .keys = diff.keys},
			       false);
	}
}

static void
pass_top(struct reconfiguration *pass)
{
	struct runner *runner = pass->runner;
	const struct config *old = runner->applied->config,
			    *new = pass->target->config;
	auto_config_diff struct config_diff diff = config_diff_top(old, new);
	const char *name;
	json_t *item;
	size_t index;

	if (runner->applied->compose_hash != pass->target->compose_hash &&
	    !lists(diff.keys, "infra"))
		json_array_append_new(diff.keys, json_string("infra"));
	pass_actions(pass, old, new, false);
	pass_actions(pass, new, old, true);
	json_array_foreach(diff.keys, index, item)
		record(pass,
		       (struct config_change){.name = json_string_value(item),
		                              .kind = CHANGE_ALTERED},
		       true);
	json_object_foreach(pass->agent ? runner->definitions.held : NULL, name,
	                    item)
		record(pass,
		       (struct config_change){.name = name,
		                              .kind = CHANGE_ALTERED,
		                              .keys = item,
		                              .effect = CHANGE_WAITS},
		       true);
	if (pass->apply)
		runner_apply(runner, lists(diff.keys, "pre_command"),
		             lists(diff.keys, "infra"),
		             lists(diff.keys, "tunnel"));
}

static void
run_pass(struct reconfiguration *pass)
{
	pass->changes = json_array();
	pass_services(pass);
	pass_top(pass);
}

static json_t *
list_warnings(const struct config_revision *revision)
{
	struct text_list texts = revision->config->warnings;
	json_t *warnings = json_array(), *unused;
	const char *text;

	for (size_t i = 0; i < texts.count; i++)
		json_array_append_new(warnings, json_from_text(texts.items[i]));
	json_object_foreach(revision->warnings, text, unused)
		json_array_append_new(warnings, json_from_text(text));
	return warnings;
}

json_t *
reconfigure(struct runner *runner, bool agent, bool dry_run, struct error *err)
{
	struct definitions *definitions = &runner->definitions;
	auto_revision struct config_revision *target = NULL;

	definitions_expire(definitions);
	runner_refresh(runner);
	if (!agent)
		target = revision_load(runner->runtime.project, false, NULL,
		                       err);
	else if (definitions->error.text == NULL)
		target = revision_hold(definitions->present);
	else
		error_set(err, "%s", definitions->error.text);
	if (target == NULL) {
		error_set(err, "nothing was changed: %s", err->text);
		return NULL;
	}

	struct reconfiguration pass = {.runner = runner,
	                               .target = target,
	                               .agent = agent,
	                               .apply = !dry_run};

	if (!agent && !dry_run) {
		definitions_approve(definitions, target);
		runner_adopt_definitions(runner);
	}
	run_pass(&pass);
	buf_free(&pass.outdated);
	return json_pack("{s:o, s:o}", "changes", pass.changes, "warnings",
	                 list_warnings(target));
}

const char *
reconfigure_problem(struct runner *runner)
{
	const char *error = runner->definitions.error.text;
	struct reconfiguration pass = {
		.runner = runner, .target = runner->revision, .agent = true};

	if (runner->compared)
		return runner->difference;
	runner->compared = true;
	free(steal(&runner->difference));
	if (error != NULL) {
		runner->difference = xasprintf(
			"the last valid configuration is in use: %.*s",
			SPAN_ARGS(utf8_prefix(span_of(error),
		                              ERROR_SHOWN_CHARS)));
		for (char *at = runner->difference;
		     (at = strchr(at, '\n')) != NULL;)
			*at = ' ';
		return runner->difference;
	}
	run_pass(&pass);
	if (pass.outdated.len > 0)
		runner->difference =
			xasprintf("the configuration has changed (%s), which "
		                  "takes effect after `" PROGRAM " reload`",
		                  buf_string(&pass.outdated));
	json_decref(pass.changes);
	buf_free(&pass.outdated);
	return runner->difference;
}
