#include "runner/adhoc.h"
#include "atlas/base/alloc.h"
#include "atlas/config/config.h"
#include "runner/runner.h"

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
adhoc_add(struct runner *runner, const char *command, struct error *err)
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
