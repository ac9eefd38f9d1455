#include "atlas/base/tree_stop.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"

#include <signal.h>

struct tree_stop
tree_stop_begin(int signal, int64_t timeout_ms)
{
	int64_t now = clock_steady_ms();

	return (struct tree_stop){.signal = signal,
	                          .half_ms = now + timeout_ms / 2,
	                          .kill_ms = now + timeout_ms};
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

	return !child->stat.ignores_quit && own != NULL && parents != NULL &&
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

bool
tree_stop_step(struct tree_stop *stop, const struct tree *left)
{
	int64_t now = clock_steady_ms();
	bool killed = false;

	for (size_t i = 0; i < left->count; i++) {
		const struct tree_member *member = &left->members[i];

		if (now >= stop->kill_ms)
			killed |= member_signal(member, SIGKILL);
		else if (now >= stop->half_ms ||
		         !tree_has(left, member->stat.parent))
			signal_once(stop, left, member);
		if (member->stat.stopped)
			member_signal(member, SIGCONT);
	}
	return killed;
}
