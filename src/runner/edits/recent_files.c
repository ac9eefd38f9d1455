#include "runner/edits/recent_files.h"
#include "atlas/base/alloc.h"
#include "atlas/base/cleanup.h"

#include <string.h>

void
recent_add(struct recent_files *files, const char *path)
{
	size_t at = 0;

	while (at < TRACKED_FILES - 1 && files->paths[at] != NULL &&
	       strcmp(files->paths[at], path) != 0)
		at++;
	free(files->paths[at]);
	memmove(files->paths + 1, files->paths, at * sizeof(*files->paths));
	files->paths[0] = xstrdup(path);
}

void
recent_remove(struct recent_files *files, const char *path)
{
	recent_add(files, path);
	free(files->paths[0]);
	memmove(files->paths, files->paths + 1,
	        (TRACKED_FILES - 1) * sizeof(*files->paths));
	files->paths[TRACKED_FILES - 1] = NULL;
}

bool
recent_has(const struct recent_files *files, const char *path)
{
	for (size_t i = 0; i < TRACKED_FILES && files->paths[i] != NULL; i++)
		if (strcmp(files->paths[i], path) == 0)
			return true;
	return false;
}

void
recent_clear(struct recent_files *files)
{
	for (size_t i = 0; i < TRACKED_FILES; i++)
		free(steal(&files->paths[i]));
}
