/* The directories that stand for /tmp and the like in one stack's sandbox. */
#ifndef ATLAS_CONFINE_PRIVATE_DIRS_H
#define ATLAS_CONFINE_PRIVATE_DIRS_H

#include "atlas/base/error.h"

/* The directory in parent that holds those of all a user's stacks. */
char *private_dirs_top(const char *parent);

/*
 * Makes one of a stack's own directories in parent, and returns its path. The
 * last process that has asked for them removes them as it exits, unless a
 * command has left a file there, which it may expect to find again.
 */
char *private_dir_make(const char *parent, const char *root, const char *name,
                       struct error *err);

#endif
