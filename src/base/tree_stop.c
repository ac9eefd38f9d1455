#include "atlas/base/tree_stop.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"

#include <signal.h>
#include <sys/param.h>

#define LAST_MOMENT_MS 500

struct tree_stop
tree_stop_begin(int signal, int64_t timeout_ms)
{
	int64_t now = clock_steady_ms();

	return (struct tree_stop){
		.signal = signal,
		.half_ms = now + timeout_ms / 2,
		.last_ms =
			now + MAX(timeout_ms / 2, timeout_ms - LAST_MOMENT_MS),
		.kill_ms = now + timeout_ms};
}

static bool
ignores(const struct tree_member *member, int signal)
{
	return signal < 32 && (member->stat.ignored & 1U << (signal - 1)) != 0;
}

static bool
is_shell(pid_t pid)
{
	static const char *const shells[] = {"/ash",  "/bash", "/busybox",
	                                     "/dash", "/ksh",  "/mksh",
	                                     "/sh",   "/zsh"};
	auto_free char *program = process_link(pid, "exe");

	for (size_t i = 0; program != NULL && i < ARRAY_LEN(shells); i++)
		if (span_ends(span_of(program), shells[i]))
			return true;
	return false;
}

/*
 * A shell starts a background command with SIGQUIT ignored and /dev/null as its
 * input. Either may be changed later, so both are looked at.
 */
static bool
is_in_foreground(const struct tree_member *child)
{
	auto_free char *own = process_link(child->pid, "fd/0");
	auto_free char *parents = process_link(child->stat.parent, "fd/0");

	return !ignores(child, SIGQUIT) && own != NULL && parents != NULL &&
	       (strcmp(own, "/dev/null") != 0 || strcmp(own, parents) == 0);
}

/*
 * A shell runs no trap until its foreground command has ended, so it cannot
 * pass a signal on to that. The shell gets it first, lest it start another.
 */
static void
signal_once(struct tree_stop *stop, const struct tree *left,
            const struct tree_member *member)
{
	if (tree_has(&stop->signalled, member->pid))
		return;

	auto_tree struct tree foreground = {0};

	for (size_t i = is_shell(member->pid) ? 0 : left->count;
	     i < left->count; i++)
		if (left->members[i].stat.parent == member->pid &&
		    is_in_foreground(&left->members[i]))
			*array_push(foreground.members, foreground.count) =
				left->members[i];
	*array_push(stop->signalled.members, stop->signalled.count) = *member;
	member_signal(member, stop->signal);
	for (size_t i = 0; i < foreground.count; i++)
		signal_once(stop, left, &foreground.members[i]);
}

static const struct tree_member *
parent_in(const struct tree *tree, const struct tree_member *member)
{
	for (size_t i = 0; i < tree->count; i++)
		if (tree->members[i].pid == member->stat.parent)
			return &tree->members[i];
	return NULL;
}

/*
 * A worker is a fork of its parent that has executed nothing, so the parent has
 * its own ways to end it. One that has left the process group expects signals
 * of its own, as PostgreSQL's sessions do.
 */
static bool
is_worker(const struct tree_member *member, const struct tree_member *parent,
          int signal)
{
	return member->stat.stack != 0 &&
	       member->stat.stack == parent->stat.stack &&
	       !ignores(parent, signal) &&
	       getpgid(member->pid) == getpgid(parent->pid) &&
	       !is_shell(parent->pid);
}

/* What a worker has started is part of its task. */
static bool
is_in_pool(const struct tree *left, const struct tree_member *member,
           int signal)
{
	for (size_t depth = 0; depth < left->count; depth++) {
		const struct tree_member *parent = parent_in(left, member);

		if (parent == NULL)
			break;
		if (is_worker(member, parent, signal))
			return true;
		member = parent;
	}
	return false;
}

bool
tree_stop_step(struct tree_stop *stop, const struct tree *left)
{
	int64_t now = clock_steady_ms();
	bool killed = false;

	for (size_t i = 0; i < left->count; i++) {
		const struct tree_member *member = &left->members[i];

		if (now >= stop->kill_ms)
			killed |= member_signal(member, SIGKILL);
		else if (now >= stop->last_ms ||
		         !tree_has(left, member->stat.parent) ||
		         (now >= stop->half_ms &&
		          !is_in_pool(left, member, stop->signal)))
			signal_once(stop, left, member);
		if (member->stat.stopped)
			member_signal(member, SIGCONT);
	}
	return killed;
}
