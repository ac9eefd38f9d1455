#include "confine/private_dirs.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "confine/path_rules.h"
#include "confine/places.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#define DEPTH_MAX 32

/* A stack's directory in one parent. Each of its users has a shared lock. */
struct held_dir {
	char *path;
	int fd;
};

static struct {
	struct held_dir *items;
	size_t count;
	pid_t holder;
} held;

char *
private_dirs_top(const char *parent)
{
	auto_free char *name = xasprintf("atlas-%ju", (uintmax_t)geteuid());

	return path_resolve(parent, name);
}

/* bubblewrap's mount points for files are empty and read-only. */
static bool
holds_data(const struct stat *stat)
{
	return S_ISREG(stat->st_mode) &&
	       (stat->st_size > 0 || (stat->st_mode & S_IWUSR) != 0);
}

/*
 * Whether a tree has only directories, sockets, links and mount points. A
 * command has written it, so no link is followed.
 */
static bool
sweep(int parent, const char *name, int depth, bool remove)
{
	struct stat stat;

	if (fstatat(parent, name, &stat, AT_SYMLINK_NOFOLLOW) < 0 ||
	    holds_data(&stat) || depth > DEPTH_MAX)
		return false;
	if (!S_ISDIR(stat.st_mode))
		return !remove || unlinkat(parent, name, 0) == 0;

	auto_close int fd = openat(
		parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	auto_dir DIR *dir = dir_open_at(fd, ".");

	DIR_FOREACH(entry, dir)
		if (!sweep(fd, entry->d_name, depth + 1, remove))
			return false;
	return dir != NULL &&
	       (!remove || unlinkat(parent, name, AT_REMOVEDIR) == 0);
}

/* All or nothing, since a database needs its empty directories too. */
static void
remove_unused(void)
{
	for (size_t i = 0; i < held.count && held.holder == getpid(); i++) {
		const struct held_dir *dir = &held.items[i];

		if (flock(dir->fd, LOCK_EX | LOCK_NB) == 0 &&
		    sweep(AT_FDCWD, dir->path, 0, false))
			sweep(AT_FDCWD, dir->path, 0, true);
	}
}

static struct held_dir *
held_dir_of(const char *path)
{
	for (size_t i = 0; i < held.count; i++)
		if (strcmp(held.items[i].path, path) == 0)
			return &held.items[i];
	if (held.count == 0)
		atexit(remove_unused);
	held.holder = getpid();
	*array_push(held.items, held.count) =
		(struct held_dir){xstrdup(path), -1};
	return &held.items[held.count - 1];
}

/* It may be removed while we wait for the lock, or later by a tmp cleaner. */
static bool
hold(const char *path, struct error *err)
{
	struct held_dir *dir = held_dir_of(path);
	auto_free char *within = xasprintf("%s/", path);

	for (struct stat stat; dir->fd < 0 || (fstat(dir->fd, &stat) == 0 &&
	                                       stat.st_nlink == 0);) {
		cleanup_close(&dir->fd);
		if (!make_parents(within, 0700, err))
			return false;
		dir->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (dir->fd < 0 && errno != ENOENT)
			return error_sys(err, "cannot open %s", path);
		TEMP_FAILURE_RETRY(flock(dir->fd, LOCK_SH));
	}
	return true;
}

static bool
make_own(const char *path)
{
	struct stat stat;

	mkdir(path, 0700);
	return lstat(path, &stat) == 0 && S_ISDIR(stat.st_mode) &&
	       stat.st_uid == geteuid() && (stat.st_mode & 077) == 0;
}

char *
private_dir_make(const char *parent, const char *root, const char *name,
                 struct error *err)
{
	auto_free char *given =
		xasprintf("%s/atlas-%ju", parent, (uintmax_t)geteuid());
	/* Another user may have taken that name. */
	auto_free char *stacks =
		make_own(given) ? steal(&given) : state_path("stacks");
	auto_free char *stack = xasprintf("%s/%s", stacks, place_id(root).text);
	auto_free char *path = xasprintf("%s/%s", stack, name);

	if (!hold(stack, err))
		return NULL;
	/* As /tmp is, for a service of root's that changes its user. */
	if (mkdir(path, 0700) == 0)
		chmod(path, S_ISVTX | ACCESSPERMS);
	return path_resolve("/", path);
}
