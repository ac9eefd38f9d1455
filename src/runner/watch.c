#include "runner/watch.h"
#include "atlas/base/alloc.h"
#include "atlas/base/glob.h"
#include "atlas/project/names.h"
#include "runner/runner.h"

#include <dirent.h>
#include <limits.h>
#include <search.h>
#include <sys/inotify.h>
#include <sys/stat.h>

/* A save, a checkout or a formatter touches many files in a row. */
#define QUIET_MS 200
#define RETRY_MS 1000

#define EVENTS (IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR)

/* One service's globs. Paths are as the globs see them: from its directory. */
struct watch {
	struct watcher *watcher;
	struct service *service;
	struct globs globs;
	char *changed;   /* the first path since the last restart */
	uint32_t spawns; /* the service's, at the last change */
	bool warned;
	struct callback quiet;
	struct callback retry; /* while the service's directory is missing */
};

/* One inotify watch. Services may know the directory by different paths. */
struct directory {
	int id;
	struct view {
		struct watch *watch;
		char *path;
		bool matched; /* something in it has */
	} * views;
	size_t count;
};

/* One inotify instance serves all, as a user may have only 128. */
struct watcher {
	int fd;
	struct callback readable;
	void *directories; /* a tsearch(3) tree */
	struct watch *watches;
	size_t count;
};

static int
compare_ids(const void *a, const void *b)
{
	const struct directory *left = a, *right = b;

	return (left->id > right->id) - (left->id < right->id);
}

static struct directory *
find_directory(const struct watcher *watcher, int id)
{
	struct directory **found = tfind(&(struct directory){.id = id},
	                                 &watcher->directories, compare_ids);

	return found != NULL ? *found : NULL;
}

static void
free_directory(void *pointer)
{
	struct directory *directory = pointer;

	for (size_t i = 0; i < directory->count; i++)
		free(directory->views[i].path);
	free(directory->views);
	free(directory);
}

/* Adds it if need be. It stays in place until the next is added. */
static struct view *
find_view(struct watch *watch, int id, const char *path)
{
	struct directory *directory = find_directory(watch->watcher, id);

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
		(struct view){.watch = watch, .path = xstrdup(path)};
	return &directory->views[directory->count - 1];
}

static char *
join(const char *dir, const char *name)
{
	bool bare = dir[0] == '\0' || strcmp(dir, "/") == 0;

	return xasprintf("%s%s%s", dir, bare ? "" : "/", name);
}

static void
notice(struct watch *watch, const char *path)
{
	if (watch->changed == NULL)
		watch->changed = xstrdup(path);
	watch->spawns = watch->service->spawns;
	callback_after(&watch->quiet, QUIET_MS);
}

static void
warn_once(struct watch *watch, const char *place)
{
	if (errno == ENOENT || errno == ENOTDIR || errno == EACCES ||
	    watch->warned)
		return;
	watch->warned = true;
	feed_warning(watch->service->runner, "%s: cannot watch %s: %s",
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
	DIR *dir = id >= 0 ? opendir(place) : NULL;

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
				notice(watch, child);
		}
		if ((spelt || entry->d_type == DT_DIR ||
		     entry->d_type == DT_UNKNOWN) &&
		    globs_reach(&watch->globs, child))
			descend(watch, child, is_new);
	}
	closedir(dir);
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
drop_directory(struct watcher *watcher, struct directory *directory)
{
	for (size_t i = 0; i < directory->count; i++)
		if (directory->views[i].path[0] == '\0')
			callback_after(&directory->views[i].watch->retry, 0);
	tdelete(directory, &watcher->directories, compare_ids);
	free_directory(directory);
}

/* The kernel's watches follow a moved directory, whose path is lost. */
static void
forget_below(const void *node, VISIT visit, void *context)
{
	struct directory *directory = *(struct directory *const *)node;
	const struct view *gone = context;
	size_t len = strlen(gone->path);

	if (visit != postorder && visit != leaf)
		return;
	for (size_t i = directory->count; i-- > 0;) {
		struct view *view = &directory->views[i];

		if (view->watch != gone->watch ||
		    strncmp(view->path, gone->path, len) != 0 ||
		    strchr("/", view->path[len]) == NULL)
			continue;
		if (view->matched)
			notice(view->watch, gone->path);
		free(view->path);
		*view = directory->views[--directory->count];
	}
}

static void
apply(struct view *view, const struct inotify_event *event)
{
	struct watch *watch = view->watch;
	auto_free char *path = join(view->path, event->name);

	if (strcmp(event->name, NAME_LOGS) == 0)
		return;
	if (globs_match(&watch->globs, path)) {
		view->matched = true;
		notice(watch, path);
	}
	if ((event->mask & IN_ISDIR) == 0 || !globs_reach(&watch->globs, path))
		return;
	if ((event->mask & (IN_CREATE | IN_MOVED_TO)) != 0)
		descend(watch, path, true);
	else if ((event->mask & IN_MOVED_FROM) != 0)
		twalk_r(watch->watcher->directories, forget_below,
		        &(struct view){.watch = watch, .path = path});
}

static void
handle(struct watcher *watcher, const struct inotify_event *event)
{
	struct directory *directory = find_directory(watcher, event->wd);

	if ((event->mask & IN_Q_OVERFLOW) != 0) {
		for (size_t i = 0; i < watcher->count; i++) {
			scan(&watcher->watches[i]);
			notice(&watcher->watches[i], "many files");
		}
	} else if (directory != NULL && (event->mask & IN_IGNORED) != 0) {
		drop_directory(watcher, directory);
	} else if (directory != NULL && event->len > 0) {
		for (size_t i = 0; i < directory->count; i++)
			apply(&directory->views[i], event);
	}
}

static void
on_readable(void *context)
{
	struct watcher *watcher = context;
	_Alignas(struct inotify_event) char events[16384];
	ssize_t len = read(watcher->fd, events, sizeof(events));

	for (ssize_t at = 0; at < len;) {
		const struct inotify_event *event = (void *)(events + at);

		handle(watcher, event);
		at += (ssize_t)(sizeof(*event) + event->len);
	}
}

/*
 * A change also revives a service that failed or finished, but no other. A copy
 * that has been spawned since, or is about to be, has seen it.
 */
static void
on_quiet(void *context)
{
	struct watch *watch = context;
	struct service *service = watch->service;
	auto_free char *path = steal(&watch->changed);
	const struct action *action = action_pausing(service);

	if (service->runner->stopping || service->spawns != watch->spawns ||
	    service->phase == PHASE_CLEARING ||
	    !(service_is_active(service) || service->phase == PHASE_FAILED ||
	      service->phase == PHASE_DONE))
		return;
	feed_note(service->runner, service->config->name, "%s changed", path);
	if (action != NULL)
		service_suspend(service, action);
	else
		service_restart(service);
}

static void
add_watch(struct watcher *watcher, struct service *service)
{
	struct watch *watch = &watcher->watches[watcher->count++];
	struct text_list patterns = service->config->watch;

	watch->watcher = watcher;
	watch->service = service;
	watch->quiet = callback_make(service->runner->loop, on_quiet, watch);
	watch->retry = callback_make(service->runner->loop, on_retry, watch);
	for (size_t i = 0; i < patterns.count; i++)
		if (!globs_add(&watch->globs, patterns.items[i]))
			feed_warning(service->runner,
			             "%s: watch[%zu] is past the limits in "
			             "atlas-dev(1)",
			             service->config->name, i);
	scan(watch);
}

struct watcher *
watcher_new(struct runner *runner)
{
	size_t wanted = 0;

	for (size_t i = 0; i < runner->service_count; i++)
		wanted += runner->services[i]->config->watch.count > 0;
	if (wanted == 0)
		return NULL;

	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (fd < 0) {
		feed_warning(runner, "cannot watch files: %s", strerror(errno));
		return NULL;
	}

	struct watcher *watcher = xcalloc(1, sizeof(*watcher));

	watcher->fd = fd;
	watcher->watches = xcalloc(wanted, sizeof(*watcher->watches));
	watcher->readable = callback_make(runner->loop, on_readable, watcher);
	callback_on(&watcher->readable, fd, EV_READ);
	for (size_t i = 0; i < runner->service_count; i++)
		if (runner->services[i]->config->watch.count > 0)
			add_watch(watcher, runner->services[i]);
	return watcher;
}

void
watcher_free(struct watcher *watcher)
{
	if (watcher == NULL)
		return;
	for (size_t i = 0; i < watcher->count; i++) {
		callback_free(&watcher->watches[i].quiet);
		callback_free(&watcher->watches[i].retry);
		globs_free(&watcher->watches[i].globs);
		free(watcher->watches[i].changed);
	}
	tdestroy(watcher->directories, free_directory);
	callback_free(&watcher->readable);
	close(watcher->fd);
	free(watcher->watches);
	free(watcher);
}
