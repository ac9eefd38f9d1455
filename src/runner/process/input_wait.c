#include "runner/process/input_wait.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/proc_tree.h"

#include <fcntl.h>
#include <poll.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define DEV_TTY makedev(5, 0)

enum wait_call {
	WAITS_IN_READ,
	WAITS_IN_SELECT,
	WAITS_IN_POLL,
	WAITS_IN_EPOLL,
	WAITS_FOR_CHILD,
};

/* One that an architecture lacks has a number that no call has. */
static const struct {
	long number;
	enum wait_call call;
} calls[] = {
	{SCMP_SYS(read), WAITS_IN_READ},
	{SCMP_SYS(readv), WAITS_IN_READ},
	{SCMP_SYS(select), WAITS_IN_SELECT},
	{SCMP_SYS(pselect6), WAITS_IN_SELECT},
	{SCMP_SYS(poll), WAITS_IN_POLL},
	{SCMP_SYS(ppoll), WAITS_IN_POLL},
	{SCMP_SYS(epoll_wait), WAITS_IN_EPOLL},
	{SCMP_SYS(epoll_pwait), WAITS_IN_EPOLL},
	{SCMP_SYS(wait4), WAITS_FOR_CHILD},
	{SCMP_SYS(waitid), WAITS_FOR_CHILD},
	{SCMP_SYS(rt_sigsuspend), WAITS_FOR_CHILD},
};

enum reading {
	READS_NOT,
	READS_BY_CHILD, /* it only waits for one */
	READS_AMONG_OTHERS,
	READS_ONLY_THAT,
};

static bool
is_source(pid_t pid, unsigned long fd, struct input_source source)
{
	auto_free char *path = xasprintf("/proc/%d/fd/%lu", (int)pid, fd);
	struct stat file;

	return stat(path, &file) == 0 &&
	       ((file.st_dev == source.device && file.st_ino == source.inode) ||
	        (source.is_terminal && file.st_rdev == DEV_TTY));
}

static bool
peek(pid_t pid, unsigned long address, void *value, size_t size)
{
	auto_free char *path = xasprintf("/proc/%d/mem", (int)pid);
	auto_close int memory = open(path, O_RDONLY | O_CLOEXEC);

	return pread(memory, value, size, (off_t)address) == (ssize_t)size;
}

static enum reading
reading_of(bool reads, size_t watched)
{
	return !reads         ? READS_NOT
	       : watched == 1 ? READS_ONLY_THAT
	                      : READS_AMONG_OTHERS;
}

static enum reading
select_reads(pid_t pid, const unsigned long *args, struct input_source source)
{
	unsigned long set = 0;
	bool reads = false;

	peek(pid, args[1], &set, sizeof(set));
	for (unsigned long fd = 0; fd < args[0] && fd < 8 * sizeof(set); fd++)
		reads |= (set >> fd & 1) != 0 && is_source(pid, fd, source);
	return reading_of(reads, (size_t)__builtin_popcountl(set));
}

static enum reading
poll_reads(pid_t pid, const unsigned long *args, struct input_source source)
{
	struct pollfd fds[8];
	size_t count = args[1] < ARRAY_LEN(fds) ? args[1] : ARRAY_LEN(fds);
	bool reads = false;

	if (peek(pid, args[0], fds, count * sizeof(*fds)))
		for (size_t i = 0; i < count; i++)
			reads |= (fds[i].events & POLLIN) != 0 &&
			         is_source(pid, (unsigned long)fds[i].fd,
			                   source);
	return reading_of(reads, args[1]);
}

/* See proc_pid_fdinfo(5). */
static enum reading
epoll_reads(pid_t pid, const unsigned long *args, struct input_source source)
{
	auto_free char *name = xasprintf("fdinfo/%lu", args[0]);
	auto_buf struct buf info = {0};

	process_read(pid, name, &info);
	for (char *at = (char *)buf_string(&info);
	     (at = strstr(at, "tfd:")) != NULL;) {
		unsigned long fd = strtoul(at + strlen("tfd:"), &at, 10);
		const char *events = strchr(at, ':');

		if (events != NULL &&
		    (strtoul(events + 1, NULL, 16) & POLLIN) != 0 &&
		    is_source(pid, fd, source))
			return READS_AMONG_OTHERS;
	}
	return READS_NOT;
}

/* The file has the number of the call that a thread sleeps in, and its
 * arguments. */
static enum reading
thread_reads(pid_t pid, const char *thread, struct input_source source)
{
	auto_free char *name = xasprintf("task/%s/syscall", thread);
	auto_buf struct buf text = {0};
	unsigned long args[2];
	char *at;

	process_read(pid, name, &text);

	long number = strtol(buf_string(&text), &at, 10);
	if (at == text.data)
		return READS_NOT;
	for (size_t i = 0; i < ARRAY_LEN(args); i++)
		args[i] = strtoul(at, &at, 16);
	for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
		if (calls[i].number != number)
			continue;
		switch (calls[i].call) {
		case WAITS_IN_READ:
			return reading_of(is_source(pid, args[0], source), 1);
		case WAITS_IN_SELECT:
			return select_reads(pid, args, source);
		case WAITS_IN_POLL:
			return poll_reads(pid, args, source);
		case WAITS_FOR_CHILD:
			return READS_BY_CHILD;
		case WAITS_IN_EPOLL:
			return epoll_reads(pid, args, source);
		}
	}
	return READS_NOT;
}

static enum reading
process_reads(pid_t pid, struct input_source source)
{
	auto_free char *path = xasprintf("/proc/%d/task", (int)pid);
	auto_dir DIR *threads = opendir(path);
	enum reading reading = READS_NOT;

	DIR_FOREACH(entry, threads)
		if (reading < READS_AMONG_OTHERS)
			reading = thread_reads(pid, entry->d_name, source);
	return reading;
}

bool
input_is_awaited(pid_t keeper, struct input_source source, bool prompted)
{
	auto_tree struct tree tree = tree_below(keeper);
	bool reads = false;

	for (size_t i = 0; i < tree.count; i++) {
		const struct tree_member *member = &tree.members[i];

		if (!prompted && member->stat.threads > 1)
			return false;

		enum reading reading = process_reads(member->pid, source);
		if (!prompted && reading != READS_BY_CHILD &&
		    reading != READS_ONLY_THAT)
			return false;
		reads |= reading >= READS_AMONG_OTHERS;
	}
	return reads;
}
