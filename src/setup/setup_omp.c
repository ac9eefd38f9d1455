/* OMP gets its entry from a plugin: a directory for "omp plugin link". */
#include "atlas/base/alloc.h"
#include "atlas/base/json.h"
#include "atlas/base/path.h"
#include "atlas/setup/setup_plan.h"
#include "setup/setup_program.h"

#define PLUGIN "atlas-omp"
#define LEGACY_FILE ".omp/agent/mcp.json"
#define LIST_LIMIT_S 5

static const char manifest[] =
	"{\n"
	"  \"name\": \"" PLUGIN "\",\n"
	"  \"version\": \"" PACKAGE_VERSION "\",\n"
	"  \"type\": \"module\",\n"
	"  \"description\": \"Lets OMP see and steer the stack that atlas "
	"runs\",\n"
	"  \"omp\": {\"extensions\": []}\n"
	"}\n";

enum link_state {
	LINK_UNKNOWN, /* there is no omp to ask */
	LINK_ABSENT,
	LINK_DISABLED,
	LINK_ENABLED,
};

static bool
is_ours(const json_t *package)
{
	const char *name = json_get_string(package, "name");

	return name != NULL && strcmp(name, PLUGIN) == 0;
}

static bool
ask_omp(enum link_state *state, struct error *err)
{
	static const char *const argv[] = {"omp", "plugin", "list", "--json",
	                                   NULL};
	auto_buf struct buf output = {0};
	const json_t *plugin;
	size_t i;

	*state = LINK_UNKNOWN;
	if (!program_exists("omp"))
		return true;
	if (!program_run(argv, LIST_LIMIT_S, &output, err))
		return false;

	json_auto_t *list = json_loads(buf_string(&output), 0, NULL);
	if (list == NULL)
		return error_set(err,
		                 "'omp plugin list --json' printed no JSON");
	*state = LINK_ABSENT;
	json_array_foreach(json_object_get(list, "npm"), i, plugin)
		if (is_ours(plugin))
			*state = json_get_bool(plugin, "enabled")
			                 ? LINK_ENABLED
			                 : LINK_DISABLED;
	return true;
}

static void
plan_run(struct plan *plan, const char *verb, const char *operand)
{
	struct setup_change *change = plan_add(plan, CHANGE_RUN, operand);
	const char *argv[] = {"omp", "plugin", verb, change->file.path, NULL};

	memcpy(change->argv, argv, sizeof(argv));
	buf_printf(&change->shown, "run omp plugin %s %s", verb, operand);
}

static bool
plan_manifest(struct plan *plan, const char *dir, struct error *err)
{
	auto_free char *path = xasprintf("%s/package.json", dir);
	auto_settings struct settings file = {0};

	if (!settings_read(&file, path, err))
		return false;

	bool exists = file.target != NULL;
	json_auto_t *package = json_loads(buf_string(&file.text), 0, NULL);
	if (exists && !is_ours(package))
		return error_set(err, "%s is not the manifest of " PLUGIN,
		                 path);
	if (exists != plan->uninstall)
		return true;

	struct setup_change *change =
		plan_add(plan, exists ? CHANGE_REMOVE : CHANGE_WRITE, NULL);
	change->file = file;
	file = (struct settings){0};
	buf_puts(&change->text, manifest);
	buf_printf(&change->shown, "%s %s", exists ? "remove" : "create", path);
	return true;
}

/* With the plugin, an entry of ours there would start a second server. */
static void
plan_legacy(struct plan *plan)
{
	auto_free char *path = home_path(LEGACY_FILE);
	auto_error struct error err = {0};
	auto_plan struct plan legacy = {.uninstall = true};

	if (plan_entry(&legacy, path, &format_omp, &err) && legacy.count > 0)
		*plan_add(plan, CHANGE_WRITE, NULL) =
			legacy.changes[--legacy.count];
}

bool
plan_omp(struct plan *plan, const char *path, struct error *err)
{
	auto_free char *dir =
		xstrndup(path, (size_t)(strrchr(path, '/') - path));
	enum link_state state;

	if (!ask_omp(&state, err))
		return false;
	if (plan->uninstall && state >= LINK_DISABLED)
		plan_run(plan, "uninstall", PLUGIN);
	if (!plan_entry(plan, path, &format_omp, err) ||
	    !plan_manifest(plan, dir, err))
		return false;

	if (plan->uninstall) {
		if (access(dir, F_OK) == 0)
			buf_printf(
				&plan_add(plan, CHANGE_REMOVE_DIR, dir)->shown,
				"remove %s, if it holds nothing else", dir);
	} else if (state == LINK_UNKNOWN) {
		/* An older entry stays until the plugin is linked. */
		plan->note = "omp is not on PATH; run this again once it is, "
			     "to link the plugin";
		return true;
	} else if (state == LINK_ABSENT) {
		plan_run(plan, "link", dir);
	} else if (state == LINK_DISABLED) {
		plan_run(plan, "enable", PLUGIN);
	}
	plan_legacy(plan);
	return true;
}
