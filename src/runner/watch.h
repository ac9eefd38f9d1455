/* Tells when the files that a service watches have changed. */
#ifndef ATLAS_RUNNER_WATCH_H
#define ATLAS_RUNNER_WATCH_H

#include "runner/lifecycle.h"
#include "runner/runtime.h"

/* path is the first that changed. */
typedef void watch_fn(void *context, const char *path);

/* What all watches share. It must outlast them. */
struct watcher *watcher_new(struct runtime *runtime);
void watcher_free(struct watcher *watcher);

/* Takes in changes that the loop has yet to hear of. It takes the watcher. */
callback_fn watcher_read;

/*
 * The watch that a service's definition asks for now, or NULL for none. That is
 * old, which may be NULL, if it serves; otherwise old is freed.
 */
struct watch *watch_renew(struct watch *old, struct watcher *watcher,
                          const struct lifecycle *life, watch_fn *changed,
                          void *context);

/* These accept NULL. */
bool watch_has_changes(const struct watch *watch); /* that it has yet to tell */
void watch_free(struct watch *watch);
void watch_spawned(struct watch *watch);

/* A file that changes after each start, and whose restarts are held; or NULL.
 */
const char *watch_suspect(const struct watch *watch);

#endif
