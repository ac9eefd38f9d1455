#include "atlas/base/alloc.h"
#include "atlas/config/config.h"
#include "atlas/log/pattern.h"
#include "atlas/project/names.h"
#include "config/config_report.h"
#include "config/stages.h"

#include <strings.h>

#define IGNORE_QUERIES_MAX 256

struct checker {
	struct config *config;
	struct report *report;
	size_t guesses;
	size_t ignore_queries;
};

/* Finding a member's place costs a search, which a full list is spared. */
#define complain(c, list, add, member, ...)                                  \
	do {                                                                 \
		if (!(c)->report->list.overflowed)                           \
			add((c)->report, report_origin((c)->report, member), \
			    __VA_ARGS__);                                    \
	} while (0)
#define refuse(c, ...) complain(c, errors, report_error, __VA_ARGS__)
#define caution(c, ...) complain(c, warnings, report_warning, __VA_ARGS__)

static const char *
unknown_service(struct checker *c, const char *name)
{
	struct guess guess = {.unknown = name};
	bool affordable = c->guesses++ < REPORT_MAX;

	for (size_t i = 0; affordable && i < c->config->service_count; i++)
		guess_consider(&guess, c->config->services[i].name);
	return arena_printf(&c->report->arena, "unknown service '%s'%s",
	                    guess_name(&guess), guess_hint(c->report, &guess));
}

static bool
has_probe(const struct service_config *service)
{
	return service->port != 0 || service->auto_port ||
	       service->health != NULL || service->ready_log != NULL ||
	       service->ready != NULL;
}

static void
check_condition(struct checker *c, const struct dependency *dependency,
                const struct service_config *target)
{
	switch (dependency->condition) {
	case CONDITION_HEALTHY:
		if (target->command != NULL && !has_probe(target))
			caution(c, dependency,
			        "'%s' has no port, health, ready or ready_log "
			        "to tell when it is healthy",
			        target->name);
		break;
	case CONDITION_STARTED:
		break;
	case CONDITION_COMPLETED:
		if (target->command == NULL)
			refuse(c, dependency, "'%s' has no command to complete",
			       target->name);
		break;
	case CONDITION_LOG_READY:
		if (target->ready_log == NULL)
			refuse(c, dependency, "'%s' has no ready_log",
			       target->name);
		break;
	}
}

static void
check_dependency(struct checker *c, const struct service_config *service,
                 struct dependency *dependency)
{
	const struct service_config *target =
		config_service(c->config, dependency->name);

	dependency->index = SIZE_MAX;
	if (target == NULL) {
		refuse(c, dependency, "%s",
		       unknown_service(c, dependency->name));
		return;
	}
	if (target == service) {
		refuse(c, dependency, "a service cannot depend on itself");
		return;
	}
	dependency->index = (size_t)(target - c->config->services);
	check_condition(c, dependency, target);
	if (service->autostart && target->enabled && !target->autostart)
		caution(c, dependency,
		        "'%s' has autostart: false, so this waits until it is "
		        "started",
		        target->name);
}

static void
check_port(struct checker *c, const struct service_config *service)
{
	if (!service->enabled || service->port == 0)
		return;
	for (const struct service_config *other = c->config->services;
	     other < service; other++)
		if (other->enabled && other->port == service->port) {
			refuse(c, &service->port,
			       "port %u is also used by '%s'", service->port,
			       other->name);
			return;
		}
}

static void
check_ignore_errors(struct checker *c, const struct service_config *service)
{
	const struct text_list *queries = &service->ignore_errors;

	for (size_t i = 0; i < queries->count; i++) {
		auto_error struct error err = {0};

		if (c->ignore_queries++ == IGNORE_QUERIES_MAX)
			refuse(c, queries,
			       "all services together may have %d entries",
			       IGNORE_QUERIES_MAX);
		if (c->ignore_queries > IGNORE_QUERIES_MAX)
			return;

		struct span query = span_of(queries->items[i]);
		struct pattern *pattern = span_trim(query).len > 0
		                                  ? pattern_new(query, &err)
		                                  : NULL;

		if (pattern == NULL)
			refuse(c, queries, "entry %zu is %s", i + 1,
			       err.text != NULL ? "no valid query" : "blank");
		pattern_free(pattern);
	}
}

static void
check_service(struct checker *c, struct service_config *service)
{
	const struct ready_config *ready = service->ready;
	bool portless = service->port == 0 && !service->auto_port;

	for (size_t i = 0; i < service->depends_on.count; i++)
		check_dependency(c, service, &service->depends_on.items[i]);
	check_port(c, service);
	check_ignore_errors(c, service);
	if (service->max_memory != 0 &&
	    service->memory_warn >= service->max_memory)
		refuse(c, &service->memory_warn, "must be below max_memory");
	if (ready != NULL && (ready->http == NULL) == (ready->command == NULL))
		refuse(c, &service->ready,
		       "needs exactly one of http and command");
	if (ready != NULL && ready->http != NULL && ready->http[0] == '/' &&
	    portless)
		refuse(c, &ready->http, "a path needs the service's port");
	if (service->stop_command != NULL && service->command == NULL)
		refuse(c, &service->stop_command,
		       "needs the service's command");
	if (service->remote != NULL && service->command != NULL)
		refuse(c, &service->remote, "cannot go with a command");
	if (service->remote != NULL && portless)
		refuse(c, &service->remote, "needs the service's own port");
}

/* As "$@", "$1" and "${@:2}" do. */
static bool
uses_arguments(const char *command)
{
	for (const char *at = command; (at = strchr(at, '$')) != NULL;) {
		at += at[1] == '{' ? 2 : 1;
		if (*at != '\0' && strchr("@*#123456789", *at) != NULL)
			return true;
	}
	return false;
}

static void
check_action(struct checker *c, const struct action_config *action)
{
	const struct config *config = c->config;
	const char *key = action->key;

	if (action->args && action->command != NULL &&
	    !uses_arguments(action->command))
		caution(c, &action->args,
		        "the command does not use \"$@\", so arguments would "
		        "be lost");
	if (action->timeout_s != 0 && action->session)
		refuse(c, &action->timeout_s, "a session has no time limit");
	if (action->open_tunnel && config->tunnel == NULL)
		refuse(c, &action->open_tunnel, "there is no tunnel to open");
	for (size_t i = 0; i < action->pause_services.count; i++) {
		const char **name = &action->pause_services.items[i];

		if (config_service(config, *name) == NULL)
			caution(c, name, "%s", unknown_service(c, *name));
	}
	if (key == NULL)
		return;
	for (size_t i = 0; &config->actions[i] < action; i++)
		if (config->actions[i].key != NULL &&
		    strcmp(config->actions[i].key, key) == 0) {
			refuse(c, &action->key,
			       "duplicate action key: actions[%zu] has it too",
			       i);
			break;
		}
	if (key[1] == '\0' && strchr(CONFIG_DASHBOARD_KEYS, key[0]) != NULL)
		caution(c, &action->key, "'%s' is also a key of the dashboard",
		        key);
	for (size_t i = 0; i < config->service_count; i++)
		if (config->services[i].open_key != NULL &&
		    strcmp(config->services[i].open_key, key) == 0)
			caution(c, &action->key, "is also the open_key of '%s'",
			        config->services[i].name);
}

static void
check_profile(struct checker *c, const struct profile_config *profile)
{
	for (size_t i = 0; i < profile->services.count; i++) {
		const char **name = &profile->services.items[i];

		if (config_service(c->config, *name) == NULL)
			refuse(c, name, "%s", unknown_service(c, *name));
	}
}

static bool
names_service(const struct config *config, const char *member)
{
	for (size_t i = 0; i < config->service_count; i++)
		if (strcasecmp(config->services[i].name, member) == 0)
			return true;
	return false;
}

static void
check_rule(struct checker *c, enum agent_request request)
{
	struct text_list members = c->config->agents->rules[request].members;

	for (size_t i = 0; i < members.count; i++) {
		const char **name = &members.items[i];

		if (request != AGENT_RUN_ACTION) {
			if (!names_service(c->config, *name) &&
			    !span_starts(span_of(*name), NAME_ACTION_PREFIX))
				caution(c, name, "%s",
				        unknown_service(c, *name));
		} else if (config_action(c->config, *name) == NULL) {
			caution(c, name, "unknown action '%s'",
			        report_name(*name));
		}
	}
}

static void
claim_log(struct checker *c, json_t *taken, const char *stem,
          const void *member)
{
	if (json_object_get(taken, stem) != NULL ||
	    span_ends(span_of(stem), ".prev"))
		caution(c, member,
		        "its log would get the name of another; rename it");
	json_object_set_new_nocheck(taken, stem, json_true());
}

static void
check_log_names(struct checker *c)
{
	json_auto_t *taken = json_pack("{sn sn sn sn sn}", STEM_AUDIT, "audit",
	                               STEM_RUNNER, STEM_SETUP, STEM_TUNNEL);

	for (size_t i = 0; i < c->config->service_count; i++) {
		const struct service_config *service = &c->config->services[i];

		claim_log(c, taken, service->name, &service->name);
	}
	for (size_t i = 0; i < c->config->action_count; i++) {
		const struct action_config *action = &c->config->actions[i];
		auto_free char *stem =
			action->label != NULL ? names_action_stem(action->label)
					      : NULL;

		if (stem != NULL)
			claim_log(c, taken, stem, &action->label);
	}
}

void
config_check(struct config *config, struct report *report)
{
	struct checker c = {.config = config, .report = report};

	for (size_t i = 0; i < config->service_count; i++)
		check_service(&c, &config->services[i]);
	for (size_t i = 0; i < config->action_count; i++)
		check_action(&c, &config->actions[i]);
	for (size_t i = 0; i < config->profile_count; i++)
		check_profile(&c, &config->profiles[i]);
	for (unsigned i = 0; config->agents != NULL && i <= AGENT_RUN_ACTION;
	     i++)
		check_rule(&c, i);
	check_log_names(&c);
}
