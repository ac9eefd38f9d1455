/* Path patterns: those of fnmatch(3), "{a,b}", and "**" for any directories. */
#ifndef ATLAS_BASE_GLOB_H
#define ATLAS_BASE_GLOB_H

#include <stdbool.h>
#include <stddef.h>

/* {0} matches nothing. */
struct globs {
	char **patterns; /* free of braces */
	size_t count;
};

/* False if the pattern is too long, or makes too many. */
bool globs_add(struct globs *globs, const char *pattern);
void globs_free(struct globs *globs);

/* Whether a pattern matches the path, or a directory that it lies in. */
bool globs_match(const struct globs *globs, const char *path);

/* Whether anything below the directory could match. */
bool globs_reach(const struct globs *globs, const char *dir);

/* Whether a pattern begins with this very directory. */
bool globs_spell(const struct globs *globs, const char *dir);

#endif
