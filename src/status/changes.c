#include "atlas/status/changes.h"

static const char *const kinds[] = {
	[CHANGE_ADDED] = "added",
	[CHANGE_REMOVED] = "removed",
	[CHANGE_ALTERED] = "changed",
};

static const struct {
	const char *name;
	const char *done;
	const char *planned;
} effects[] = {
	[CHANGE_QUIET] = {.name = "none"},
	[CHANGE_STARTS] = {"start", "starting", "would start"},
	[CHANGE_RESTARTS] = {"restart", "restarting", "would restart"},
	[CHANGE_STOPS] = {"stop", "stopping", "would stop"},
	[CHANGE_WAITS] = {"wait",
                          "not applied: waits for a person to run `" PROGRAM
                          " reload`",
                          "would wait for a person"},
};

json_t *
config_change_encode(struct config_change change)
{
	return json_pack("{s:o, s:s, s:O*, s:s}", "name",
	                 json_from_text(change.name), "change",
	                 kinds[change.kind], "keys", change.keys, "effect",
	                 effects[change.effect].name);
}

struct config_change
config_change_decode(json_t *row)
{
	struct config_change change = {.name = json_get_text(row, "name"),
	                               .kind = CHANGE_ALTERED,
	                               .keys = json_object_get(row, "keys")};

	for (enum config_change_kind kind = 0; kind < ARRAY_LEN(kinds); kind++)
		if (strcmp(json_get_text(row, "change"), kinds[kind]) == 0)
			change.kind = kind;
	for (enum change_effect effect = 0; effect < ARRAY_LEN(effects);
	     effect++)
		if (strcmp(json_get_text(row, "effect"),
		           effects[effect].name) == 0)
			change.effect = effect;
	return change;
}

static void
write_change(struct config_change change, bool dry_run, struct buf *out)
{
	json_t *key;
	size_t index;

	buf_printf(out, "%s: %s", change.name, kinds[change.kind]);
	json_array_foreach(change.keys, index, key)
		buf_printf(out, "%s%s%s", index == 0 ? " (" : ", ",
		           json_is_string(key) ? json_string_value(key) : "",
		           index + 1 == json_array_size(change.keys) ? ")"
		                                                     : "");
	if (change.effect != CHANGE_QUIET)
		buf_printf(out, ", %s",
		           dry_run ? effects[change.effect].planned
		                   : effects[change.effect].done);
}

void
config_changes_write(const json_t *reply, bool dry_run, struct buf *out)
{
	const json_t *changes = json_object_get(reply, "changes");
	json_t *item;
	size_t index;

	if (json_array_size(changes) == 0)
		buf_puts(out, "nothing has changed");
	json_array_foreach(changes, index, item) {
		buf_puts(out, index > 0 ? "\n" : "");
		write_change(config_change_decode(item), dry_run, out);
	}
	json_array_foreach(json_object_get(reply, "warnings"), index, item)
		if (json_is_string(item))
			buf_printf(out, "\nwarning: %s",
			           json_string_value(item));
}
