#include "runner/process/environment.h"
#include "atlas/base/alloc.h"

void
environment_set(json_t *environment, const char *name, const char *value)
{
	json_object_set_new_nocheck(environment, name,
	                            json_string_nocheck(value));
}

static void
set_all(json_t *environment, struct variable_list variables)
{
	for (size_t i = 0; i < variables.count; i++)
		environment_set(environment, variables.items[i].name,
		                variables.items[i].value);
}

json_t *
environment_new(const struct dotenv *files)
{
	json_t *environment = json_object();

	/* Python holds its output back when that is a pipe. */
	environment_set(environment, "PYTHONUNBUFFERED", "1");
	for (char **entry = environ; *entry != NULL; entry++) {
		size_t len = strcspn(*entry, "=");
		auto_free char *name = xstrndup(*entry, len);

		if ((*entry)[len] == '=')
			environment_set(environment, name, *entry + len + 1);
	}
	if (files != NULL)
		set_all(environment, files->variables);
	return environment;
}

json_t *
environment_of_service(const struct dotenv *files,
                       const struct service_config *service,
                       const char *session)
{
	json_t *environment = environment_new(files);
	auto_free char *port = xasprintf("%u", service->port);
	auto_free char *tag = xasprintf("%s:%s", session, service->name);

	set_all(environment, service->env);
	if (service->port != 0)
		environment_set(environment, "PORT", port);
	environment_set(environment, "FORCE_COLOR", "1");
	environment_set(environment, "BROWSER", "none");
	environment_set(environment, "ATLAS_SESSION", tag);
	json_object_del(environment, "NO_COLOR");
	return environment;
}

struct entries {
	char **items;
	size_t count;
};

static void
add_entries(struct entries *entries, struct variable_list variables)
{
	for (size_t i = 0; i < variables.count; i++)
		*array_push(entries->items, entries->count) =
			xasprintf("%s=%s", variables.items[i].name,
		                  variables.items[i].value);
}

struct secret_set *
environment_secrets(const struct dotenv *files, const struct config *config)
{
	struct entries all = {0};

	for (size_t i = 0; i < config->service_count; i++)
		add_entries(&all, config->services[i].env);
	add_entries(&all, files->variables);
	add_entries(&all, files->overridden);
	for (char **entry = environ; *entry != NULL; entry++)
		*array_push(all.items, all.count) = xstrdup(*entry);
	*array_push(all.items, all.count) = NULL;

	struct secret_set *secrets = secret_set_new(all.items);

	for (size_t i = 0; i < all.count; i++)
		free(all.items[i]);
	free(all.items);
	return secrets;
}
