/* The user's own directories, and making directories. */
#ifndef ATLAS_BASE_PATH_H
#define ATLAS_BASE_PATH_H

#include "atlas/base/error.h"

#include <sys/types.h>

/* A path under the user's home directory. The caller frees it. */
char *home_path(const char *name);

/* A path under atlas's part of $XDG_STATE_HOME. The caller frees it. */
char *state_path(const char *name);

/* Makes the directories that lead to path, as mkdir -p does. */
bool make_parents(const char *path, mode_t mode, struct error *err);

#endif
