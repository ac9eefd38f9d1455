/* Laravel applications: what "composer run dev" runs, or else artisan serve. */
#include "config/import/importers.h"
#include "config/import/javascript/delegation.h"

/* Its script of package.json is left to that importer. */
static void
add_process(struct draft *draft, const char *dir, const char *command)
{
	const char *verb =
		draft_text(draft, text_find(command, "\\bartisan (\\w+)"));
	bool serves = text_has(verb, "^(?:serve|octane)$");

	if (text_has(command, "\\A(?:npm|pnpm|yarn|bun) (?:run )?dev\\z"))
		return;
	if (strcmp(verb, "pail") == 0) {
		draft_remark(draft, REMARK_SKIPPED,
		             "artisan pail: atlas reads the log files itself");
		return;
	}
	if (verb[0] == '\0')
		verb = draft_text(draft, text_find(command, "(\\w+)\\W*\\z"));

	struct draft_service *service = servers_add_listed(
		draft, serves ? draft_part_name(dir, "web") : verb,
		command + (command[0] == '@'), dir);

	servers_examine(draft, service);
	if (serves)
		draft_set(service, "log_files",
		          json_pack("[s]", "storage/logs/*.log"));
}

static void
add_dev_script(struct draft *draft, const char *dir, const json_t *script)
{
	const json_t *step;
	size_t index;

	json_array_foreach(script, index, step) {
		if (text_has(json_string_value(step), "artisan dev\\z")) {
			add_process(draft, dir, "php artisan serve");
			add_process(draft, dir,
			            "php artisan queue:listen --tries=1 "
			            "--timeout=0");
		}

		struct text_list commands = delegation_parallel(
			draft,
			json_is_string(step) ? json_string_value(step) : "");

		for (size_t i = 0; i < commands.count; i++)
			add_process(draft, dir, commands.items[i]);
	}
}

bool
import_laravel(struct draft *draft, const char *dir)
{
	if (!draft_exists(draft, dir, "artisan"))
		return false;

	const json_t *composer = draft_read_json(draft, dir, "composer.json");

	tasks_add(draft, dir, "test", "php artisan test \"$@\"");
	if (json_object_get(json_object_get(composer, "require-dev"),
	                    "laravel/pint") != NULL)
		tasks_add(draft, dir, "lint", "vendor/bin/pint --test");
	tasks_add(draft, dir, "migrate", "php artisan migrate");
	if (draft->process_list != NULL)
		return true;
	draft_remark(draft, REMARK_FOUND, "Laravel in %s",
	             draft_path(draft, dir, "artisan"));
	add_dev_script(
		draft, dir,
		json_object_get(json_object_get(composer, "scripts"), "dev"));
	if (!draft_runs(draft, "artisan (?:serve|octane)"))
		add_process(draft, dir, "php artisan serve");
	return true;
}
