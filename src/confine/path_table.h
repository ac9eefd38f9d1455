/* The default sandbox, as data. */
#ifndef ATLAS_CONFINE_PATH_TABLE_H
#define ATLAS_CONFINE_PATH_TABLE_H

#include "confine/path_rules.h"

/*
 * In all these tables, paths is a list with spaces between. A path may end in a
 * pattern for fnmatch(3), and may start with "~/", or with "$NAME" for a
 * variable of the runner's; it is left out if that is not set. The XDG
 * variables have their defaults. A row with paths NULL ends a table.
 */

/* What is granted beyond reading. */
extern const struct granted_row {
	const char *paths;
	enum path_grant grant;
	enum path_topic topic;
	bool built_in;
	/*
	 * The first path is made if it is missing and one of these is a word of
	 * the command or a file of the project. "" is always.
	 */
	const char *made_for;
} granted_rows[];

/* Where a stack has a directory of its own in place of the user's. */
extern const struct private_row {
	const char *paths;
	const char *name; /* in the stack's folder */
	enum path_topic topic;
	enum path_grant otherwise; /* without bubblewrap */
	const char *made_for;      /* as above */
} private_rows[];

/* How to tell that a settings file holds no credential. */
enum settings_test {
	TEST_NONE,
	TEST_KNOWN_KEYS, /* each of its lines is known to be harmless */
	TEST_NO_MENTION, /* it mentions none */
};

extern const struct hidden_row {
	const char *paths;
	enum path_topic topic;
	enum settings_test shown_if;
	const char *empty; /* what an empty file of its kind holds, or NULL */
} hidden_rows[];

/* Read-only, even where they lie in a writable place. */
extern const char protected_in_project[];
extern const char protected_in_home[];

/* Files that mark the root of a monorepo that is no git checkout. */
extern const struct workspace_row {
	const char *name; /* NULL ends the table */
	const char *holding;
} workspace_rows[];

/* Whether a settings file with that text may be shown to any command. */
bool settings_are_plain(enum settings_test test, struct span text);

#endif
