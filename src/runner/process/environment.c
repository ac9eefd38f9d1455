#include "runner/process/environment.h"
#include "atlas/base/alloc.h"
#include "runner/process/terminal.h"

/* A revision's variables were checked when it was loaded. */
static void
apply(json_t *environment, const struct config_revision *revision,
      const struct service_config *service)
{
	auto_error struct error err = {0};

	variables_apply(environment, revision->config, service,
	                &revision->dotenv, &err);
}

json_t *
environment_new(const struct config_revision *revision)
{
	json_t *environment = variables_inherited();

	/* Python holds its output back when that is a pipe. */
	if (getenv("PYTHONUNBUFFERED") == NULL)
		variables_set(environment, "PYTHONUNBUFFERED", "1");
	if (revision != NULL)
		apply(environment, revision, NULL);
	return environment;
}

/* A pager would wait for a key that nobody presses. */
static json_t *
environment_on(enum terminal_kind terminal)
{
	static const char *const pagers[] = {
		"PAGER",    "GIT_PAGER", "MANPAGER",      "PSQL_PAGER",
		"GH_PAGER", "AWS_PAGER", "SYSTEMD_PAGER", "BAT_PAGER"};
	json_t *environment = environment_new(NULL);

	if (terminal != TERMINAL_DUMB && terminal != TERMINAL_FULL)
		return environment;
	variables_set(environment, "TERM",
	              terminal == TERMINAL_DUMB ? "dumb" : "xterm-256color");
	/* Run by name, they are to print all and exit, as they do on a pipe. */
	if (terminal == TERMINAL_DUMB) {
		variables_set(environment, "LESS", "-dEFX~ +g99999999j");
		variables_set(environment, "MORE", "-n 65535");
	}
	json_object_del(environment, "COLUMNS");
	json_object_del(environment, "LINES");
	/* git prefers its own settings to PAGER; the others, their variable. */
	for (size_t i = 0; i < ARRAY_LEN(pagers); i++)
		if (i < 2 || json_object_get(environment, pagers[i]) != NULL)
			variables_set(environment, pagers[i], "cat");
	return environment;
}

json_t *
environment_of_service(const struct config_revision *revision,
                       const struct service_config *service,
                       const char *session)
{
	json_t *environment = environment_on(
		terminal_kind_of(service->tty, !service->oneshot));
	auto_free char *tag = xasprintf("%s:%s", session, service->name);

	variables_set(environment, "BROWSER", "none");
	variables_set(environment, "ATLAS_SESSION", tag);
	apply(environment, revision, service);
	return environment;
}

json_t *
environment_of_action(const struct config_revision *revision,
                      const struct action_config *action)
{
	json_t *environment =
		environment_on(terminal_kind_of(action->tty, false));

	if (action->env_files)
		apply(environment, revision, NULL);
	return environment;
}

/* pairs has each "NAME=value" as a key, so that it occurs once. */
static void
add_pair(json_t *pairs, const char *name, const char *value)
{
	auto_free char *pair = xasprintf("%s=%s", name, value);

	json_object_set_new_nocheck(pairs, pair, json_true());
}

static void
add_environment(json_t *pairs, const struct config_revision *revision,
                const struct service_config *service)
{
	json_auto_t *environment = variables_inherited();
	const char *name;
	json_t *value;

	if (revision != NULL)
		apply(environment, revision, service);
	json_object_foreach(environment, name, value)
		add_pair(pairs, name, json_string_value(value));
}

void
environment_secrets(const struct config_revision *revision, struct buf *out)
{
	const struct config *config = revision->config;
	const struct dotenv *files = &revision->dotenv;
	json_auto_t *pairs = json_object();
	const char *pair;
	json_t *unused;

	for (size_t i = 0; i < config->service_count; i++)
		if (config->services[i].env.count > 0)
			add_environment(pairs, revision, &config->services[i]);
	add_environment(pairs, revision, NULL);
	add_environment(pairs, NULL, NULL);
	/* A value that a later one overrides is no less secret. */
	for (size_t i = 0; i < files->count; i++)
		if (files->entries[i].literal ||
		    strstr(files->entries[i].value, "${") == NULL)
			add_pair(pairs, files->entries[i].name,
			         files->entries[i].value);
	json_object_foreach(pairs, pair, unused)
		buf_printf(out, "%s%c", pair, 0);
}
