/* The bearer token of a dev-stack listener. */
#ifndef ATLAS_FRONT_TOKEN_H
#define ATLAS_FRONT_TOKEN_H

#include "atlas/base/error.h"

/* Where a project's token is kept by default. The caller frees it. */
char *token_default_path(const char *project_root);

/*
 * Reads the token in a file that is the user's alone, or makes one if there is
 * no such file. The caller frees it.
 */
char *token_load(const char *path, struct error *err);

#endif
