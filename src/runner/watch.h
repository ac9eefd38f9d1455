/* Tells when the files that a service watches have changed. */
#ifndef ATLAS_RUNNER_WATCH_H
#define ATLAS_RUNNER_WATCH_H

#include "runner/runtime.h"

/* path is the first that changed. */
typedef void watch_fn(void *context, const char *path);

/* What all watches share. It must outlast them. */
struct watcher *watcher_new(struct runtime *runtime);
void watcher_free(struct watcher *watcher);

/* NULL if the service watches nothing. The config must outlast the result. */
struct watch *watch_new(struct watcher *watcher,
                        const struct service_config *service, watch_fn *changed,
                        void *context);

/* These two accept NULL. */
void watch_free(struct watch *watch);
void watch_forget_changes(struct watch *watch); /* a new copy sees them */

#endif
