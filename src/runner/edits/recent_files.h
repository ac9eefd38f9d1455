/* The latest few paths of some kind. */
#ifndef ATLAS_RUNNER_RECENT_FILES_H
#define ATLAS_RUNNER_RECENT_FILES_H

#include <stdbool.h>

#define TRACKED_FILES 8

struct recent_files {
	char *paths[TRACKED_FILES]; /* newest first; the rest are NULL */
};

void recent_add(struct recent_files *files, const char *path);
void recent_remove(struct recent_files *files, const char *path);
bool recent_has(const struct recent_files *files, const char *path);
void recent_clear(struct recent_files *files);

#endif
