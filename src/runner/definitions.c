#include "runner/definitions.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/config/agents.h"
#include "atlas/config/config.h"
#include "atlas/config/diff.h"
#include "atlas/project/names.h"

#include <strings.h>
#include <sys/stat.h>

/* File times are coarse: a file this fresh may change again and look the same.
 */
#define FRESH_MS 50

/* It equals no other value if the file is too fresh to tell. */
static json_t *
stamp_of(const char *path, int64_t read_ms)
{
	struct stat info;

	if (stat(path, &info) < 0)
		return json_integer(errno);

	int64_t changed_ms = clock_us_of(info.st_ctim) / 1000;
	uint64_t facts[] = {info.st_ino, (uint64_t)info.st_size,
	                    (uint64_t)changed_ms};

	if (changed_ms > read_ms - FRESH_MS && changed_ms <= clock_wall_ms())
		return json_null();
	return json_integer((json_int_t)span_hash(
		(struct span){(const char *)facts, sizeof(facts)}));
}

static void
add_stamp(struct definitions *definitions, const char *path, int64_t read_ms)
{
	json_object_set_new_nocheck(definitions->stamps, path,
	                            stamp_of(path, read_ms));
}

static bool
has_changed(const struct definitions *definitions)
{
	const char *path;
	json_t *stamp;

	json_object_foreach(definitions->stamps, path, stamp) {
		json_auto_t *now = stamp_of(path, INT64_MAX);

		if (!json_equal(now, stamp))
			return true;
	}
	return false;
}

static struct config_revision *
read_files(struct definitions *definitions, bool first)
{
	int64_t read_ms = clock_wall_ms();
	json_auto_t *paths =
		json_pack("[s, s]", NAME_CONFIG, NAME_LOCAL_CONFIG);
	json_t *path;
	size_t index;

	error_clear(&definitions->error);

	struct config_revision *revision = revision_load(
		definitions->project, first, paths, &definitions->error);

	/* A failed inference does not say which files it has read. */
	if (revision == NULL && !first)
		for (size_t i = 0;
		     i < definitions->present->config->inferred_from.count; i++)
			json_array_append_new(
				paths,
				json_string(definitions->present->config
			                            ->inferred_from.items[i]));
	json_object_clear(definitions->stamps);
	json_array_foreach(paths, index, path)
		add_stamp(definitions, json_string_value(path), read_ms);
	return revision;
}

/* One that has kept its key, label and command is no other's new form. */
static bool
descends_from(const struct config *approved, const struct action_config *action,
              const struct action_config *old)
{
	const struct action_config *same = config_action(approved, action->key);

	if (same != NULL && strcmp(same->label, action->label) == 0 &&
	    strcmp(same->command, action->command) == 0)
		return old == same;
	return old == same || strcasecmp(old->label, action->label) == 0 ||
	       strcmp(old->command, action->command) == 0;
}

/* A confirm text or a session that is new only narrows, and counts at once. */
static void
guard_action(struct definitions *definitions, struct action_config *action)
{
	const struct config *approved = definitions->approved->config;
	const struct action_config written = *action;

	action->sandbox = NULL;
	for (size_t i = 0; i < approved->action_count; i++) {
		const struct action_config *old = &approved->actions[i];

		if (!descends_from(approved, &written, old))
			continue;
		if (old->confirm != NULL)
			action->confirm = old->confirm;
		if (old->sandbox != NULL &&
		    strcmp(old->label, action->label) == 0)
			action->sandbox = old->sandbox;
		action->session |= old->session;
	}

	auto_config_diff struct config_diff diff =
		config_diff_action(&written, action);
	auto_free char *name =
		xasprintf(NAME_ACTION_PREFIX "%s", action->label);

	if (diff.guarded)
		json_object_set(definitions->held, name, diff.keys);
}

bool
definitions_refresh(struct definitions *definitions)
{
	if (!has_changed(definitions))
		return false;

	struct config_revision *revision = read_files(definitions, false);

	if (revision == NULL)
		return true;
	revision_drop(&definitions->present);
	definitions->present = revision;
	revision->approved = revision_hold(definitions->approved);
	json_decref(definitions->held);
	definitions->held = config_keep_guarded(revision->config,
	                                        definitions->approved->config);
	if (revision->compose_hash != definitions->approved->compose_hash)
		json_object_set_new(definitions->held, "infra", json_array());
	revision->compose_hash = definitions->approved->compose_hash;
	for (size_t i = 0; i < revision->config->action_count; i++)
		guard_action(definitions, &revision->config->actions[i]);
	return true;
}

void
definitions_expire(struct definitions *definitions)
{
	if (definitions->present->config->inferred != NULL)
		json_object_set_new(definitions->stamps, NAME_CONFIG,
		                    json_null());
}

void
definitions_approve(struct definitions *definitions,
                    struct config_revision *revision)
{
	revision_drop(&definitions->approved);
	revision_drop(&definitions->present);
	definitions->approved = revision_hold(revision);
	definitions->present = revision_hold(revision);
	json_object_clear(definitions->held);
}

/* ssh runs outside the sandbox, so all that reaches it is guarded. */
bool
definitions_hold_service(const struct definitions *definitions,
                         const char *name)
{
	const struct service_config *old =
		config_service(definitions->approved->config, name);
	const struct service_config *new =
		config_service(definitions->present->config, name);
	auto_config_diff struct config_diff diff =
		config_diff_service(old, new);

	return definitions->present != definitions->approved &&
	       ((diff.guarded && new != NULL) ||
	        (old != NULL && old->remote != NULL));
}

bool
definitions_allow_action(const struct definitions *definitions,
                         const struct action_config *action)
{
	const struct config *approved = definitions->approved->config;

	for (size_t i = 0; i < approved->action_count; i++)
		if (descends_from(approved, action, &approved->actions[i]) &&
		    !agents_allow(approved, AGENT_RUN_ACTION,
		                  approved->actions[i].key))
			return false;
	return agents_allow(definitions->present->config, AGENT_RUN_ACTION,
	                    action->key);
}

bool
definitions_init(struct definitions *definitions, const struct project *project,
                 struct error *err)
{
	*definitions = (struct definitions){.project = project,
	                                    .held = json_object(),
	                                    .stamps = json_object()};

	auto_revision struct config_revision *revision =
		read_files(definitions, true);

	if (revision == NULL) {
		error_set(err, "%s", definitions->error.text);
		definitions_free(definitions);
		return false;
	}
	definitions_approve(definitions, revision);
	return true;
}

void
definitions_free(struct definitions *definitions)
{
	revision_drop(&definitions->approved);
	revision_drop(&definitions->present);
	json_decref(definitions->held);
	json_decref(definitions->stamps);
	error_clear(&definitions->error);
}
