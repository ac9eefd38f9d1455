/* Another program's settings file, changed all at once or not at all. */
#ifndef ATLAS_SETUP_SETUP_FILE_H
#define ATLAS_SETUP_SETUP_FILE_H

#include "atlas/base/buf.h"
#include "atlas/base/error.h"

#include <sys/stat.h>

#define SETTINGS_MAX_MIB 64

struct settings {
	char *path;
	char *target; /* where path leads; NULL if there is no file yet */
	bool linked;
	struct stat stat;
	struct buf text;
};

#define auto_settings CLEANUP(settings_free)

void settings_free(struct settings *file);

/* A file that does not exist reads as empty. */
bool settings_read(struct settings *file, const char *path, struct error *err);

/*
 * Keeps the file's owner, mode and access list, and any link that leads to it.
 * Fails if it changed since it was read. A new file and its directories are
 * the user's alone unless shared is set.
 */
bool settings_write(const struct settings *file, struct span text, bool shared,
                    struct error *err);

bool settings_remove(const struct settings *file, struct error *err);

#endif
