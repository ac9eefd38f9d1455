#include "config/import/javascript/package.h"
#include "atlas/config/install.h"
#include "config/import/importers.h"

#include <fcntl.h>
#include <fnmatch.h>

#define CALLS_MAX 16 /* scripts that one is followed into */
#define CALL                                                    \
	"(?:\\b(?:npm|pnpm|yarn|bun)(?::| +(?:run(?:-script)? " \
	"+)?)|\\b(?:run-[ps]|npm-run-all)(?: +-\\S+)* +)"       \
	"[\"']?(\\w[\\w:.*-]*)"

struct package *
package_read(struct draft *draft, const char *dir)
{
	json_t *manifest = draft_read_json(draft, dir, "package.json");
	struct package *package =
		arena_alloc(&draft->arena, 1, sizeof(*package));

	*package =
		(struct package){dir, json_get_text(manifest, "name"), manifest,
	                         json_object_get(manifest, "scripts")};
	return manifest != NULL ? package : NULL;
}

static const char *
with_calls(struct draft *draft, const struct package *package,
           const char *command)
{
	json_auto_t *seen = json_object();
	const char *texts[CALLS_MAX + 1] = {command}, *name;
	auto_buf struct buf all = {0};
	size_t count = 1, calls = 0;
	json_t *body;

	for (size_t i = 0; i < count; i++) {
		buf_join(&all, "\n", texts[i]);
		for (struct span called, rest = span_of(texts[i]);
		     calls++ < 4 * CALLS_MAX &&
		     text_next(&rest, CALL, &called);) {
			const char *pattern = draft_text(draft, called);

			json_object_foreach(package->scripts, name, body)
				if (count < ARRAY_LEN(texts) &&
				    json_is_string(body) &&
				    fnmatch(pattern, name, 0) == 0 &&
				    json_object_get(seen, name) == NULL &&
				    json_string_value(body) != command) {
					json_object_set_new(seen, name,
					                    json_true());
					texts[count++] =
						json_string_value(body);
				}
		}
	}
	return draft_text(draft, buf_span(&all));
}

const char *
package_script_runs(struct draft *draft, const struct package *package,
                    const char *script)
{
	const char *body = json_get_text(package->scripts, script);
	const char *before = json_get_string(
		package->scripts, draft_printf(draft, "pre%s", script));

	/* With these, a name is that of another package's script. */
	if (!text_has(body, "\\bcd |--(?:prefix|cwd|dir|workspace)|\\s-[wC] "))
		body = with_calls(draft, package, body);
	return before != NULL
	               ? draft_printf(draft, "%s\n%s",
	                              with_calls(draft, package, before), body)
	               : body;
}

static int
open_directory(const struct draft *draft, const char *dir)
{
	return openat(draft->project->fd, dir[0] != '\0' ? dir : ".",
	              O_PATH | O_DIRECTORY | O_CLOEXEC);
}

const char *
package_script_command(struct draft *draft, const struct package *package,
                       const char *script)
{
	auto_close int dir = open_directory(draft, package->dir);

	return draft_printf(draft, "%s run %s%s", install_manager(dir),
	                    script[0] == '-' ? "-- " : "",
	                    draft_quote(draft, script));
}

const char *
package_main_script(const struct package *package)
{
	static const char *const names[] = {
		"dev",       "start:dev",   "dev:start", "develop", "start-dev",
		"serve:dev", "start:watch", "start",     "serve",   "server"};
	bool vue = text_has(json_get_string(package->scripts, "serve"),
	                    "vue-cli-service");

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (json_get_text(package->scripts, names[i])[0] != '\0' &&
		    !(vue && strcmp(names[i], "start") == 0))
			return names[i];
	return NULL;
}

void
package_examine_command(struct draft *draft, struct draft_service *service)
{
	const struct package *package =
		text_has(service->runs, CALL) &&
				!text_has(service->runs,
	                                  "\\bcd |--prefix|--cwd|--filter")
			? package_read(draft, service->dir)
			: NULL;

	if (package != NULL)
		service->runs = with_calls(draft, package, service->runs);
	servers_examine(draft, service);
}

void
package_add_actions(struct draft *draft, const struct package *package,
                    const char *pattern)
{
	const char *name;
	json_t *body;

	/* The plain names come first, as there is a limit to actions. */
	for (int plain = 1; plain >= 0; plain--)
		json_object_foreach(package->scripts, name, body) {
			if (!json_is_string(body) || !text_has(name, pattern) ||
			    (strchr(name, ':') == NULL ||
			     text_has(name, "migrate")) != plain ||
			    !tasks_is_named(name))
				continue;

			const char *command =
				package_script_command(draft, package, name);
			const char *runs =
				package_script_runs(draft, package, name);

			tasks_consider(
				draft,
				(struct draft_action){.label = name,
			                              .command = command,
			                              .runs = runs,
			                              .dir = package->dir},
				span_starts(span_of(command), "npm") ? " --"
								     : "");
		}
}

static void
add_install(struct draft *draft, const char *dir)
{
	auto_close int fd = open_directory(draft, dir);

	buf_join(&draft->installs, " && ",
	         draft_printf(draft, "(%s)",
	                      draft_command_in(
				      draft, dir,
				      draft_printf(draft,
	                                           "test -d node_modules || %s",
	                                           install_in_place(fd)))));
}

/* A pre_command takes the place of the automatic install in the root. */
void
package_add_install(struct draft *draft, const char *dir)
{
	if (!text_has(draft_peek(draft, dir, "package.json"),
	              "ependencies\"|\"workspaces\"") ||
	    text_has(dir, "\\A(?:/|\\.\\.)"))
		return;
	if (draft->installs.len == 0 &&
	    text_has(draft_peek(draft, "", "package.json"),
	             "ependencies\"|\"workspaces\""))
		add_install(draft, "");
	add_install(draft, dir);
}
