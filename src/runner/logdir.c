#include "runner/logdir.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "atlas/base/proc_tree.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#define POLL_MS 5
#define LOOK_MS 100     /* longer than logdir_holder() keeps a lock */
#define RECOVER_MS 2500 /* longer than a runner takes to notice a loss */
#define FAILING_MS 1500 /* failed writes are tried again each second */
#define REMEMBER_MS (5 * 60 * 1000)
#define DELETION_MAX_MS (5 * 60 * 1000)
#define SPARE_BYTES 8192

/* Retries, because a liveness test holds a shared lock for an instant. */
static bool
take_lock(int fd)
{
	for (int waited = 0; flock(fd, LOCK_EX | LOCK_NB) < 0;
	     waited += POLL_MS) {
		if (errno != EWOULDBLOCK || waited >= LOOK_MS)
			return false;
		poll(NULL, 0, POLL_MS);
	}
	return true;
}

static int
open_root(const struct project *project)
{
	return openat(project->fd, ".", O_RDONLY | O_CLOEXEC);
}

/*
 * A runner also flags the root, which outlasts a deleted .logs, with a read
 * lock on the byte that has its user's number. That holds nobody up. Others can
 * set the flag too, so it is a reason to wait and never a reason to refuse.
 */
static struct flock
root_flag(short type)
{
	return (struct flock){.l_type = type, .l_start = geteuid(), .l_len = 1};
}

static bool
is_flagged(int root)
{
	struct flock flag = root_flag(F_WRLCK);

	return fcntl(root, F_OFD_GETLK, &flag) == 0 && flag.l_type != F_UNLCK;
}

pid_t
logdir_holder(const struct project *project)
{
	auto_close int root = open_root(project);

	for (int waited = 0; waited < RECOVER_MS; waited += POLL_MS) {
		auto_error struct error err = {0};
		auto_close int lock =
			project_open(project, FILE_HELD_LOCK, NULL, NULL, &err);
		bool held = lock >= 0;
		pid_t pid = held ? files_lock_holder(lock) : 0;

		if (pid != 0 || (!held && !is_flagged(root)))
			return pid;
		poll(NULL, 0, POLL_MS);
	}
	return 0;
}

static bool
held_by(pid_t pid, struct error *err)
{
	error_set(err, LOGDIR_HELD, (int)pid);
	err->code = EWOULDBLOCK;
	return false;
}

/* Whoever else could write in .logs could forge the status and the logs. */
static bool
make_private(int logs, const char *root, struct error *err)
{
	struct stat stat;

	if (fstat(logs, &stat) < 0 || stat.st_uid != geteuid())
		return error_set(
			err, "%s/" NAME_LOGS " belongs to another user", root);
	if ((stat.st_mode & 077) != 0)
		fchmod(logs, 0700);
	return true;
}

static bool
acquire(struct logdir *dir, struct error *err)
{
	auto_close int logs = files_open_logs(dir->project, true, err);
	if (logs < 0 || !make_private(logs, dir->project->root, err))
		return false;

	auto_close int lock = files_open_in_logs(logs, NAME_LOCK,
	                                         O_RDWR | O_CREAT, NULL, err);
	if (lock < 0)
		return false;
	if (!take_lock(lock))
		return errno == EWOULDBLOCK
		               ? held_by(files_lock_holder(lock), err)
		               : error_sys(err, "cannot lock " NAME_LOCK);

	auto_free char *pid = xasprintf("%d", (int)getpid());
	if (!io_write_all(lock, span_of(pid)) ||
	    ftruncate(lock, (off_t)strlen(pid)) < 0)
		return error_sys(err, "cannot write " NAME_LOCK);

	cleanup_close(&dir->fd);
	cleanup_close(&dir->lock);
	dir->fd = steal_fd(&logs);
	dir->lock = steal_fd(&lock);
	if (faccessat(dir->fd, ".gitignore", F_OK, 0) < 0)
		logdir_save(dir, ".gitignore", SPAN("*\n"));
	return true;
}

bool
logdir_open(struct logdir *dir, const struct project *project,
            struct error *err)
{
	pid_t holder = logdir_holder(project);

	*dir = LOGDIR_CLOSED;
	dir->project = project;
	if (holder != 0)
		return held_by(holder, err);
	if (!acquire(dir, err))
		return false;

	struct flock flag = root_flag(F_RDLCK);

	dir->root_lock = open_root(project);
	fcntl(dir->root_lock, F_OFD_SETLK, &flag);
	return true;
}

void
logdir_close(struct logdir *dir)
{
	cleanup_close(&dir->root_lock);
	cleanup_close(&dir->lock);
	cleanup_close(&dir->fd);
	error_clear(&dir->failure);
}

static bool
leads_to(int dir, const char *path, int fd)
{
	struct stat named, opened;

	return fstatat(dir, path, &named, 0) == 0 && fstat(fd, &opened) == 0 &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

bool
logdir_names(const struct logdir *dir, const char *name, int fd)
{
	return leads_to(dir->fd, name, fd);
}

static void
record_failure(struct logdir *dir)
{
	int64_t now = clock_steady_ms();

	if (now - dir->failed_ms > REMEMBER_MS)
		dir->lost_lines = 0;
	dir->failed_ms = now;
}

void
logdir_failed(struct logdir *dir, const char *name)
{
	error_sys(&dir->failure, "cannot write %s", name);
	record_failure(dir);
}

static bool
is_project_dir(const char *path, void *root)
{
	struct stat info;

	return path_within(path, root) && stat(path, &info) == 0 &&
	       S_ISDIR(info.st_mode);
}

struct walker_search {
	char *root;
	bool found;
};

/* Whatever deletes a tree is busy, and has one of its directories open. */
static bool
find_walker(pid_t pid, void *context)
{
	struct walker_search *search = context;
	auto_buf struct buf name = {0};
	struct proc_stat stat;

	search->found = proc_stat_of(pid, &stat) && stat.working &&
	                process_read(pid, "comm", &name) &&
	                !span_starts(buf_span(&name), "atlas") &&
	                process_find_file(pid, is_project_dir, search->root);
	return search->found;
}

static bool
has_lock_file(const struct logdir *dir)
{
	return leads_to(dir->project->fd, NAME_LOGS "/" NAME_LOCK, dir->lock);
}

bool
logdir_project_deleted(const struct logdir *dir)
{
	return !has_lock_file(dir) && !dir->needs_no_config &&
	       faccessat(dir->project->fd, NAME_CONFIG, F_OK, 0) < 0;
}

/* A .logs that came back at once would make rm -r of the whole project fail. */
void
logdir_lost_lines(struct logdir *dir, const char *why, int code, uint64_t lines)
{
	error_set(&dir->failure, "%s", why);
	dir->failure.code = code;
	record_failure(dir);
	dir->lost_lines += lines;
}

bool
logdir_recover(struct logdir *dir)
{
	struct walker_search search = {.root = dir->project->root};

	if (has_lock_file(dir))
		return true;
	if (dir->lost_ms == 0)
		dir->lost_ms = clock_steady_ms();
	if (clock_steady_ms() - dir->lost_ms < DELETION_MAX_MS)
		process_find(find_walker, &search);
	if (search.found || logdir_project_deleted(dir))
		return false;
	if (!acquire(dir, &dir->failure)) {
		record_failure(dir);
		return false;
	}
	dir->lost_ms = 0;
	dir->recreated_ms = clock_steady_ms();
	return true;
}

static int
logdir_fresh_file(struct logdir *dir, const char *name, int flags)
{
	auto_error struct error err = {0};

	unlinkat(dir->fd, name, 0);

	int fd = files_open_in_logs(dir->fd, name, flags | O_CREAT | O_EXCL,
	                            NULL, &err);

	/* ENOENT is a deleted .logs, which logdir_recover() will report. */
	if (fd < 0 && err.code != ENOENT) {
		error_set(&dir->failure, "%s", err.text);
		dir->failure.code = err.code;
		record_failure(dir);
	}
	return fd;
}

int
logdir_file(struct logdir *dir, const char *name, int flags)
{
	auto_error struct error err = {0};
	int fd = files_open_in_logs(dir->fd, name, flags, NULL, &err);

	if (fd >= 0 || err.code == EMFILE || err.code == ENFILE)
		return fd;
	return logdir_fresh_file(dir, name, flags);
}

static int
replace(struct logdir *dir, const char *name, struct span text, size_t spare)
{
	int fd = files_replace(dir->fd, name, text, spare);

	if (fd < 0 && errno != ENOENT)
		logdir_failed(dir, name);
	return fd;
}

void
logdir_save(struct logdir *dir, const char *name, struct span text)
{
	int fd = replace(dir, name, text, 0);

	cleanup_close(&fd);
}

void
logdir_save_surely(struct logdir *dir, const char *name, struct buf *json,
                   int *kept)
{
	int fd = replace(dir, name, buf_span(json), json->len + SPARE_BYTES);

	if (fd >= 0) {
		cleanup_close(kept);
		*kept = fd;
		return;
	}
	if (!logdir_names(dir, name, *kept)) {
		cleanup_close(kept);
		*kept = logdir_file(dir, name, O_WRONLY);
	}

	/* Spaces cover a longer text: truncating would free the spare room. */
	for (off_t size = lseek(*kept, 0, SEEK_END); (off_t)json->len < size;)
		buf_putc(json, ' ');
	if (*kept >= 0 && pwrite(*kept, json->data, json->len, 0) < 0)
		logdir_failed(dir, name);
}

static bool
is_recent(int64_t when_ms, int64_t within_ms)
{
	return when_ms != 0 && clock_steady_ms() - when_ms < within_ms;
}

void
logdir_problem(const struct logdir *dir, struct buf *out)
{
	if (is_recent(dir->failed_ms, REMEMBER_MS)) {
		bool now = is_recent(dir->failed_ms, FAILING_MS);
		int code = dir->failure.code;

		if (code == ENOSPC || code == EDQUOT)
			buf_puts(out, now ? "the disk is full"
			                  : "the disk was full");
		else
			buf_puts(out, now ? NAME_LOGS " cannot be written"
			                  : NAME_LOGS " could not be written");
		buf_printf(out, " (%s)", dir->failure.text);
		if (dir->lost_lines > 0)
			buf_printf(out, "; log lines lost: %" PRIu64,
			           dir->lost_lines);
	}
	if (is_recent(dir->logger_lost_ms, REMEMBER_MS))
		buf_join(out, "; ",
		         "the logger was replaced, and a few log lines may be "
		         "missing");
	if (is_recent(dir->recreated_ms, REMEMBER_MS))
		buf_join(out, "; ",
		         NAME_LOGS " was deleted and has been recreated");
}
