#include "runner/watch.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/glob.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "atlas/project/names.h"
#include "runner/debounce.h"

#include <limits.h>
#include <search.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#define RETRY_MS 1000

#define EVENTS (IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR)

/* One service's globs. Paths are as the globs see them: from its directory. */
struct watch {
	struct watcher *watcher;
	const struct lifecycle *service;
	uint64_t hash; /* of its directory and globs */
	watch_fn *done;
	void *context;
	struct globs globs;
	struct debounce debounce;
	bool warned;
	struct callback quiet;
	struct callback retry; /* while the service's directory is missing */
	LIST_ENTRY(watch) link;
};

/* One inotify watch. Services may know the directory by different paths. */
struct watched_dir {
	int id;
	struct dir_view {
		struct watch *watch;
		char *path;
		bool matched; /* something in it has */
	} * views;
	size_t count;
};

/* One inotify instance serves all, as a user may have only 128. */
struct watcher {
	struct runtime *runtime;
	int fd; /* -1 until the first watch */
	struct callback readable;
	void *directories; /* a tsearch(3) tree */
	LIST_HEAD(, watch) watches;
};

static int
compare_ids(const void *a, const void *b)
{
	const struct watched_dir *left = a, *right = b;

	return COMPARE(left->id, right->id);
}

static struct watched_dir *
find_directory(const struct watcher *watcher, int id)
{
	struct watched_dir **found = tfind(&(struct watched_dir){.id = id},
	                                   &watcher->directories, compare_ids);

	return found != NULL ? *found : NULL;
}

static void
free_directory(void *pointer)
{
	struct watched_dir *directory = pointer;

	for (size_t i = 0; i < directory->count; i++)
		free(directory->views[i].path);
	free(directory->views);
	free(directory);
}

/* Adds it if need be. It stays in place until the next is added. */
static struct dir_view *
find_view(struct watch *watch, int id, const char *path)
{
	struct watched_dir *directory = find_directory(watch->watcher, id);

	if (directory == NULL) {
		directory = xcalloc(1, sizeof(*directory));
		directory->id = id;
		xcheck(tsearch(directory, &watch->watcher->directories,
		               compare_ids));
	}
	for (size_t i = 0; i < directory->count; i++)
		if (directory->views[i].watch == watch &&
		    strcmp(directory->views[i].path, path) == 0)
			return &directory->views[i];
	*array_push(directory->views, directory->count) =
		(struct dir_view){.watch = watch, .path = xstrdup(path)};
	return &directory->views[directory->count - 1];
}

static char *
join(const char *dir, const char *name)
{
	bool bare = dir[0] == '\0' || strcmp(dir, "/") == 0;

	return xasprintf("%s%s%s", dir, bare ? "" : "/", name);
}

static void
await_due(struct watch *watch)
{
	int64_t due_ms = debounce_due_ms(&watch->debounce);

	if (due_ms != 0)
		callback_after(&watch->quiet, due_ms - clock_steady_ms());
	else
		callback_cancel(&watch->quiet);
}

static void
mark_changed(struct watch *watch, const char *path)
{
	debounce_change(&watch->debounce, path,
	                watch->service->phase == PHASE_BOOTING,
	                clock_steady_ms());
	await_due(watch);
}

static void
warn_once(struct watch *watch, const char *place)
{
	if (errno == ENOENT || errno == ENOTDIR || errno == EACCES ||
	    watch->warned)
		return;
	watch->warned = true;
	runtime_note(watch->watcher->runtime, NULL, "%s: cannot watch %s: %s",
	             watch->service->config->name, place,
	             errno == ENOSPC ? "fs.inotify.max_user_watches is too low"
	                             : strerror(errno));
}

/*
 * Watches a directory and those below it. In one that is new, files may have
 * come before the watch did. A link is followed only if a glob spells it out.
 */
static void
descend(struct watch *watch, const char *path, bool is_new)
{
	const char *base = watch->service->config->dir;
	auto_free char *place = path[0] == '/'
	                                ? xstrdup(path)
	                                : join(base != NULL ? base : ".", path);
	int id = inotify_add_watch(watch->watcher->fd, place, EVENTS);
	auto_dir DIR *dir = id >= 0 ? opendir(place) : NULL;

	if (dir == NULL) {
		if (errno == ENOENT && path[0] == '\0')
			callback_after(&watch->retry, RETRY_MS);
		warn_once(watch, place);
		return;
	}
	find_view(watch, id, path);
	for (struct dirent *entry; (entry = readdir(dir)) != NULL;) {
		auto_free char *child = join(path, entry->d_name);
		bool spelt = globs_spell(&watch->globs, child);

		if (strcmp(entry->d_name, ".") == 0 ||
		    strcmp(entry->d_name, NAME_LOGS) == 0 ||
		    (strcmp(entry->d_name, "..") == 0 && !spelt))
			continue;
		if (globs_match(&watch->globs, child)) {
			find_view(watch, id, path)->matched = true;
			if (is_new)
				mark_changed(watch, child);
		}
		if ((spelt || entry->d_type == DT_DIR ||
		     entry->d_type == DT_UNKNOWN) &&
		    globs_reach(&watch->globs, child))
			descend(watch, child, is_new);
	}
}

static void
scan(struct watch *watch)
{
	if (globs_reach(&watch->globs, ""))
		descend(watch, "", false);
	if (globs_reach(&watch->globs, "/"))
		descend(watch, "/", false);
}

/* No watch covers the parent of the service's directory. */
static void
on_retry(void *context)
{
	descend(context, "", true);
}

static void
drop_directory(struct watcher *watcher, struct watched_dir *directory)
{
	for (size_t i = 0; i < directory->count; i++)
		if (directory->views[i].path[0] == '\0')
			callback_after(&directory->views[i].watch->retry, 0);
	tdelete(directory, &watcher->directories, compare_ids);
	free_directory(directory);
}

/*
 * Drops a watch's views at and below a path, or all of them if that is NULL.
 * The kernel's watches follow a moved directory, whose path is lost.
 */
static void
forget_below(const void *node, VISIT visit, void *context)
{
	struct watched_dir *directory = *(struct watched_dir *const *)node;
	const struct dir_view *gone = context;

	if (visit != postorder && visit != leaf)
		return;
	for (size_t i = directory->count; i-- > 0;) {
		struct dir_view *view = &directory->views[i];

		if (view->watch != gone->watch ||
		    (gone->path != NULL &&
		     !path_within(view->path, gone->path)))
			continue;
		if (view->matched && gone->path != NULL)
			mark_changed(view->watch, gone->path);
		free(view->path);
		*view = directory->views[--directory->count];
		if (directory->count == 0)
			inotify_rm_watch(gone->watch->watcher->fd,
			                 directory->id);
	}
}

static void
apply(struct dir_view *view, const struct inotify_event *event)
{
	struct watch *watch = view->watch;
	auto_free char *path = join(view->path, event->name);

	if (strcmp(event->name, NAME_LOGS) == 0)
		return;
	if (globs_match(&watch->globs, path)) {
		view->matched = true;
		mark_changed(watch, path);
	}
	if ((event->mask & IN_ISDIR) == 0 || !globs_reach(&watch->globs, path))
		return;
	if ((event->mask & (IN_CREATE | IN_MOVED_TO)) != 0)
		descend(watch, path, true);
	else if ((event->mask & IN_MOVED_FROM) != 0)
		twalk_r(watch->watcher->directories, forget_below,
		        &(struct dir_view){.watch = watch, .path = path});
}

static void
handle(struct watcher *watcher, const struct inotify_event *event)
{
	struct watched_dir *directory = find_directory(watcher, event->wd);

	if ((event->mask & IN_Q_OVERFLOW) != 0) {
		struct watch *watch;

		LIST_FOREACH(watch, &watcher->watches, link) {
			scan(watch);
			mark_changed(watch, "many files");
		}
	} else if (directory != NULL && (event->mask & IN_IGNORED) != 0) {
		drop_directory(watcher, directory);
	} else if (directory != NULL && event->len > 0) {
		for (size_t i = 0; i < directory->count; i++)
			apply(&directory->views[i], event);
	}
}

void
watcher_read(void *context)
{
	struct watcher *watcher = context;
	_Alignas(struct inotify_event) char events[16384];
	ssize_t len = watcher->fd >= 0
	                      ? read(watcher->fd, events, sizeof(events))
	                      : 0;

	INOTIFY_FOREACH(event, events, len)
		handle(watcher, event);
}

static void
on_quiet(void *context)
{
	struct watch *watch = context;
	auto_free char *path = debounce_take(&watch->debounce);

	await_due(watch);
	if (path != NULL)
		watch->done(watch->context, path);
}

bool
watch_has_changes(const struct watch *watch)
{
	return watch != NULL && debounce_due_ms(&watch->debounce) != 0;
}

void
watch_spawned(struct watch *watch)
{
	if (watch == NULL)
		return;
	debounce_spawned(&watch->debounce, clock_steady_ms());
	await_due(watch);
}

const char *
watch_suspect(const struct watch *watch)
{
	return watch != NULL ? watch->debounce.suspect : NULL;
}

static uint64_t
hash_of(const struct service_config *service)
{
	auto_buf struct buf text = {0};

	buf_puts(&text, service->dir != NULL ? service->dir : "");
	for (size_t i = 0; i < service->watch.count; i++)
		buf_printf(&text, "%c%s", 0, service->watch.items[i]);
	return span_hash(buf_span(&text));
}

static bool
open_inotify(struct watcher *watcher)
{
	if (watcher->fd >= 0)
		return true;
	watcher->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (watcher->fd >= 0)
		callback_on(&watcher->readable, watcher->fd, EV_READ);
	else
		runtime_note(watcher->runtime, NULL, "cannot watch files: %s",
		             strerror(errno));
	return watcher->fd >= 0;
}

struct watch *
watch_renew(struct watch *old, struct watcher *watcher,
            const struct lifecycle *life, watch_fn *changed, void *context)
{
	const struct service_config *service = life->config;

	if (old != NULL && old->hash == hash_of(service))
		return old;
	watch_free(old);
	if (service->watch.count == 0 || !open_inotify(watcher))
		return NULL;

	struct event_base *loop = watcher->runtime->loop;
	struct watch *watch = xmalloc(sizeof(*watch));

	*watch = (struct watch){
		.watcher = watcher,
		.service = life,
		.hash = hash_of(service),
		.done = changed,
		.context = context,
		.quiet = callback_make(loop, on_quiet, watch),
		.retry = callback_make(loop, on_retry, watch),
	};
	LIST_INSERT_HEAD(&watcher->watches, watch, link);
	for (size_t i = 0; i < service->watch.count; i++)
		if (!globs_add(&watch->globs, service->watch.items[i]))
			runtime_note(watcher->runtime, NULL,
			             "%s: watch[%zu] is past the limits in "
			             "atlas-dev(1)",
			             service->name, i);
	scan(watch);
	return watch;
}

void
watch_free(struct watch *watch)
{
	if (watch == NULL)
		return;
	twalk_r(watch->watcher->directories, forget_below,
	        &(struct dir_view){.watch = watch});
	LIST_REMOVE(watch, link);
	callback_free(&watch->quiet);
	callback_free(&watch->retry);
	globs_free(&watch->globs);
	debounce_free(&watch->debounce);
	free(watch);
}

struct watcher *
watcher_new(struct runtime *runtime)
{
	struct watcher *watcher = xmalloc(sizeof(*watcher));

	*watcher = (struct watcher){
		.runtime = runtime,
		.fd = -1,
		.readable = callback_make(runtime->loop, watcher_read, watcher),
	};
	return watcher;
}

void
watcher_free(struct watcher *watcher)
{
	tdestroy(watcher->directories, free_directory);
	callback_free(&watcher->readable);
	cleanup_close(&watcher->fd);
	free(watcher);
}
