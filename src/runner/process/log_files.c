#include "runner/process/log_files.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/glob.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define OPEN_MAX_FILES 128
#define DEPTH_MAX 16
#define ENTRIES_MAX 20000 /* that one scan looks at */

/* Changes are gathered for this long. Scans also find what inotify cannot. */
#define GATHER_MS 20
#define SCAN_MS 1000

/* A program may go on writing to a file that was rotated away. */
#define LINGER_MS 10000

/* A file that has not changed for this long is closed, until it grows. */
#define DORMANT_S (24 * 60 * 60)

#define DIR_EVENTS (IN_CREATE | IN_MOVED_TO | IN_ONLYDIR)

/* The start of a pattern that has no wildcard, and the rest of it. */
struct log_root {
	char *dir;
	struct globs globs;
};

struct followed_file {
	dev_t device;
	ino_t inode;
	off_t offset;    /* while it is closed */
	int fd;          /* the output's, or -1 */
	uint32_t number; /* of its stream */
	int watch;
	bool refused;
	int64_t seen_ms;
};

struct log_files {
	struct output *output;
	struct confinement *confinement;
	struct log_root *roots;
	size_t root_count;
	struct followed_file *files;
	size_t count;
	size_t open_count;
	bool warned_of_dir;
	int inotify;
	struct callback changed;
	struct callback timer;
	int64_t scan_due_ms;

	/* Of the scan under way. */
	int64_t now_ms;
	size_t entries;
	bool skip_old;
};

static bool
is_compressed(const char *path)
{
	static const char *const endings[] = {".gz", ".bz2", ".xz", ".zst",
	                                      ".zip"};

	for (size_t i = 0; i < ARRAY_LEN(endings); i++)
		if (span_ends(span_of(path), endings[i]))
			return true;
	return false;
}

static bool
is_beneath(int file, int dir)
{
	auto_free char *path = realpath(io_fd_path(file).text, NULL);
	auto_free char *top = realpath(io_fd_path(dir).text, NULL);

	return path != NULL && top != NULL && path_inside(top, path) != NULL;
}

/*
 * The service can make links, so all is asked of the open file and nothing of
 * its name. With a second link, no path tells what the file is.
 */
static int
open_permitted(const struct log_files *files, const struct followed_file *file,
               const char *path, struct error *err)
{
	auto_close int found = open(path, O_PATH | O_CLOEXEC);
	struct statfs system;
	struct stat stat;

	if (fstat(found, &stat) < 0 || fstatfs(found, &system) < 0 ||
	    stat.st_dev != file->device || stat.st_ino != file->inode ||
	    !S_ISREG(stat.st_mode) || stat.st_nlink == 0)
		return -1;
	if (stat.st_nlink > 1)
		error_set(err, "it has other hard links");
	else if (system.f_type == PROC_SUPER_MAGIC ||
	         system.f_type == SYSFS_MAGIC)
		error_set(err, "it is no log");
	else if (is_beneath(found, files->output->logger->dir->fd))
		error_set(err, "it is one of atlas's own");
	else if (files->open_count == OPEN_MAX_FILES)
		error_set(err, "%d files are followed already", OPEN_MAX_FILES);
	else if (confinement_permits(files->confinement, USE_READ,
	                             io_fd_path(found).text, err)) {
		int fd = open(io_fd_path(found).text,
		              O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		if (fd >= 0)
			return fd;
		error_sys(err, "cannot open it");
	}
	return -1;
}

/* The logger's reads move the offset here too, so the next logger goes on
 * there. */
static void
follow(struct log_files *files, struct followed_file *file, const char *path)
{
	auto_error struct error err = {0};

	file->fd = open_permitted(files, file, path, &err);
	file->refused = err.text != NULL;
	if (file->refused)
		output_say(files->output,
		           "atlas: warning: log_files: %s is not followed: %s",
		           path, err.text);
	if (file->fd < 0)
		return;
	lseek(file->fd, file->offset, SEEK_SET);
	file->watch = inotify_add_watch(files->inotify,
	                                io_fd_path(file->fd).text, IN_MODIFY);
	files->open_count++;
	file->number = output_add_file(files->output, file->fd);
}

static void
stop_following(struct log_files *files, struct followed_file *file)
{
	if (file->fd < 0)
		return;
	inotify_rm_watch(files->inotify, file->watch);
	file->offset = output_drop_file(files->output, file->number);
	file->fd = -1;
	files->open_count--;
}

static void
visit_file(struct log_files *files, const char *path, const struct stat *stat)
{
	bool dormant = stat->st_mtime < clock_wall_ms() / 1000 - DORMANT_S;
	size_t i = 0;

	while (i < files->count && (files->files[i].inode != stat->st_ino ||
	                            files->files[i].device != stat->st_dev))
		i++;
	if (i == files->count)
		*array_push(files->files,
		            files->count) = (struct followed_file){
			.device = stat->st_dev,
			.inode = stat->st_ino,
			.offset =
				files->skip_old || dormant ? stat->st_size : 0,
			.fd = -1};

	struct followed_file *file = &files->files[i];
	file->seen_ms = files->now_ms;
	if (dormant)
		stop_following(files, file);
	else if (file->fd < 0 && !file->refused)
		follow(files, file, path);
}

/* Even the names in a hidden directory are not to reach the log. */
static bool
may_list(struct log_files *files, DIR *dir)
{
	auto_error struct error err = {0};

	if (confinement_permits(files->confinement, USE_READ,
	                        io_fd_path(dirfd(dir)).text, &err))
		return true;
	if (!files->warned_of_dir)
		output_say(files->output, "atlas: warning: log_files: %s",
		           err.text);
	files->warned_of_dir = true;
	return false;
}

/* below is the directory's path from the root's, and empty or ends in a slash.
 */
static void
visit_dir(struct log_files *files, const struct log_root *root,
          const char *below, int depth)
{
	auto_free char *path = xasprintf("%s/%s", root->dir, below);
	auto_dir DIR *dir = depth < DEPTH_MAX ? opendir(path) : NULL;
	struct stat stat;

	if (dir == NULL || !may_list(files, dir))
		return;
	inotify_add_watch(files->inotify, path, DIR_EVENTS);
	for (const struct dirent *entry; files->entries++ < ENTRIES_MAX &&
	                                 (entry = dir_next(dir)) != NULL;) {
		auto_free char *name = xasprintf("%s%s", below, entry->d_name);
		bool matches = globs_match(&root->globs, name);

		if (!(matches || globs_reach(&root->globs, name)) ||
		    fstatat(dirfd(dir), entry->d_name, &stat, 0) < 0)
			continue;

		auto_free char *next =
			S_ISDIR(stat.st_mode)
				? xasprintf("%s/", name)
				: xasprintf("%s%s", path, entry->d_name);
		if (S_ISDIR(stat.st_mode))
			visit_dir(files, root, next, depth + 1);
		else if (S_ISREG(stat.st_mode) && matches &&
		         !is_compressed(name))
			visit_file(files, next, &stat);
	}
}

/* An inode that is not open may become another file's at any time. */
static bool
is_gone(const struct log_files *files, const struct followed_file *file)
{
	struct stat stat;

	if (file->seen_ms == files->now_ms)
		return false;
	return file->fd < 0 || fstat(file->fd, &stat) < 0 ||
	       (files->now_ms - file->seen_ms >= LINGER_MS &&
	        clock_wall_ms() - (int64_t)stat.st_mtime * 1000 >= LINGER_MS) ||
	       (files->open_count > OPEN_MAX_FILES / 2 &&
	        lseek(file->fd, 0, SEEK_CUR) >= stat.st_size);
}

void
log_files_scan(struct log_files *files)
{
	size_t kept = 0;

	if (files == NULL)
		return;
	/* What is left of a rotated file comes before its successor. */
	output_read_files(files->output);
	files->now_ms = clock_steady_ms() > files->now_ms ? clock_steady_ms()
	                                                  : files->now_ms + 1;
	files->entries = 0;
	for (size_t i = 0; i < files->root_count; i++)
		visit_dir(files, &files->roots[i], "", 0);
	for (size_t i = 0; i < files->count; i++)
		if (is_gone(files, &files->files[i]))
			stop_following(files, &files->files[i]);
		else
			files->files[kept++] = files->files[i];
	files->count = kept;
	files->scan_due_ms = files->now_ms + SCAN_MS;
	callback_after(&files->timer, SCAN_MS);
	if (files->inotify >= 0)
		callback_on(&files->changed, files->inotify, EV_READ);
}

static void
on_timer(void *context)
{
	struct log_files *files = context;
	int64_t left_ms = files->scan_due_ms - clock_steady_ms();

	if (left_ms <= 0) {
		log_files_scan(files);
		return;
	}
	callback_after(&files->timer, left_ms);
	if (files->inotify >= 0)
		callback_on(&files->changed, files->inotify, EV_READ);
}

static void
on_changed(void *context)
{
	struct log_files *files = context;
	_Alignas(struct inotify_event) char events[4096];
	ssize_t len = read(files->inotify, events, sizeof(events));
	bool appeared = false;

	INOTIFY_FOREACH(event, events, len)
		appeared |= (event->mask & (IN_MODIFY | IN_IGNORED)) == 0;
	if (appeared)
		log_files_scan(files);
	else
		output_read_files(files->output);
	callback_cancel(&files->changed);
	callback_after(&files->timer, GATHER_MS);
}

static void
add_root(struct log_files *files, const char *pattern, const char *dir)
{
	const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?[{\\"));
	int len = slash != NULL ? (int)(slash + 1 - pattern) : 0;
	auto_free char *start =
		pattern[0] == '/'
			? xstrndup(pattern, (size_t)len)
			: xasprintf("%s%s%.*s", dir,
	                            span_ends(span_of(dir), "/") ? "" : "/",
	                            len, pattern);
	struct log_root *root = array_push(files->roots, files->root_count);

	root->dir = confinement_host_path(files->confinement, start);
	if (span_ends(span_of(root->dir), "/"))
		root->dir[strlen(root->dir) - 1] = '\0';
	globs_add(&root->globs, pattern[len] != '\0' ? pattern + len : "*");
}

static void
free_roots(struct log_files *files)
{
	for (size_t i = 0; i < files->root_count; i++) {
		free(files->roots[i].dir);
		globs_free(&files->roots[i].globs);
	}
	free(steal(&files->roots));
	files->root_count = 0;
	confinement_free(&files->confinement);
}

void
log_files_configure(struct log_files *files, struct text_list patterns,
                    const char *dir, struct confinement *confinement)
{
	free_roots(files);
	files->confinement = confinement;
	files->warned_of_dir = false;
	for (size_t i = 0; i < patterns.count; i++)
		add_root(files, patterns.items[i], dir);
	/* The new rules may allow more, or less. */
	for (size_t i = 0; i < files->count; i++) {
		stop_following(files, &files->files[i]);
		files->files[i].refused = false;
	}
	files->skip_old = true;
	log_files_scan(files);
	files->skip_old = false;
}

struct log_files *
log_files_new(struct output *output)
{
	struct event_base *loop = output->logger->loop;
	struct log_files *files = xmalloc(sizeof(*files));

	*files = (struct log_files){
		.output = output,
		.inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
		.changed = callback_make(loop, on_changed, files),
		.timer = callback_make(loop, on_timer, files),
	};
	return files;
}

void
log_files_free(struct log_files *files)
{
	if (files == NULL)
		return;
	for (size_t i = 0; i < files->count; i++)
		stop_following(files, &files->files[i]);
	free_roots(files);
	callback_free(&files->changed);
	callback_free(&files->timer);
	cleanup_close(&files->inotify);
	free(files->files);
	free(files);
}
