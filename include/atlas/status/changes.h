/* What a reload changes: one encoder, one decoder and the wording. */
#ifndef ATLAS_STATUS_CHANGES_H
#define ATLAS_STATUS_CHANGES_H

#include "atlas/base/json.h"

enum config_change_kind {
	CHANGE_ADDED,
	CHANGE_REMOVED,
	CHANGE_ALTERED,
};

enum change_effect {
	CHANGE_QUIET, /* no process starts or stops */
	CHANGE_STARTS,
	CHANGE_RESTARTS,
	CHANGE_STOPS,
	CHANGE_WAITS, /* for a person: it has not been applied */
};

/* It borrows all that it points to. */
struct config_change {
	const char *name; /* a service, "action:LABEL" or a key at the top */
	enum config_change_kind kind;
	json_t *keys; /* or NULL; variables as "$NAME" */
	enum change_effect effect;
};

static inline bool
config_change_starts(struct config_change change)
{
	return change.effect == CHANGE_STARTS ||
	       change.effect == CHANGE_RESTARTS;
}

/* Returns a new reference. */
json_t *config_change_encode(struct config_change change);
struct config_change config_change_decode(json_t *row);

/* Appends the runner's reply to a reload, a line for each change. */
void config_changes_write(const json_t *reply, bool dry_run, struct buf *out);

#endif
