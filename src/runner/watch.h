/* Restarts services when the files that they watch change. */
#ifndef ATLAS_RUNNER_WATCH_H
#define ATLAS_RUNNER_WATCH_H

struct runner;
struct watcher;

/* NULL if no service watches anything. */
struct watcher *watcher_new(struct runner *runner);
void watcher_free(struct watcher *watcher);

#endif
