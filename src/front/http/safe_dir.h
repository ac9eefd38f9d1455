/* Where a listener may leave a token or a socket. */
#ifndef ATLAS_FRONT_SAFE_DIR_H
#define ATLAS_FRONT_SAFE_DIR_H

#include "atlas/base/error.h"

/*
 * Opens the directory that holds path, unless another user could replace what
 * is put there. *name is the last part of path.
 */
int place_open(const char *path, const char **name, struct error *err);

#endif
