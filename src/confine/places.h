/* Where the paths of the tables and of atlas.yaml are on this machine. */
#ifndef ATLAS_CONFINE_PLACES_H
#define ATLAS_CONFINE_PLACES_H

#include "atlas/base/arena.h"
#include "atlas/base/buf.h"
#include "atlas/base/error.h"
#include "atlas/config/model.h"

/* The user's home directory, resolved. */
const char *place_home(void);

/* The home directory of the account, if that is another one. Else NULL. */
const char *place_login_home(void);

/*
 * A path with its leading "~" or "$NAME" replaced, or NULL if the variable
 * names no path. The caller frees it.
 */
char *place_expand(const char *path);

/*
 * The paths of a table's list, expanded but not resolved. A pattern gives those
 * that exist.
 */
struct text_list places_of(const char *list, struct arena **arena);

/* The root of the monorepo that a project lies in, or else its own root. */
char *place_workspace(const char *root);

/* Appends a path as it could be written in the atlas.yaml of that root. */
void place_write(struct buf *out, const char *root, const char *path);

/* A name for a project that is fit for a file. */
struct project_id {
	char text[17];
};
struct project_id place_id(const char *root);

#endif
