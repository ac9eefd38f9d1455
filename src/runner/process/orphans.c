#include "runner/process/orphans.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "atlas/base/path.h"
#include "atlas/config/config.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "atlas/runner/keeper.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>

#define PIDS_MAX_BYTES (1 << 20)
#define LOCK_MAX_BYTES 4096

/* File times and process start times are both rounded down to a tick. */
#define CLOCK_SLACK_MS 50

/* A process that SIGKILL has not ended by then is stuck in the kernel. */
#define GIVE_UP_MS 5000

char *
orphans_mark(const char *root)
{
	struct stat info = {0};

	stat(root, &info);
	return xasprintf("%ju:%ju", (uintmax_t)info.st_dev,
	                 (uintmax_t)info.st_ino);
}

static bool
is_users(pid_t pid)
{
	auto_free char *path = xasprintf("/proc/%d", (int)pid);
	struct stat info;

	return stat(path, &info) == 0 && info.st_uid == geteuid();
}

static bool
is_self_or_ancestor(pid_t pid)
{
	struct proc_stat stat = {.parent = getpid()};

	while (stat.parent != pid)
		if (stat.parent <= 0 || !proc_stat_of(stat.parent, &stat))
			return pid == 1;
	return true;
}

static bool
works_inside(pid_t pid, const char *root)
{
	auto_free char *cwd = process_link(pid, "cwd");

	return cwd != NULL && path_within(cwd, root);
}

/* A process younger than the file only inherited the pid that is in it. */
static void
add_if_named(struct tree *tree, pid_t pid, int64_t written_ms)
{
	struct proc_stat stat;

	if (proc_stat_of(pid, &stat) && is_users(pid) &&
	    !is_self_or_ancestor(pid) &&
	    proc_started_wall_ms(&stat) <= written_ms + CLOCK_SLACK_MS)
		tree_add(tree, pid);
}

struct mark_search {
	struct tree *found;
	struct span entry; /* "\0NAME=VALUE\0" */
};

static bool
add_if_marked(pid_t pid, void *context)
{
	const struct mark_search *search = context;
	auto_buf struct buf environment = {0};

	buf_putc(&environment, '\0');
	if (is_users(pid) && process_read(pid, "environ", &environment) &&
	    memmem(environment.data, environment.len, search->entry.data,
	           search->entry.len) != NULL &&
	    !is_self_or_ancestor(pid))
		tree_add(search->found, pid);
	return false;
}

static void
add_marked(struct tree *tree, const char *root)
{
	auto_free char *mark = orphans_mark(root);
	auto_buf struct buf entry = {0};

	buf_printf(&entry, "%c" ORPHANS_MARK "=%s%c", 0, mark, 0);
	process_find(add_if_marked,
	             &(struct mark_search){tree, buf_span(&entry)});
}

/* A keeper that lives has begun to stop its tree, and knows better how. */
static void
begin(struct eviction *eviction, int64_t timeout_ms)
{
	struct tree *tree = &eviction->tree;

	tree_add_descendants(tree);
	eviction->stop = tree_stop_begin(SIGTERM, timeout_ms);
	for (size_t i = 0; i < tree->count; i++) {
		auto_buf struct buf name = {0};

		if (process_read(tree->members[i].pid, "comm", &name) &&
		    span_is(buf_span(&name), "atlas-keeper\n"))
			tree_add_children(&eviction->stop.signalled,
			                  tree->members[i].pid);
	}
	tree_add_descendants(&eviction->stop.signalled);
}

/*
 * The mark finds keepers and daemons. The file finds programs that overwrite
 * their environment, and those of other runners.
 */
void
orphans_evict(struct eviction *eviction, const struct logdir *dir,
              const struct config *config)
{
	int64_t timeout_ms = KEEPER_STOP_TIMEOUT_MS;
	const char *root = dir->project->root;
	auto_error struct error err = {0};
	struct file_info info;
	auto_close int fd =
		files_open_in_logs(dir->fd, NAME_PIDS, O_RDONLY, &info, &err);
	auto_buf struct buf text = {0};
	struct span line;
	pid_t pid;

	if (fd < 0 || !io_read_all(fd, PIDS_MAX_BYTES, &text))
		return;
	for (struct span rest = buf_span(&text);
	     span_split(&rest, '\n', &line);)
		if (process_parse_pid(span_trim(line), &pid) &&
		    works_inside(pid, root))
			add_if_named(&eviction->tree, pid,
			             info.modified_ns / 1000000);
	add_marked(&eviction->tree, root);
	for (size_t i = 0; config != NULL && i < config->service_count; i++)
		timeout_ms =
			MAX(timeout_ms,
		            (int64_t)config->services[i].stop_timeout_s * 1000);
	begin(eviction, timeout_ms);
}

void
orphans_clear_lock(struct eviction *eviction, const char *root,
                   const char *path)
{
	auto_close int fd =
		open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	auto_error struct error err = {0};
	struct stat info;

	/* Anything larger is no lock, whatever atlas.yaml says. */
	if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) ||
	    info.st_size > LOCK_MAX_BYTES)
		return;

	json_auto_t *lock = json_read_object(fd, LOCK_MAX_BYTES, &err);
	int64_t number = json_get_int(lock, "pid", 0);
	pid_t pid = number > 0 && number <= INT_MAX ? (pid_t)number : 0;
	struct proc_stat owner;

	if (pid != 0 && proc_stat_of(pid, &owner) && !owner.zombie) {
		if (!works_inside(pid, root))
			return;
		if (files_trusted_owner(info.st_uid))
			add_if_named(&eviction->tree, pid,
			             clock_us_of(info.st_mtim) / 1000);
		begin(eviction, KEEPER_STOP_TIMEOUT_MS);
	}
	unlink(path);
}

void
eviction_free(struct eviction *eviction)
{
	tree_free(&eviction->tree);
	tree_free(&eviction->stop.signalled);
}

/* Each is looked at afresh, as it may have been orphaned since. */
bool
eviction_done(struct eviction *eviction)
{
	struct tree *tree = &eviction->tree;
	size_t kept = 0;

	for (size_t i = 0; i < tree->count; i++)
		if (member_alive(&tree->members[i]) &&
		    proc_stat_of(tree->members[i].pid, &tree->members[i].stat))
			tree->members[kept++] = tree->members[i];
	tree->count = kept;
	if (kept == 0 ||
	    clock_steady_ms() - eviction->stop.kill_ms > GIVE_UP_MS) {
		eviction_free(eviction);
		return true;
	}
	tree_add_descendants(tree);
	tree_stop_step(&eviction->stop, tree);
	return false;
}

void
runner_sweep(const struct project *project)
{
	auto_error struct error err = {0};
	struct eviction eviction = {0};
	struct logdir dir = LOGDIR_CLOSED;

	if (faccessat(project->fd, NAME_LOGS "/" NAME_PIDS, F_OK, 0) == 0 &&
	    logdir_open(&dir, project, &err)) {
		auto_config struct config *config = config_load(project, &err);

		orphans_evict(&eviction, &dir, config);
		while (!eviction_done(&eviction))
			poll(NULL, 0, EVICTION_POLL_MS);
		unlinkat(dir.fd, NAME_PIDS, 0);
		unlinkat(dir.fd, NAME_SOCKET, 0);
	}
	logdir_close(&dir);
}
