#include "runner/edits/edit_watch.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/project/names.h"
#include "runner/edits/source_file.h"

#include <fcntl.h>
#include <search.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/stat.h>

#define EVENTS                                                           \
	(IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR | \
	 IN_EXCL_UNLINK)

#define DIRS_MAX 50000
#define DIRS_A_TURN 100
#define GITIGNORE_MAX (64 << 10)
#define READS_A_TURN 64
#define REST_MS 10 /* between batches */

/* A data file that changes this often in a row is a program's, not an edit. */
#define REPEATS_MAX 4
#define REPEAT_MS 1200

/* A .gitignore, and those above it. */
struct ignore_file {
	struct ignore_file *parent;
	struct ignore_file *next; /* of all, to free them */
	size_t dir_len;
	struct buf rules;
};

struct source_dir {
	int id;
	char *path;
	struct ignore_file *ignores;
	bool is_new;   /* its files came before its watch did */
	bool is_extra; /* to be left alone if it is watched already */
};

struct edit_watch {
	struct runtime *runtime;
	struct edit_listener listener;
	int fd;
	int check_id; /* the watch on NAME_CHECK, or -1 */
	struct callback readable, rest, walk;
	void *dirs; /* a tsearch(3) tree */
	size_t dir_count, dir_max;
	struct source_dir *queue; /* still to be watched */
	size_t queued;
	struct ignore_file *ignore_files;
	bool partial;

	char *paths[EDITS_MAX]; /* not told yet */
	size_t path_count;
	int64_t first_ms;
	bool asked;
	struct {
		uint64_t hash;
		int64_t at_ms;
		unsigned count;
	} repeats[64];
};

static int
compare_ids(const void *a, const void *b)
{
	const struct source_dir *left = a, *right = b;

	return COMPARE(left->id, right->id);
}

static struct source_dir *
find_dir(const struct edit_watch *watch, int id)
{
	struct source_dir **found = tfind(&(struct source_dir){.id = id},
	                                  &watch->dirs, compare_ids);

	return found != NULL ? *found : NULL;
}

static void
free_dir(void *dir)
{
	free(((struct source_dir *)dir)->path);
	free(dir);
}

static bool
repeats_itself(struct edit_watch *watch, const char *path)
{
	uint64_t hash = span_hash(span_of(path));
	int64_t now = clock_steady_ms();
	typeof(watch->repeats[0]) *slot =
		&watch->repeats[hash % ARRAY_LEN(watch->repeats)];

	slot->count = slot->hash == hash && now - slot->at_ms < REPEAT_MS
	                      ? slot->count + 1
	                      : 0;
	slot->hash = hash;
	slot->at_ms = now;
	return slot->count > REPEATS_MAX;
}

static void
note_edit(struct edit_watch *watch, const char *dir, const char *name)
{
	if (source_is_scratch(name))
		return;

	auto_free char *path = xasprintf("%s/%s", dir, name);
	bool is_code = language_of_file(name) != 0;
	size_t slot = watch->path_count;

	for (size_t i = 0; i < watch->path_count; i++)
		if (strcmp(watch->paths[i], path) == 0)
			return;
	if (!is_code && repeats_itself(watch, path))
		return;
	if (slot == EDITS_MAX && !is_code)
		return;
	if (slot == 0)
		watch->first_ms = clock_steady_ms();
	if (slot == EDITS_MAX)
		free(watch->paths[slot = span_hash(span_of(path)) % EDITS_MAX]);
	else
		watch->path_count++;
	watch->paths[slot] = steal(&path);
}

static void
apply_ignores(const struct ignore_file *file, const char *path, bool *ignored)
{
	if (file == NULL)
		return;
	apply_ignores(file->parent, path, ignored);
	source_apply_gitignore(buf_span(&file->rules), path + file->dir_len + 1,
	                       ignored);
}

static void
enqueue(struct edit_watch *watch, struct source_dir dir)
{
	*array_push(watch->queue, watch->queued) = dir;
	callback_after(&watch->walk, 0);
}

static bool
is_followed(const struct source_dir *parent, const char *name)
{
	auto_free char *path = xasprintf("%s/%s", parent->path, name);
	bool ignored = false;

	if (name[0] == '.' || strcmp(name, "node_modules") == 0 ||
	    strcmp(name, "__pycache__") == 0 ||
	    span_starts(span_of(name), "pytest-cache-files-"))
		return false;
	apply_ignores(parent->ignores, path, &ignored);
	return !ignored;
}

static void
enqueue_child(struct edit_watch *watch, const struct source_dir *parent,
              const char *name, bool is_new)
{
	if (is_followed(parent, name))
		enqueue(watch,
		        (struct source_dir){
				.path = xasprintf("%s/%s", parent->path, name),
				.ignores = parent->ignores,
				.is_new = is_new});
}

static void
read_ignores(struct edit_watch *watch, struct source_dir *dir, int fd)
{
	struct ignore_file file = {.parent = dir->ignores,
	                           .next = watch->ignore_files,
	                           .dir_len = strlen(dir->path)};
	auto_close int rules =
		openat(fd, ".gitignore",
	               O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (rules < 0)
		return;
	io_read_all(rules, GITIGNORE_MAX, &file.rules);
	dir->ignores = watch->ignore_files = xmalloc(sizeof(file));
	*dir->ignores = file;
}

/* A virtual environment, or a cache that says so, as Cargo's target does. */
static bool
is_generated(int dir)
{
	return faccessat(dir, "pyvenv.cfg", F_OK, 0) == 0 ||
	       faccessat(dir, "CACHEDIR.TAG", F_OK, 0) == 0;
}

/* A directory that was moved keeps its watch, and gets its new path here. */
static struct source_dir *
add_watch(struct edit_watch *watch, const struct source_dir *wanted)
{
	int id = watch->dir_count < watch->dir_max
	                 ? inotify_add_watch(watch->fd, wanted->path, EVENTS)
	                 : -1;
	struct source_dir *dir = find_dir(watch, id);

	if (id < 0) {
		watch->partial |=
			watch->dir_count >= watch->dir_max || errno == ENOSPC;
		return NULL;
	}
	if (dir != NULL && wanted->is_extra)
		return NULL;
	if (dir == NULL) {
		dir = xcalloc(1, sizeof(*dir));
		dir->id = id;
		xcheck(tsearch(dir, &watch->dirs, compare_ids));
		watch->dir_count++;
	}
	free(dir->path);
	dir->path = xstrdup(wanted->path);
	dir->ignores = wanted->ignores;
	return dir;
}

static void
visit(struct edit_watch *watch, const struct source_dir *wanted)
{
	auto_dir DIR *listing = opendir(wanted->path);

	if (listing == NULL)
		return;

	bool is_root = strcmp(wanted->path, watch->runtime->project->root) == 0;
	struct source_dir *dir = is_root || !is_generated(dirfd(listing))
	                                 ? add_watch(watch, wanted)
	                                 : NULL;

	if (dir == NULL)
		return;
	read_ignores(watch, dir, dirfd(listing));
	DIR_FOREACH(entry, listing) {
		if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)
			enqueue_child(watch, dir, entry->d_name,
			              wanted->is_new);
		else if (wanted->is_new)
			note_edit(watch, dir->path, entry->d_name);
	}
}

static void
handle(struct edit_watch *watch, const struct inotify_event *event)
{
	struct source_dir *dir = find_dir(watch, event->wd);
	const char *root = watch->runtime->project->root;

	if (event->mask & IN_Q_OVERFLOW) {
		watch->asked = true;
		enqueue(watch, (struct source_dir){.path = xstrdup(root)});
	} else if (event->wd == watch->check_id) {
		watch->asked = true;
		if (event->mask & IN_IGNORED)
			watch->check_id = -1;
	} else if (dir != NULL && (event->mask & IN_IGNORED)) {
		tdelete(dir, &watch->dirs, compare_ids);
		free_dir(dir);
		watch->dir_count--;
	} else if (dir != NULL && (event->mask & IN_ISDIR)) {
		if (event->mask & (IN_CREATE | IN_MOVED_TO))
			enqueue_child(watch, dir, event->name, true);
		else if ((event->mask & IN_MOVED_FROM) &&
		         is_followed(dir, event->name))
			note_edit(watch, dir->path, event->name);
	} else if (dir != NULL && event->len > 0 &&
	           !(event->mask & IN_CREATE)) {
		note_edit(watch, dir->path, event->name);
	}
}

/* True if nothing is left to read. */
static bool
read_events(struct edit_watch *watch)
{
	_Alignas(struct inotify_event) char events[16384];

	for (int reads = 0; reads < READS_A_TURN; reads++) {
		ssize_t len = read(watch->fd, events, sizeof(events));

		if (len <= 0)
			return true;
		INOTIFY_FOREACH(event, events, len)
			handle(watch, event);
	}
	return false;
}

static void
on_readable(void *context)
{
	struct edit_watch *watch = context;
	bool drained = read_events(watch);
	int64_t asked_us = clock_read_us(CLOCK_MONOTONIC);

	/* Once more, for any edit that came before asked_us. */
	drained = drained && (!watch->asked || read_events(watch));
	if (watch->path_count > 0) {
		watch->listener.edited(watch->listener.context, watch->paths,
		                       watch->path_count, watch->first_ms);
		while (watch->path_count > 0)
			free(watch->paths[--watch->path_count]);
		callback_cancel(&watch->readable);
		callback_after(&watch->rest, REST_MS);
	}
	if (watch->asked && drained && watch->queued == 0) {
		watch->asked = false;
		watch->listener.check_asked(watch->listener.context, asked_us);
	}
}

static void
on_rested(void *context)
{
	struct edit_watch *watch = context;

	callback_on(&watch->readable, watch->fd, EV_READ);
}

/* A few directories at a time, lest a large project stall the loop. */
static void
walk_some(struct edit_watch *watch)
{
	for (int i = 0; i < DIRS_A_TURN && watch->queued > 0; i++) {
		struct source_dir wanted = watch->queue[--watch->queued];

		visit(watch, &wanted);
		free(wanted.path);
	}
}

static void
on_walk(void *context)
{
	struct edit_watch *watch = context;

	walk_some(watch);
	if (watch->queued > 0)
		callback_after(&watch->walk, 0);
	else
		on_readable(watch);
}

void
edit_watch_catch_up(struct edit_watch *watch)
{
	if (watch == NULL)
		return;
	read_events(watch);
	if (watch->queued == 0 && watch->path_count == 0 && !watch->asked)
		return;
	walk_some(watch);
	on_readable(watch);
}

void
edit_watch_add(struct edit_watch *watch, const char *dir)
{
	if (watch == NULL)
		return;
	/* The queue is taken from its end, and the project's own walk comes
	 * first. */
	enqueue(watch, (struct source_dir){0});
	memmove(watch->queue + 1, watch->queue,
	        (watch->queued - 1) * sizeof(*watch->queue));
	watch->queue[0] =
		(struct source_dir){.path = xstrdup(dir), .is_extra = true};
}

bool
edit_watch_recover(struct edit_watch *watch)
{
	if (watch == NULL || watch->check_id >= 0)
		return watch != NULL;

	auto_close int fd =
		logdir_file(&watch->runtime->dir, NAME_CHECK, O_RDONLY);

	if (fd >= 0)
		watch->check_id = inotify_add_watch(
			watch->fd, io_fd_path(fd).text, IN_OPEN);
	return watch->check_id >= 0;
}

bool
edit_watch_is_partial(const struct edit_watch *watch)
{
	return watch != NULL && watch->partial;
}

/* The services' own watchers draw on the same allowance, and need it more. */
static size_t
dirs_allowed(void)
{
	auto_buf struct buf text = {0};
	uint64_t limit;

	io_read_file(AT_FDCWD, "/proc/sys/fs/inotify/max_user_watches", 64,
	             &text);
	return span_to_u64(span_trim(buf_span(&text)), &limit)
	               ? MIN(limit / 4, DIRS_MAX)
	               : DIRS_MAX;
}

struct edit_watch *
edit_watch_new(struct runtime *runtime, struct edit_listener listener)
{
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	if (fd < 0)
		return NULL;

	struct edit_watch *watch = xmalloc(sizeof(*watch));

	*watch = (struct edit_watch){
		.runtime = runtime,
		.listener = listener,
		.fd = fd,
		.check_id = -1,
		.dir_max = dirs_allowed(),
		.readable = callback_make(runtime->loop, on_readable, watch),
		.rest = callback_make(runtime->loop, on_rested, watch),
		.walk = callback_make(runtime->loop, on_walk, watch),
	};
	on_rested(watch);
	edit_watch_add(watch, runtime->project->root);
	return watch;
}

void
edit_watch_free(struct edit_watch *watch)
{
	if (watch == NULL)
		return;
	while (watch->ignore_files != NULL) {
		auto_free struct ignore_file *file = watch->ignore_files;

		watch->ignore_files = file->next;
		buf_free(&file->rules);
	}
	while (watch->queued > 0)
		free(watch->queue[--watch->queued].path);
	while (watch->path_count > 0)
		free(watch->paths[--watch->path_count]);
	tdestroy(watch->dirs, free_dir);
	callback_free(&watch->readable);
	callback_free(&watch->rest);
	callback_free(&watch->walk);
	close(watch->fd);
	free(watch->queue);
	free(watch);
}
