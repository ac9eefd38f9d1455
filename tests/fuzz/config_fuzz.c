/* The input is atlas.yaml, then after a form feed atlas.local.yaml. */
#include "atlas/config/agents.h"
#include "atlas/config/config.h"
#include "atlas/config/ready_log.h"
#include "atlas/project/names.h"
#include "fuzz.h"

static void
check_service(const struct config *config, size_t index)
{
	const struct service_config *service = &config->services[index];
	auto_error struct error err = {0};

	REQUIRE(names_valid_stem(service->name));
	REQUIRE(config_service(config, service->name) == service);
	for (size_t i = 0; i < service->depends_on.count; i++)
		REQUIRE(service->depends_on.items[i].index < index);
	if (service->remote != NULL)
		REQUIRE(service->remote->ssh[0] != '-' &&
		        service->remote->host[0] != '-' &&
		        service->remote->port != 0);
	if (service->ready_log != NULL) {
		auto_ready_log struct ready_log *pattern =
			ready_log_compile(service->ready_log, &err);

		REQUIRE(pattern != NULL);
		ready_log_matches(pattern, span_of(service->name));
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span local = {(const char *)data, size}, base = SPAN("");
	auto_error struct error err = {0};

	span_split(&local, '\f', &base);

	auto_config struct config *config = config_parse(
		base, local,
		&(struct port_plan){.offset = size % 2 == 0 ? 0 : 1000}, &err);
	if (config == NULL) {
		REQUIRE(strchr(err.text, '\033') == NULL);
		return 0;
	}
	REQUIRE(config->name != NULL);
	for (size_t i = 0; i < config->service_count; i++)
		check_service(config, i);
	for (size_t i = 0; i < config->action_count; i++) {
		const struct action_config *action = &config->actions[i];

		REQUIRE(action->label != NULL && action->command != NULL);
		REQUIRE(config_action(config, action->key) == action);
		agents_allow(config, AGENT_RUN_ACTION, action->key);
	}
	return 0;
}
