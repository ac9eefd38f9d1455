/* Paths: comparing them, and those of the user and of atlas. */
#ifndef ATLAS_BASE_PATH_H
#define ATLAS_BASE_PATH_H

#include "atlas/base/error.h"

#include <sys/types.h>

/* Whether path is dir, or lies beneath it. */
bool path_within(const char *path, const char *dir);

/* What follows dir and a slash in path, or NULL. */
const char *path_inside(const char *dir, const char *path);

/* What follows the last slash, or all of a path that has none. */
const char *path_name(const char *path);

/* A path under the user's home directory. The caller frees it. */
char *home_path(const char *name);

/* A path under atlas's part of $XDG_STATE_HOME. The caller frees it. */
char *state_path(const char *name);

/* Makes the directories that lead to path, as mkdir -p does. */
bool make_parents(const char *path, mode_t mode, struct error *err);

/*
 * The path of a helper such as "atlas-engine": beside this executable, as in
 * the build tree, or else installed. The caller frees it.
 */
char *libexec_path(const char *name, struct error *err);

#endif
