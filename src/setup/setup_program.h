/* The programs that atlas setup deals with, itself included. */
#ifndef ATLAS_SETUP_SETUP_PROGRAM_H
#define ATLAS_SETUP_SETUP_PROGRAM_H

#include "atlas/base/buf.h"
#include "atlas/base/error.h"

/* Each takes a name to look for on PATH, or a path. */
bool program_exists(const char *command);
bool program_is_self(const char *command);

/*
 * The command for a client to start: "atlas" if PATH leads to this very
 * program, for others have that name too, and else its path. The caller frees
 * it.
 */
char *program_self(void);

/* Fails unless it exits 0 in time. argv has at least three words. */
bool program_run(const char *const *argv, int limit_s, struct buf *output,
                 struct error *err);

#endif
