/* mprocs.yaml. */
#include "config/import/importers.h"
#include "config/import/javascript/package.h"

#define CONFIG_DIR "<CONFIG_DIR>"

/* Any value may be a choice among operating systems. */
static json_t *
selected(json_t *value)
{
	while (json_object_get(value, "$select") != NULL)
		value = json_object_get(value,
		                        json_object_get(value, "linux") != NULL
		                                ? "linux"
		                                : "$else");
	return value;
}

static json_t *
member(const json_t *map, const char *key)
{
	return selected(json_object_get(map, key));
}

static const char *
member_text(const json_t *map, const char *key)
{
	const char *text = json_string_value(member(map, key));

	return text != NULL ? text : "";
}

static const char *
path_of(struct draft *draft, const char *written)
{
	return span_starts(span_of(written), CONFIG_DIR)
	               ? draft_path(draft, "",
	                            draft_printf(draft, ".%s",
	                                         written + strlen(CONFIG_DIR)))
	               : draft_path(draft, "", written);
}

static const char *
command_of(struct draft *draft, json_t *process)
{
	json_t *words =
		json_is_object(process) ? member(process, "cmd") : process;
	auto_buf struct buf command = {0};
	json_t *word;
	size_t index;

	if (json_is_string(process))
		return json_string_value(process);
	if (words == NULL)
		return member_text(process, "shell");
	json_array_foreach(words, index, word)
		if (json_is_string(word))
			buf_join(&command, " ",
			         draft_quote(draft, json_string_value(word)));
	return draft_text(draft, buf_span(&command));
}

static void
add_environment(struct draft *draft, struct draft_service *service,
                const json_t *process)
{
	json_t *paths = member(process, "add_path"), *value;
	auto_buf struct buf path = {0};
	const char *name;

	json_object_foreach(member(process, "env"), name, value)
		if (json_is_string(selected(value)))
			draft_set_in(service, "env", name,
			             draft_literal(json_string_value(
					     selected(value))));
		else if (text_has(name, "\\A[A-Za-z_]\\w*\\z"))
			service->command = draft_printf(draft, "unset %s; %s",
			                                name, service->command);
	for (size_t i = 0;
	     i < (json_is_string(paths) ? 1 : json_array_size(paths)); i++) {
		const char *dir = json_string_value(
			json_is_string(paths) ? paths
					      : json_array_get(paths, i));
		json_auto_t *literal = draft_literal(dir != NULL ? dir : "");

		if (dir != NULL)
			buf_printf(&path, ":%s", json_string_value(literal));
	}
	if (path.len > 0)
		draft_set_in(service, "env", "PATH",
		             json_sprintf("${PATH}%s", buf_string(&path)));
}

static void
add_process(struct draft *draft, const char *name, json_t *process)
{
	const char *command = command_of(draft, process);
	const char *stop = member_text(member(process, "stop"), "cmd");

	if (span_trim(span_of(command)).len == 0) {
		draft_remark(draft, REMARK_SKIPPED, "%s: it has no command",
		             name);
		return;
	}

	struct draft_service *service =
		servers_add_listed(draft, name, command,
	                           path_of(draft, member_text(process, "cwd")));

	service->lazy = strcmp(member_text(process, "autostart"), "false") == 0;
	add_environment(draft, service, process);
	if (strcmp(member_text(process, "autorestart"), "true") == 0 &&
	    !service->oneshot)
		draft_set(service, "restart", json_string("always"));
	if (text_has(member_text(process, "stop"), "\\ASIGINT\\z") ||
	    member(member(process, "stop"), "send-keys") != NULL)
		draft_set(service, "stop_signal", json_string("INT"));
	if (stop[0] != '\0')
		draft_set(service, "stop_command", json_string(stop));
	package_examine_command(draft, service);
}

void
import_mprocs(struct draft *draft, const char *file)
{
	json_t *processes = member(draft_read_yaml(draft, "", file), "procs");
	json_t *process, *needed;
	const char *name;
	size_t index;

	json_object_foreach(processes, name, process)
		add_process(draft, name, selected(process));
	json_object_foreach(processes, name, process)
		json_array_foreach(member(selected(process), "deps"), index,
		                   needed) {
			struct draft_service *service = draft_find(draft, name);
			const struct draft_service *other =
				json_is_string(needed)
					? draft_find(draft,
			                             json_string_value(needed))
					: NULL;

			if (service != NULL && other != NULL)
				draft_set_in(
					service, "depends_on", other->name,
					json_string(other->oneshot
				                            ? "completed_"
				                              "successfully"
				                            : "started"));
		}
	if (draft->service_count > 0) {
		draft->process_list = file;
		draft_remark(draft, REMARK_FOUND, "%s", file);
	}
}
