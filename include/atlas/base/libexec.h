/* The helper executables, which keep libcurl and ncurses out of atlas. */
#ifndef ATLAS_BASE_LIBEXEC_H
#define ATLAS_BASE_LIBEXEC_H

#include "atlas/base/error.h"

/*
 * The path of a helper such as "atlas-engine": beside this executable, as in
 * the build tree, or else installed. The caller frees it.
 */
char *libexec_path(const char *name, struct error *err);

#endif
