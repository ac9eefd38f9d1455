/* atlas_config, and the names that it offers for completion. */
#include "atlas/config/config.h"
#include "atlas/log/query.h"
#include "atlas/reader/reply.h"
#include "reader/reader_calls.h"

static json_t *
describe_service(const struct service_config *service)
{
	json_t *depends_on = json_array();

	for (size_t i = 0; i < service->depends_on.count; i++) {
		const struct dependency *on = &service->depends_on.items[i];

		json_array_append_new(
			depends_on,
			json_pack("{s:s, s:s}", "service", on->name,
		                  "condition",
		                  config_condition_name(on->condition)));
	}
	return json_pack(
		"{s:s, s:o, s:o, s:s?, s:b}", "name", service->name, "port",
		service->port != 0 ? json_integer(service->port) : json_null(),
		"depends_on", depends_on, "command", service->command,
		"enabled", service->enabled);
}

static json_t *
describe_action(const struct action_config *action)
{
	json_t *paused = json_array();

	for (size_t i = 0; i < action->pause_services.count; i++)
		json_array_append_new(
			paused,
			json_from_text(action->pause_services.items[i]));
	return json_pack("{s:s, s:s, s:s?, s:o, s:b, s:o*}", "key", action->key,
	                 "label", action->label, "confirm", action->confirm,
	                 "pause_services", paused, "session", action->session,
	                 "args", action->args ? json_true() : NULL);
}

static const struct service_config *
nth_by_name(const struct config *config, size_t index)
{
	return &config->services[config->by_name.items[index]];
}

bool
tool_config(struct call *call, struct buf *out, struct error *err)
{
	auto_config struct config *config = config_load(call->project, err);
	if (config == NULL)
		return reply_error(call, err);

	json_t *services = json_array(), *actions = json_array();
	for (size_t i = 0; i < config->service_count; i++)
		json_array_append_new(services,
		                      describe_service(nth_by_name(config, i)));
	for (size_t i = 0; i < config->action_count; i++)
		json_array_append_new(actions,
		                      describe_action(&config->actions[i]));

	json_auto_t *reply = json_pack("{s:o, s:o, s:o}", "project",
	                               json_from_text(config->name), "services",
	                               services, "actions", actions);
	reply_json(call, reply, out);
	return true;
}

static void
offer(const struct call *call, const char *name, struct buf *out)
{
	const char *prefix = json_get_string(call->args, "prefix");

	if (prefix == NULL || strncasecmp(name, prefix, strlen(prefix)) == 0)
		buf_printf(out, "%s\n", name);
}

bool
call_complete(struct call *call, struct buf *out, struct error *err)
{
	auto_config struct config *config = config_load(call->project, err);
	auto_log_names struct log_names logs = {0};
	auto_error struct error unlisted = {0};

	for (size_t i = 0; config != NULL && i < config->service_count; i++)
		offer(call, nth_by_name(config, i)->name, out);
	if (config == NULL || json_get_bool(call->args, "logs"))
		log_names_read(&logs, call->project, false, &unlisted);
	for (size_t i = 0; i < logs.count; i++)
		if (config == NULL ||
		    config_service(config, logs.stems[i]) == NULL)
			offer(call, logs.stems[i], out);
	return true;
}
