#include "atlas/base/proc_tree.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/syscall.h>

#define PROC_FILE_MAX (8 << 20)

void
tree_free(struct tree *tree)
{
	free(tree->members);
	*tree = (struct tree){0};
}

bool
tree_has(const struct tree *tree, pid_t pid)
{
	for (size_t i = 0; i < tree->count; i++)
		if (tree->members[i].pid == pid)
			return true;
	return false;
}

/* A parent other than 0 guards against a pid reused since it was listed. */
static void
add(struct tree *tree, pid_t pid, pid_t parent)
{
	struct tree_member member = {.pid = pid};

	if (!tree_has(tree, pid) && proc_stat_of(pid, &member.stat) &&
	    (parent == 0 || member.stat.parent == parent))
		*array_push(tree->members, tree->count) = member;
}

void
tree_add(struct tree *tree, pid_t pid)
{
	add(tree, pid, 0);
}

bool
process_parse_pid(struct span text, pid_t *pid)
{
	uint64_t number;

	if (!span_to_u64(text, &number) || number == 0 || number > INT_MAX)
		return false;
	*pid = (pid_t)number;
	return true;
}

static void
each_pid_in(const char *path, bool (*visit)(pid_t, void *), void *context)
{
	auto_dir DIR *dir = opendir(path);
	pid_t pid;

	DIR_FOREACH(entry, dir)
		if (process_parse_pid(span_of(entry->d_name), &pid) &&
		    visit(pid, context))
			break;
}

struct family {
	struct tree *tree;
	pid_t parent;
};

static bool
add_children_of_thread(pid_t thread, void *context)
{
	const struct family *family = context;
	auto_free char *file = xasprintf("task/%d/children", (int)thread);
	auto_buf struct buf list = {0};
	struct span word;
	pid_t child;

	process_read(family->parent, file, &list);
	for (struct span rest = buf_span(&list); span_split(&rest, ' ', &word);)
		if (process_parse_pid(word, &child))
			add(family->tree, child, family->parent);
	return false;
}

/* Saves listing its threads. */
static void
add_children_of_unthreaded(struct tree *tree, pid_t parent)
{
	add_children_of_thread(
		parent, &(struct family){.tree = tree, .parent = parent});
}

void
tree_add_children(struct tree *tree, pid_t parent)
{
	auto_free char *threads = xasprintf("/proc/%d/task", (int)parent);

	each_pid_in(threads, add_children_of_thread,
	            &(struct family){.tree = tree, .parent = parent});
}

void
tree_add_descendants(struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		if (tree->members[i].stat.threads == 1)
			add_children_of_unthreaded(tree, tree->members[i].pid);
		else
			tree_add_children(tree, tree->members[i].pid);
}

struct tree
tree_below(pid_t keeper)
{
	struct tree tree = {0};

	add_children_of_unthreaded(&tree, keeper);
	tree_add_descendants(&tree);
	return tree;
}

bool
member_alive(const struct tree_member *member)
{
	struct proc_stat now;

	return proc_stat_of(member->pid, &now) && !now.zombie &&
	       now.started_ms == member->stat.started_ms;
}

/* The descriptor pins the process first, so that the check cannot go stale. */
bool
member_signal(const struct tree_member *member, int signal)
{
	auto_close int fd = (int)syscall(SYS_pidfd_open, member->pid, 0);

	if (fd < 0 && errno == ENOSYS) /* older gVisor */
		return member_alive(member) && kill(member->pid, signal) == 0;
	return fd >= 0 && member_alive(member) &&
	       syscall(SYS_pidfd_send_signal, fd, signal, NULL, 0) == 0;
}

void
process_find(bool (*visit)(pid_t pid, void *context), void *context)
{
	each_pid_in("/proc", visit, context);
}

struct thread_search {
	pid_t pid;
	bool found;
};

/* Not /proc/THREAD/stat, which sums over the whole process. */
static bool
is_runnable(pid_t thread, void *context)
{
	struct thread_search *search = context;
	auto_free char *path = xasprintf("/proc/%d/task/%d/stat",
	                                 (int)search->pid, (int)thread);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct proc_stat stat;

	return search->found =
	               fd >= 0 && proc_stat_read(fd, &stat) && stat.working;
}

bool
process_has_runnable_thread(pid_t pid)
{
	auto_free char *threads = xasprintf("/proc/%d/task", (int)pid);
	struct thread_search search = {.pid = pid};

	each_pid_in(threads, is_runnable, &search);
	return search.found;
}

bool
process_read(pid_t pid, const char *file, struct buf *out)
{
	auto_free char *path = xasprintf("/proc/%d/%s", (int)pid, file);

	return io_read_file(AT_FDCWD, path, PROC_FILE_MAX, out);
}

char *
process_link(pid_t pid, const char *file)
{
	auto_free char *link = xasprintf("/proc/%d/%s", (int)pid, file);
	char path[PATH_MAX];
	ssize_t len = readlink(link, path, sizeof(path));

	return len > 0 ? xstrndup(path, (size_t)len) : NULL;
}

bool
process_find_file(pid_t pid, bool (*visit)(const char *target, void *context),
                  void *context)
{
	auto_free char *path = xasprintf("/proc/%d/fd", (int)pid);
	DIR *dir = opendir(path);
	bool found = false, hidden = false;

	if (dir == NULL)
		return false;
	for (struct dirent *entry; !found && (entry = readdir(dir)) != NULL;) {
		char target[PATH_MAX];
		ssize_t len = readlinkat(dirfd(dir), entry->d_name, target,
		                         sizeof(target) - 1);

		hidden |= len < 0 && errno == EACCES;
		target[len > 0 ? len : 0] = '\0';
		found = len > 0 && visit(target, context);
	}
	closedir(dir);
	errno = hidden ? EACCES : 0;
	return found;
}
