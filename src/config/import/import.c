/* Which importers run where, and in what order. */
#include "atlas/config/import.h"
#include "atlas/base/alloc.h"
#include "atlas/config/config.h"
#include "atlas/config/needs.h"
#include "config/import/importers.h"
#include "config/import/python_env.h"

/* Where a repository with no workspace keeps its parts. */
#define PART_NAME                                                            \
	"(?i)^(?:(?:[\\w-]+[_-])?(?:back-?end|front-?end|server|client|api|" \
	"web|ui)|"                                                           \
	"web-?app|app|src|www)\\z"

/* The first that has a process is taken. */
static const struct {
	const char *names;
	void (*read)(struct draft *draft, const char *file);
} process_lists[] = {
	{"process-compose.yml process-compose.yaml", import_process_compose},
	{"mprocs.yaml mprocs.yml", import_mprocs},
	{"Procfile.dev Procfile.development Procfile.local Procfile",
         import_procfile},
};

void
import_free(struct import *import)
{
	buf_free(&import->yaml);
	buf_free(&import->account);
	free(import->doubt);
	json_decref(import->inputs);
}

/* Returns a Procfile that should come after the development servers. */
static const char *
read_process_lists(struct draft *draft)
{
	for (size_t i = 0; i < ARRAY_LEN(process_lists); i++) {
		const char *file =
			draft_first(draft, "", process_lists[i].names);

		if (file == NULL)
			continue;
		if (draft->process_list != NULL)
			draft_remark(draft, REMARK_SKIPPED,
			             "%s, as %s names the services", file,
			             draft->process_list);
		else if (procfile_is_for_deployment(draft, file))
			return file;
		else
			process_lists[i].read(draft, file);
	}
	return NULL;
}

/* Tells whether it holds a program, other than a package of JavaScript. */
static bool
read_directory(struct draft *draft, const char *dir)
{
	size_t first = draft->service_count;
	bool found = import_django(draft, dir) || import_rails(draft, dir) ||
	             import_laravel(draft, dir) || import_go(draft, dir) ||
	             import_cargo(draft, dir) || import_python_app(draft, dir);

	for (size_t i = first;
	     draft->backend_is_run && i < draft->service_count; i++)
		draft->services[i]->lazy = true;
	found |= import_package(draft, dir) && dir[0] != '\0';
	/* A file that appears or goes changes the time of its directory. */
	if (found || dir[0] == '\0')
		json_object_set_new(draft->inputs, dir[0] != '\0' ? dir : ".",
		                    json_true());
	return found;
}

static void
read_parts(struct draft *draft, bool root_has_program)
{
	struct text_list dirs = draft_directories(draft, "");

	for (size_t i = 0; i < dirs.count; i++) {
		const char *dir = dirs.items[i];

		if (text_has(dir, "^(?:apps|services)\\z") &&
		    !root_has_program) {
			struct text_list parts = draft_directories(draft, dir);

			for (size_t j = 0; j < parts.count; j++)
				read_directory(draft, parts.items[j]);
		} else if (!root_has_program &&
		           (text_has(dir, PART_NAME) ||
		            (draft_exists(draft, dir, "manage.py") &&
		             !text_has(dir,
		                       "^(?:test|example|demo|sample)")))) {
			read_directory(draft, dir);
		} else if (text_has(dir, PART_NAME)) {
			import_package(draft, dir);
		}
	}
}

static void
remark_on_sandbox(struct draft *draft)
{
	auto_buf struct buf names = {0};

	for (size_t i = 0; i < draft->service_count + draft->action_count;
	     i++) {
		const struct draft_action *action =
			i >= draft->service_count
				? &draft->actions[i - draft->service_count]
				: NULL;
		const char *runs = action != NULL ? action->runs
		                                  : draft->services[i]->runs;
		auto_free char *value =
			runs != NULL
				? needs_sandbox_value(needs_of_command(runs))
				: NULL;

		if (value != NULL)
			buf_join(&names, ", ",
			         action != NULL ? action->label
			                        : draft->services[i]->name);
	}
	if (names.len > 0)
		draft_remark(draft, REMARK_FOUND,
		             "a need for Docker, ssh or sudo in %s; approve "
		             "the sandbox lines with: " PROGRAM " allow",
		             buf_string(&names));
}

static void
write_account(const struct draft *draft, struct buf *out)
{
	static const char *const verbs[] = {[REMARK_FOUND] = "found",
	                                    [REMARK_SKIPPED] = "skipped",
	                                    [REMARK_GUESSED] = "guessed"};

	for (size_t i = 0; i < ARRAY_LEN(verbs); i++)
		for (struct span line, rest = buf_span(&draft->remarks[i]);
		     span_split(&rest, '\n', &line);)
			buf_printf(out, "%s: %.*s\n", verbs[i],
			           SPAN_ARGS(line));
}

static void
build(struct draft *draft)
{
	const char *procfile = read_process_lists(draft);

	read_parts(draft, read_directory(draft, ""));
	if (procfile != NULL)
		import_procfile(draft, procfile);
	import_makefile(draft);
	if (draft->process_list != NULL)
		python_env_activate(draft);
	import_compose(draft);
	import_env_files(draft);
	servers_settle_ports(draft);
	remark_on_sandbox(draft);
	if (draft->installs.len > 0)
		json_object_set_new(
			draft->top, "pre_command",
			json_from_bytes(buf_span(&draft->installs)));
	if (draft->doubt == NULL && draft_started(draft) == 0 &&
	    json_object_get(draft->top, "infra") == NULL)
		draft->doubt = draft->service_count > 0
		                       ? "nothing in it is plainly a server"
		                       : "nothing in it says what to run";
}

bool
import_project(const struct project *project, struct import *import,
               struct error *err)
{
	auto_draft struct draft draft = draft_make(project);

	build(&draft);
	import->inputs = json_incref(draft.inputs);
	if (draft.failure.text != NULL)
		return error_set(err, "%s", draft.failure.text);
	import->doubt = draft.doubt != NULL ? xstrdup(draft.doubt) : NULL;
	write_account(&draft, &import->account);
	draft_write_yaml(&draft, buf_span(&import->account), &import->yaml);
	if (import->yaml.len > CONFIG_MAX_BYTES)
		return error_set(err, "its configuration would be over %d MiB",
		                 CONFIG_MAX_BYTES >> 20);

	auto_config struct config *config =
		config_parse(buf_span(&import->yaml), SPAN(""), NULL, err);

	return config != NULL ||
	       error_set(err, "%s gives no valid configuration: %s",
	                 draft.process_list != NULL ? draft.process_list
	                                            : "this project",
	                 err->text);
}
