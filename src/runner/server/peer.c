#include "runner/server/peer.h"
#include "atlas/base/alloc.h"
#include "atlas/project/names.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

#define DEPTH_MAX 4096

/* The child of ours that pid descends from, or 0; -1 if there is no telling. */
static pid_t
ancestor_below_us(pid_t pid)
{
	struct proc_stat stat;

	for (size_t depth = 0; depth < DEPTH_MAX; depth++, pid = stat.parent) {
		/* With hidepid, an ancestor that is root's does not show. */
		if (!proc_stat_of(pid, &stat))
			return depth > 0 ? 0 : -1;
		if (stat.parent == getpid())
			return pid;
		if (stat.parent <= 0)
			return 0;
	}
	return -1;
}

static bool
shares_namespace(pid_t pid, const char *kind)
{
	auto_free char *theirs = xasprintf("/proc/%d/ns/%s", (int)pid, kind);
	auto_free char *ours = xasprintf("/proc/self/ns/%s", kind);
	struct stat a, b;

	if (stat(ours, &a) < 0)
		return errno == ENOENT;
	return stat(theirs, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* 0 if the kernel has no such line. */
static long
status_number(struct buf *status, const char *key)
{
	const char *line = strstr(buf_string(status), key);

	return line != NULL ? strtol(line + strlen(key), NULL, 10) : 0;
}

/*
 * Every sandbox leaves one of these marks, and none can be taken off. Landlock
 * itself does not show, but it needs no_new_privs.
 */
static bool
is_as_free_as_us(pid_t pid)
{
	static const char *const namespaces[] = {"user", "mnt", "pid"};
	static const char *const marks[] = {
		"\nNoNewPrivs:", "\nSeccomp:", "\nSeccomp_filters:"};
	auto_buf struct buf theirs = {0}, ours = {0};

	if (!process_read(pid, "status", &theirs) ||
	    !process_read(getpid(), "status", &ours))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(marks); i++)
		if (status_number(&theirs, marks[i]) >
		    status_number(&ours, marks[i]))
			return false;
	for (size_t i = 0; i < ARRAY_LEN(namespaces); i++)
		if (!shares_namespace(pid, namespaces[i]))
			return false;
	return true;
}

/* Whether the pid that was looked at is still the peer's. Linux 6.5 can tell.
 */
static bool
still_lives(int socket)
{
	auto_close int process = -1;
	socklen_t len = sizeof(process);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &process, &len) < 0)
		return errno == ENOPROTOOPT;
	return poll(&(struct pollfd){.fd = process, .events = POLLIN}, 1, 0) ==
	       0;
}

static enum peer_kind
classify_descendant(const struct jobs *jobs, pid_t keeper)
{
	auto_error struct error err = {0};
	const struct job *job;

	LIST_FOREACH(job, &jobs->live, link)
		if (job->keeper == keeper &&
		    (job->confinement == NULL ||
		     confinement_permits(job->confinement, USE_CONNECT,
		                         NAME_LOGS "/" NAME_SOCKET, &err)))
			return PEER_CONFINED;
	return PEER_SERVICE;
}

enum peer_kind
peer_classify(int socket, const struct jobs *jobs)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	/* The pid is 0 for a process in another pid namespace, outside ours. */
	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &len) < 0 ||
	    peer.pid <= 0)
		return PEER_CONFINED;

	pid_t child = ancestor_below_us(peer.pid);

	if (child > 0 && !tree_has(&jobs->inherited, child))
		return classify_descendant(jobs, child);
	return child >= 0 && is_as_free_as_us(peer.pid) && still_lives(socket)
	               ? PEER_FREE
	               : PEER_CONFINED;
}
