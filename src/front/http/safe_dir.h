/* Where a listener may leave a token or a socket. */
#ifndef ATLAS_FRONT_PLACE_H
#define ATLAS_FRONT_PLACE_H

#include "base/error.h"

/*
 * Opens the directory that holds path, unless another user could replace what
 * is put there. *name is the last part of path.
 */
int place_open(const char *path, const char **name, struct error *err);

#endif
