#include "atlas/project/files.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/project/names.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/un.h>

/* O_NONBLOCK keeps a FIFO from holding the open. */
#define OPEN_FLAGS (O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

bool
files_trusted_owner(uid_t owner)
{
	return owner == geteuid() || owner == 0;
}

static bool
examine(int fd, struct statx *stat)
{
	return statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME,
	             stat) == 0;
}

static int64_t
to_ns(struct statx_timestamp time)
{
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool
check_regular(int fd, const char *name, bool one_link, struct file_info *info,
              struct error *err)
{
	struct statx stat;

	if (!examine(fd, &stat))
		return error_sys(err, "cannot examine %s", name);
	if (!S_ISREG(stat.stx_mode))
		return error_set(err, "%s is not a regular file", name);
	/* No link at all is a file that was replaced since it was opened. */
	if (one_link && stat.stx_nlink > 1)
		return error_set(err, "%s has more than one hard link", name);
	if (info != NULL)
		*info = (struct file_info){
			.device =
				makedev(stat.stx_dev_major, stat.stx_dev_minor),
			.inode = stat.stx_ino,
			.size = stat.stx_size,
			.modified_ns = to_ns(stat.stx_mtime),
			.born_ns = stat.stx_mask & STATX_BTIME
		                           ? to_ns(stat.stx_btime)
		                           : 0,
		};
	return true;
}

struct file_info
files_info(int fd)
{
	auto_error struct error err = {0};
	struct file_info info = {0};

	check_regular(fd, "it", false, &info, &err);
	return info;
}

static bool
is_users(int dir, const char *name, int flags)
{
	struct statx stat;

	return statx(dir, name, flags, STATX_UID, &stat) == 0 &&
	       stat.stx_uid == geteuid();
}

int
files_open_logs(const struct project *project, bool create, struct error *err)
{
	const int flags = O_RDONLY | O_DIRECTORY | OPEN_FLAGS;

	if (create && mkdirat(project->fd, NAME_LOGS, 0700) < 0 &&
	    errno != EEXIST) {
		error_sys(err, "cannot create %s/" NAME_LOGS, project->root);
		return -1;
	}

	auto_close int fd = openat(project->fd, NAME_LOGS, flags | O_NOFOLLOW);
	bool linked = fd < 0 && (errno == ENOTDIR || errno == ELOOP);

	if (linked)
		fd = openat(project->fd, NAME_LOGS, flags);
	if (fd < 0) {
		error_sys(err, "cannot open %s/" NAME_LOGS, project->root);
		return -1;
	}
	if (linked && !(is_users(project->fd, NAME_LOGS, AT_SYMLINK_NOFOLLOW) &&
	                is_users(fd, "", AT_EMPTY_PATH))) {
		error_set(err,
		          "%s/" NAME_LOGS " is a symbolic link, and it or its "
		          "target belongs to another user",
		          project->root);
		return -1;
	}
	return steal_fd(&fd);
}

int
files_open_in_logs(int logs, const char *name, int flags,
                   struct file_info *info, struct error *err)
{
	if (strchr(name, '/') != NULL) {
		error_set(err, "%s is not a name inside " NAME_LOGS, name);
		return -1;
	}

	auto_close int fd = openat(
		logs, name, (flags & ~O_TRUNC) | O_NOFOLLOW | OPEN_FLAGS, 0600);
	if (fd < 0) {
		if (errno == ELOOP)
			error_set(err, "%s is a symbolic link", name);
		else
			error_sys(err, "cannot open %s", name);
		return -1;
	}
	if (!check_regular(fd, name, true, info, err))
		return -1;
	if ((flags & O_TRUNC) != 0 && ftruncate(fd, 0) < 0) {
		error_sys(err, "cannot empty %s", name);
		return -1;
	}
	return steal_fd(&fd);
}

int
files_replace(int dir, const char *name, struct span text, size_t spare)
{
	auto_free char *draft = xasprintf("%s.tmp", name);

	unlinkat(dir, draft, 0);

	auto_close int fd = openat(
		dir, draft,
		O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | OPEN_FLAGS, 0600);

	if (fd < 0)
		return -1;

	/* With its blocks allocated, ext4 does not flush a file on rename. */
	bool full = fallocate(fd, FALLOC_FL_KEEP_SIZE, 0,
	                      (off_t)(text.len + spare)) < 0 &&
	            (errno == ENOSPC || errno == EDQUOT);

	if (!full && io_write_all(fd, text) &&
	    renameat(dir, draft, dir, name) == 0)
		return steal_fd(&fd);

	int code = errno;

	unlinkat(dir, draft, 0);
	errno = code;
	return -1;
}

bool
files_save_in_logs(const struct project *project, const char *name,
                   struct span text, struct error *err)
{
	auto_close int logs = files_open_logs(project, false, err);
	auto_close int fd =
		logs >= 0 ? files_open_in_logs(logs, name,
	                                       O_WRONLY | O_CREAT | O_TRUNC,
	                                       NULL, err)
			  : -1;

	return fd >= 0 && (io_write_all(fd, text) ||
	                   error_sys(err, "cannot write %s", name));
}

static int
open_subdirectory(int parent, const char *name, bool create, struct error *err)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | OPEN_FLAGS;
	int fd = openat(parent, name, flags);

	if (fd < 0 && create &&
	    (errno == ENOENT || errno == ENOTDIR || errno == ELOOP)) {
		unlinkat(parent, name, 0);
		if (mkdirat(parent, name, 0700) == 0)
			fd = openat(parent, name, flags);
	}
	if (fd < 0)
		error_sys(err, "cannot open the directory %s in " NAME_LOGS,
		          name);
	return fd;
}

/* *all is the directory above, which is opened if it is -1. */
static int
open_stem(int logs, int *all, const char *stem, bool create, struct error *err)
{
	if (!names_valid_stem(stem)) {
		error_set(err, "not the name of a log");
		return -1;
	}
	if (*all < 0)
		*all = open_subdirectory(logs, NAME_HISTORY, create, err);
	return *all >= 0 ? open_subdirectory(*all, stem, create, err) : -1;
}

int
files_open_history(int logs, const char *stem, bool create, struct error *err)
{
	auto_close int all = -1;

	return stem != NULL
	               ? open_stem(logs, &all, stem, create, err)
	               : open_subdirectory(logs, NAME_HISTORY, create, err);
}

static int
open_in_history(struct open_dirs *dirs, const char *name,
                struct file_info *info, struct error *err)
{
	const char *slash = strchrnul(name, '/');
	auto_free char *stem = xstrndup(name, (size_t)(slash - name));

	if (dirs->stem < 0 || strcmp(stem, dirs->stem_name) != 0) {
		cleanup_close(&dirs->stem);
		dirs->stem =
			open_stem(dirs->logs, &dirs->history, stem, false, err);
		text_replace(&dirs->stem_name, stem);
	}
	if (dirs->stem < 0 || *slash == '\0')
		return steal_fd(&dirs->stem);
	return files_open_in_logs(dirs->stem, slash + 1, O_RDONLY, info, err);
}

int
files_open_in_history(int logs, const char *name, struct file_info *info,
                      struct error *err)
{
	auto_open_dirs struct open_dirs dirs = OPEN_DIRS_NONE;

	dirs.logs = logs;

	int fd = open_in_history(&dirs, name, info, err);

	dirs.logs = -1;
	return fd;
}

static bool
is_yaml_file(int fd)
{
	char path[PATH_MAX];
	ssize_t len = readlink(io_fd_path(fd).text, path, sizeof(path));
	struct span target = {path, len > 0 ? (size_t)len : 0};

	return span_ends(target, ".yaml") || span_ends(target, ".yml");
}

static int
open_config(const struct project *project, const char *name,
            struct file_info *info, struct error *err)
{
	auto_close int fd = openat(project->fd, name, O_NOFOLLOW | OPEN_FLAGS);
	bool linked = fd < 0 && errno == ELOOP;

	if (linked)
		fd = openat(project->fd, name, OPEN_FLAGS);
	if (fd < 0) {
		error_sys(err, "cannot open %s/%s", project->root, name);
		return -1;
	}
	if (linked && !is_yaml_file(fd)) {
		error_set(err, "%s links to a file that is not .yaml or .yml",
		          name);
		return -1;
	}
	return check_regular(fd, name, false, info, err) ? steal_fd(&fd) : -1;
}

static int
open_process(const char *pid, struct error *err)
{
	char path[48];
	uint64_t number;

	if (!span_to_u64(span_of(pid), &number)) {
		error_set(err, "not a process id");
		return -1;
	}
	snprintf(path, sizeof(path), "/proc/%ju/stat", (uintmax_t)number);

	int fd = open(path, OPEN_FLAGS);
	if (fd < 0)
		error_sys(err, "cannot open %s", path);
	return fd;
}

static int
watch_logs(int logs, struct error *err)
{
	auto_close int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	if (fd >= 0 && inotify_add_watch(fd, io_fd_path(logs).text,
	                                 IN_MODIFY | IN_MOVED_TO | IN_CREATE |
	                                         IN_MOVE_SELF) >= 0)
		return steal_fd(&fd);
	error_sys(err, "cannot watch " NAME_LOGS);
	return -1;
}

/* A runner that starts meanwhile tries again, so this holds nobody up. */
static int
open_held_lock(int logs, struct error *err)
{
	auto_close int fd =
		files_open_in_logs(logs, NAME_LOCK, O_RDONLY, NULL, err);

	if (fd < 0)
		return -1;
	if (flock(fd, LOCK_SH | LOCK_NB) == 0)
		errno = ESRCH;
	if (errno == EWOULDBLOCK)
		return steal_fd(&fd);
	error_sys(err, "no runner holds " NAME_LOCK);
	return -1;
}

pid_t
files_lock_holder(int lock)
{
	char text[16];
	ssize_t len = pread(lock, text, sizeof(text), 0);
	struct span digits = {text, len > 0 ? (size_t)len : 0};
	uint64_t pid;

	return span_to_u64(span_trim(digits), &pid) && pid <= INT32_MAX
	               ? (pid_t)pid
	               : 0;
}

bool
files_peer_is_user(int socket)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 &&
	       peer.uid == geteuid();
}

int
files_open_spare_sockets(bool create)
{
	auto_free char *path =
		xasprintf("/tmp/atlas-sockets-%u", (unsigned)geteuid());

	if (create)
		mkdir(path, 0700);

	auto_close int dir =
		open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (dir < 0 || is_users(dir, "", AT_EMPTY_PATH))
		return steal_fd(&dir);
	errno = EACCES;
	return -1;
}

char *
files_spare_socket_name(const struct project *project)
{
	return xasprintf("%016jx.sock",
	                 (uintmax_t)span_hash(span_of(project->root)));
}

static int
open_socket_node(const struct project *project, int logs)
{
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
	int node = openat(logs, NAME_SOCKET, flags);

	if (node >= 0 || errno != ENOENT)
		return node;

	auto_free char *name = files_spare_socket_name(project);
	auto_close int spare = files_open_spare_sockets(false);

	errno = ENOENT;
	return spare >= 0 ? openat(spare, name, flags) : -1;
}

/*
 * Connecting by descriptor reaches the very inode that was checked, and needs
 * no path that fits sun_path. The connection does not block.
 */
static int
connect_runner(const struct project *project, int logs, struct error *err)
{
	auto_close int node = open_socket_node(project, logs);
	struct statx stat;

	if (node < 0 || !examine(node, &stat)) {
		error_sys(err, "cannot open " NAME_SOCKET);
		return -1;
	}
	if (!S_ISSOCK(stat.stx_mode) || stat.stx_nlink != 1 ||
	    stat.stx_uid != geteuid()) {
		error_set(err, NAME_SOCKET " is not a socket of this user's");
		err->code = S_ISSOCK(stat.stx_mode) && stat.stx_uid != geteuid()
		                    ? EACCES
		                    : 0;
		return -1;
	}

	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct fd_path path = io_fd_path(node);
	auto_close int fd =
		socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	memcpy(address.sun_path, path.text, strlen(path.text));
	if (fd < 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
		error_sys(err, "cannot connect to " NAME_SOCKET);
		return -1;
	}
	if (!files_peer_is_user(fd)) {
		error_set(err, "another user listens on " NAME_SOCKET);
		return -1;
	}
	return steal_fd(&fd);
}

/* "Not running" would send its user to start what may not be there. */
static void
explain_absence(const struct project *project, struct error *err)
{
	struct statx stat;

	if (err->code != ENOENT ||
	    statx(project->fd, NAME_CONFIG, AT_SYMLINK_NOFOLLOW, 0, &stat) == 0)
		return;

	bool linked = statx(project->fd, ".git", 0, STATX_TYPE, &stat) == 0 &&
	              S_ISREG(stat.stx_mode);

	error_set(err,
	          PROGRAM " dev is not running, as %s has no " NAME_CONFIG
	                  " and it has never run there; %s",
	          project->root,
	          linked ? "a worktree does not share the main checkout's "
	                   "stack, so run '" PROGRAM " dev' in it"
	                 : "run '" PROGRAM " dev' or '" PROGRAM
	                   " init' in the project, or name it with --dir");
	err->code = PROJECT_UNKNOWN;
}

static int
open_in_logs(const struct project *project, struct open_dirs *dirs,
             enum project_file file, const char *name, struct file_info *info,
             struct error *err)
{
	if (dirs->logs < 0)
		dirs->logs = files_open_logs(project, false, err);

	int logs = dirs->logs;

	if (logs < 0 && (file == FILE_STATUS || file == FILE_SOCKET))
		explain_absence(project, err);
	if (logs < 0)
		return -1;
	if (file == FILE_HISTORY)
		return open_in_history(dirs, name, info, err);
	if (file == FILE_CHANGES)
		return watch_logs(logs, err);
	if (file == FILE_HELD_LOCK)
		return open_held_lock(logs, err);
	if (file == FILE_SOCKET)
		return connect_runner(project, logs, err);
	return files_open_in_logs(logs, name, O_RDONLY, info, err);
}

/* The descriptor, and a worker's confinement, stay with the old directory. */
static bool
check_root(const struct project *project, struct error *err)
{
	struct stat opened, named;

	if (fstat(project->fd, &opened) < 0 ||
	    (opened.st_nlink > 0 && (stat(project->root, &named) < 0 ||
	                             (named.st_dev == opened.st_dev &&
	                              named.st_ino == opened.st_ino))))
		return true;
	error_set(err,
	          "%s has been deleted or replaced since this atlas opened it; "
	          "restart it (an MCP server, from its client)",
	          project->root);
	err->code = ESTALE;
	return false;
}

void
open_dirs_close(struct open_dirs *dirs)
{
	cleanup_close(&dirs->logs);
	cleanup_close(&dirs->history);
	cleanup_close(&dirs->stem);
	free(steal(&dirs->stem_name));
}

int
files_open_with(const struct project *project, struct open_dirs *dirs,
                enum project_file file, const char *name,
                struct file_info *info, struct error *err)
{
	static const char *const fixed_names[] = {
		[FILE_SESSION] = NAME_SESSION, [FILE_STATUS] = NAME_STATUS,
		[FILE_METRICS] = NAME_METRICS, [FILE_CHECK] = NAME_CHECK,
		[FILE_SETUP] = NAME_SETUP,     [FILE_INFERRED] = NAME_INFERRED,
		[FILE_PORTS] = NAME_PORTS};

	*info = (struct file_info){0};
	if (!dirs->root_checked && !check_root(project, err))
		return -1;
	dirs->root_checked = true;
	switch (file) {
	case FILE_CONFIG:
		return open_config(project, NAME_CONFIG, info, err);
	case FILE_LOCAL_CONFIG:
		return open_config(project, NAME_LOCAL_CONFIG, info, err);
	case FILE_LOGS_DIR:
		return files_open_logs(project, false, err);
	case FILE_LOG:
		if (!span_ends(span_of(name), SUFFIX_LOG))
			break;
		return open_in_logs(project, dirs, file, name, info, err);
	case FILE_SESSION:
	case FILE_STATUS:
	case FILE_METRICS:
	case FILE_CHECK:
	case FILE_SETUP:
	case FILE_INFERRED:
	case FILE_PORTS:
		return open_in_logs(project, dirs, file, fixed_names[file],
		                    info, err);
	case FILE_HISTORY:
	case FILE_CHANGES:
	case FILE_HELD_LOCK:
	case FILE_SOCKET:
		return open_in_logs(project, dirs, file, name, info, err);
	case FILE_PROCESS:
		return open_process(name, err);
	}
	error_set(err, "not one of the project's files");
	return -1;
}

int
files_open(const struct project *project, enum project_file file,
           const char *name, struct file_info *info, struct error *err)
{
	auto_open_dirs struct open_dirs dirs = OPEN_DIRS_NONE;

	return files_open_with(project, &dirs, file, name, info, err);
}
