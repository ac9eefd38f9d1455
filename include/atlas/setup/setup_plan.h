/*
 * The changes that atlas setup would make. All are worked out before any is
 * made, so that a file that cannot be parsed stops the whole.
 */
#ifndef ATLAS_SETUP_SETUP_PLAN_H
#define ATLAS_SETUP_SETUP_PLAN_H

#include "atlas/setup/setup_entry.h"
#include "atlas/setup/setup_file.h"

enum change_kind {
	CHANGE_WRITE,
	CHANGE_REMOVE,
	CHANGE_REMOVE_DIR, /* if it is empty by then */
	CHANGE_RUN,
};

struct setup_change {
	enum change_kind kind;
	struct buf shown; /* holds nothing that was read from the file */
	struct settings file;
	bool private; /* the user's alone, whatever the plan's scope */
	struct buf text;
	const char *argv[5]; /* the last may be file.path */
};

/* What planning found in the file that holds the entry. */
enum finding {
	FOUND_NOTHING,
	FOUND_CURRENT,
	FOUND_STALE, /* ours, but it starts some other program */
	FOUND_FOREIGN,
};

struct plan {
	bool uninstall;
	bool force;
	bool shared; /* the files are a project's */
	enum finding found;
	char *trusted;    /* the project that it is to trust, or NULL */
	const char *note; /* what is left for the user to do */
	struct setup_change *changes;
	size_t count;
};

#define auto_plan CLEANUP(plan_free)

void plan_free(struct plan *plan);

/* Adds a change to one path, valid until the next is added. */
struct setup_change *plan_add(struct plan *plan, enum change_kind kind,
                              const char *path);

/* Adds the change, if any, that installs or uninstalls the entry. */
bool plan_entry(struct plan *plan, const char *path,
                const struct entry_format *format, struct error *err);

/* The same for OMP, whose entry is in a plugin's directory. */
bool plan_omp(struct plan *plan, const char *path, struct error *err);

/*
 * For root in a checkout of another user's, as in a dev container: adds the
 * change that lets it find the project there without --dir.
 */
bool plan_trust(struct plan *plan, struct error *err);

bool change_apply(const struct plan *plan, const struct setup_change *change,
                  struct error *err);

#endif
