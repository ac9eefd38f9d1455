/* process-compose.yaml, with its override file. */
#include "atlas/base/ascii.h"
#include "config/import/importers.h"
#include "config/import/javascript/package.h"

#define OVERRIDES "process-compose.override.yml process-compose.override.yaml"
#define TEMPLATE "\\{\\{-?\\s*\\.(\\w+)\\s*-?\\}\\}"

struct compose_process {
	struct draft *draft;
	const json_t *file;
	json_t *keys;
	bool templated; /* it holds a template that we cannot fill in */
};

static bool
is_true(const json_t *map, const char *key)
{
	return strcmp(json_get_text(map, key), "true") == 0;
}

/* Fills in {{.NAME}}. "$$" is the file's way to write a dollar sign. */
static const char *
expand(struct compose_process *process, const char *text, const char *dollar)
{
	auto_buf struct buf out = {0};

	for (struct span rest = span_of(text); rest.len > 0;) {
		struct span name, after = rest;
		const char *value = NULL;

		if (span_starts(rest, "{{") && !process->templated &&
		    !is_true(process->keys, "is_template_disabled")) {
			if (text_next(&after, "\\A" TEMPLATE, &name)) {
				const char *key =
					draft_text(process->draft, name);

				value = json_get_string(
					json_object_get(process->keys, "vars"),
					key);
				if (value == NULL)
					value = json_get_string(
						json_object_get(process->file,
					                        "vars"),
						key);
			}
			process->templated =
				value == NULL || out.len > UINT16_MAX;
		} else if (span_starts(rest, "$$") &&
		           !is_true(process->file, "disable_env_expansion")) {
			value = dollar;
			after = span_skip(rest, 2);
		}
		buf_add(&out, value != NULL ? span_of(value)
		                            : (struct span){rest.data, 1});
		rest = value != NULL ? after : span_skip(rest, 1);
	}
	return draft_text(process->draft, buf_span(&out));
}

static const char *
text_of(struct compose_process *process, const json_t *map, const char *key)
{
	return expand(process, json_get_text(map, key), "$");
}

/* NULL unless the key holds a small positive number. */
static json_t *
number_of(const json_t *map, const char *key)
{
	uint16_t number = text_port(span_of(json_get_text(map, key)));

	return number != 0 ? json_integer(number) : NULL;
}

/* As a map, an override's variables merge with the others. */
static void
map_environment(json_t *owner)
{
	json_t *list = json_object_get(owner, "environment"), *item;
	json_auto_t *map = json_object();
	size_t index;

	json_array_foreach(list, index, item) {
		const char *text = json_string_value(item);
		const char *equals = text != NULL ? strchr(text, '=') : NULL;

		if (equals != NULL && equals != text)
			json_object_setn_new(map, text, (size_t)(equals - text),
			                     json_string(equals + 1));
	}
	if (json_is_array(list))
		json_object_set(owner, "environment", map);
}

static json_t *
read_file(struct draft *draft, const char *name)
{
	json_t *file = name != NULL ? draft_read_yaml(draft, "", name) : NULL;
	const char *key;
	json_t *keys;

	map_environment(file);
	json_object_foreach(json_object_get(file, "processes"), key, keys)
		map_environment(keys);
	return file;
}

static json_t *
url_of(struct compose_process *process, const json_t *probe)
{
	const json_t *get = json_object_get(probe, "http_get");
	const char *scheme = text_of(process, get, "scheme"),
		   *host = text_of(process, get, "host"),
		   *port = text_of(process, get, "port"),
		   *path = text_of(process, get, "path");
	const char *variable =
		draft_text(process->draft, text_find(port, "\\A\\$\\{?(\\w+)"));

	if (variable[0] != '\0') {
		const char *value =
			draft_dotenv(process->draft, ".env", variable);

		port = value != NULL
		               ? value
		               : draft_text(process->draft,
		                            text_find(port, "[-=](\\d+)\\}"));
	}
	if (get == NULL ||
	    !text_has(host[0] != '\0' ? host : "_", "\\A[\\w.-]+\\z") ||
	    text_has(path, "[\\s$]") ||
	    ((port[0] != '\0' || variable[0] != '\0') &&
	     text_port(span_of(port)) == 0))
		return NULL;
	return json_sprintf("%s://%s%s%s/%s",
	                    text_has(scheme, "(?i)https") ? "https" : "http",
	                    host[0] != '\0' ? host : "127.0.0.1",
	                    port[0] != '\0' ? ":" : "", port,
	                    path + (path[0] == '/'));
}

/* The value of "ready", or NULL. */
static json_t *
ready_of(struct compose_process *process, const json_t *probe)
{
	const char *command =
		text_of(process, json_object_get(probe, "exec"), "command");
	json_t *url = url_of(process, probe);

	if (url == NULL && command[0] == '\0')
		return NULL;
	return json_pack("{s:o*, s:o*, s:s*, s:o*}", "http", url, "status",
	                 url != NULL
	                         ? number_of(json_object_get(probe, "http_get"),
	                                     "status_code")
	                         : NULL,
	                 "command", url == NULL ? command : NULL, "timeout",
	                 number_of(probe, "timeout_seconds"));
}

static void
add_probes(struct compose_process *process, struct draft_service *service)
{
	const json_t *readiness =
			     json_object_get(process->keys, "readiness_probe"),
		     *liveness =
			     json_object_get(process->keys, "liveness_probe");
	const char *line = text_of(process, process->keys, "ready_log_line");
	json_t *health = url_of(process, liveness);
	json_t *ready = ready_of(process, readiness != NULL || health != NULL
	                                          ? readiness
	                                          : liveness);
	auto_buf struct buf pattern = {0};

	if (health == NULL && ready == NULL &&
	    (readiness != NULL || liveness != NULL))
		draft_remark(process->draft, REMARK_SKIPPED,
		             "the probe of %s: its address is not known",
		             service->name);
	draft_set(service, "health", health);
	draft_set(service, "ready", ready);
	for (; *line != '\0'; line++)
		buf_printf(&pattern,
		           ascii_among(*line, "\\.+*?()|[]{}^$") ? "\\%c"
		                                                 : "%c",
		           *line);
	if (pattern.len > 0)
		draft_set(service, "ready_log",
		          json_from_bytes(buf_span(&pattern)));
}

static void
add_policies(struct compose_process *process, struct draft_service *service)
{
	const json_t *availability =
			     json_object_get(process->keys, "availability"),
		     *shutdown = json_object_get(process->keys, "shutdown");
	const char *restart = json_get_text(availability, "restart"),
		   *stop = text_of(process, shutdown, "command");

	if (text_has(restart, "\\A(?:always|on_failure)\\z")) {
		json_t *limit = number_of(availability, "max_restarts");

		service->oneshot &= strcmp(restart, "always") != 0;
		draft_set(service, "restart", json_string(restart));
		draft_set(service, "max_restarts", limit);
	}
	if (stop[0] != '\0')
		draft_set(service, "stop_command", json_from_text(stop));
	if (!text_has(json_get_text(shutdown, "signal"), "\\A(?:9|15)\\z"))
		draft_set(service, "stop_signal",
		          number_of(shutdown, "signal"));
	draft_set(service, "stop_timeout",
	          number_of(shutdown, "timeout_seconds"));
}

static const char *
command_of(struct compose_process *process)
{
	auto_buf struct buf command = {0};
	const json_t *word;
	size_t index;

	if (json_object_get(process->keys, "command") != NULL)
		return text_of(process, process->keys, "command");
	json_array_foreach(json_object_get(process->keys, "entrypoint"), index,
	                   word)
		if (json_is_string(word))
			buf_join(&command, " ",
			         draft_quote(process->draft,
			                     expand(process,
			                            json_string_value(word),
			                            "$")));
	return draft_text(process->draft, buf_span(&command));
}

static void
add_process(struct compose_process *process, const char *name)
{
	static const char *const unsupported[] = {"env_file", "replicas",
	                                          "schedule", "extends"};
	struct draft *draft = process->draft;
	const json_t *owners[] = {process->file, process->keys};
	const char *command = command_of(process), *variable;
	json_t *value;

	if (span_trim(span_of(command)).len == 0) {
		draft_remark(draft, REMARK_SKIPPED, "%s: it has no command",
		             name);
		return;
	}

	struct draft_service *service = servers_add_listed(
		draft, name, command,
		draft_path(draft, "",
	                   text_of(process, process->keys, "working_dir")));

	for (size_t i = 0; i < ARRAY_LEN(owners); i++)
		json_object_foreach(json_object_get(owners[i], "environment"),
		                    variable, value)
			if (json_is_string(value))
				draft_set_in(service, "env", variable,
				             json_from_text(expand(
						     process,
						     json_string_value(value),
						     "\\$")));
	add_probes(process, service);
	service->oneshot |= is_true(process->keys, "is_daemon") &&
	                    json_object_get(service->more, "health") == NULL;
	add_policies(process, service);
	package_examine_command(draft, service);
	service->lazy = is_true(process->keys, "disabled") ||
	                is_true(process->keys, "is_foreground") ||
	                process->templated;
	if (process->templated)
		draft_remark(draft, REMARK_SKIPPED,
		             "a template in %s; it starts only when asked",
		             name);
	for (size_t i = 0; i < ARRAY_LEN(unsupported); i++)
		if (json_object_get(process->keys, unsupported[i]) != NULL)
			draft_remark(draft, REMARK_SKIPPED, "%s of %s",
			             unsupported[i], name);
}

static void
add_dependency(struct draft *draft, struct draft_service *service,
               const char *name, const char *condition)
{
	struct draft_service *other = draft_find(draft, name);
	const char *ours = "started";

	if (other == NULL) {
		draft_remark(draft, REMARK_SKIPPED,
		             "that %s depends on %s, which is no process",
		             service->name, name);
		return;
	}
	if (span_starts(span_of(condition), "process_completed"))
		ours = "completed_successfully";
	else if (strcmp(condition, "process_log_ready") == 0 &&
	         json_object_get(other->more, "ready_log") != NULL)
		ours = "log_ready";
	else if (strcmp(condition, "process_healthy") == 0)
		ours = "healthy";
	if (strcmp(condition, "process_completed") == 0)
		draft_remark(draft, REMARK_GUESSED,
		             "%s needs %s to succeed, not only to end",
		             service->name, other->name);
	if (ours[0] == 'c') {
		other->oneshot = true;
		if (text_has(json_get_string(other->more, "restart"), "always"))
			json_object_del(other->more, "restart");
	}
	draft_set_in(service, "depends_on", other->name, json_string(ours));
}

void
import_process_compose(struct draft *draft, const char *name)
{
	json_t *file = read_file(draft, name), *keys, *how;
	const char *key, *needed;

	json_object_update_recursive(
		file, read_file(draft, draft_first(draft, "", OVERRIDES)));

	json_t *processes = json_object_get(file, "processes");

	draft->list_reads_env = json_object_size(processes) > 0;
	json_object_foreach(processes, key, keys)
		add_process(&(struct compose_process){draft, file, keys, false},
		            key);
	json_object_foreach(processes, key, keys)
		json_object_foreach(json_object_get(keys, "depends_on"), needed,
		                    how)
			if (draft_find(draft, key) != NULL)
				add_dependency(draft, draft_find(draft, key),
				               needed,
				               json_get_text(how, "condition"));
	if (json_object_get(file, "extends") != NULL)
		draft->doubt = "its process-compose file extends another";
	if (draft->service_count > 0) {
		draft->process_list = name;
		draft_remark(draft, REMARK_FOUND, "%s", name);
	}
}
