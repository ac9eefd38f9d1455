/*
 * Tells which of the project's files are edited, and when somebody asks for a
 * check. It skips hidden directories, dependencies and what git ignores.
 */
#ifndef ATLAS_RUNNER_EDIT_WATCH_H
#define ATLAS_RUNNER_EDIT_WATCH_H

#include "runner/runtime.h"

/* Of the files that change at once, so many are told; source code comes first.
 */
#define EDITS_MAX 16

struct edit_listener {
	void *context;
	/* The paths are absolute. The first change came at at_ms. */
	void (*edited)(void *context, char *const *paths, size_t count,
	               int64_t at_ms);
	/* All edits before asked_us have been told. */
	void (*check_asked)(void *context, int64_t asked_us);
};

/* NULL if inotify cannot be had. */
struct edit_watch *edit_watch_new(struct runtime *runtime,
                                  struct edit_listener listener);

/* The rest accept NULL. */
void edit_watch_free(struct edit_watch *watch);

/* Also covers a directory that is hidden, ignored or outside the project. */
void edit_watch_add(struct edit_watch *watch, const char *dir);

/* Tells at once what has changed so far. */
void edit_watch_catch_up(struct edit_watch *watch);

/* Call each second. False while a request for a check could not be seen. */
bool edit_watch_recover(struct edit_watch *watch);

/* Whether the project has more directories than are watched. */
bool edit_watch_is_partial(const struct edit_watch *watch);

#endif
