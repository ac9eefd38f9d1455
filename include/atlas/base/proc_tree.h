/* Finding and signalling processes, without trusting a bare pid. */
#ifndef ATLAS_BASE_PROC_TREE_H
#define ATLAS_BASE_PROC_TREE_H

#include "atlas/base/buf.h"
#include "atlas/base/proc.h"

struct tree_member {
	pid_t pid;
	struct proc_stat stat;
};

/* A set of processes. {0} is an empty one. */
struct tree {
	struct tree_member *members;
	size_t count;
};

#define auto_tree CLEANUP(tree_free)

void tree_free(struct tree *tree);
bool tree_has(const struct tree *tree, pid_t pid);

/* Each skips what is there already, and what has gone. */
void tree_add(struct tree *tree, pid_t pid);
void tree_add_children(struct tree *tree, pid_t parent);
void tree_add_descendants(struct tree *tree); /* of every member */

/* Everything below a keeper, which has one thread. */
struct tree tree_below(pid_t keeper);

/* False if it has ended, or if its pid now names another process. */
bool member_alive(const struct tree_member *member);
bool member_signal(const struct tree_member *member, int signal);

/* Reads a pid, which is all that the text may hold. */
bool process_parse_pid(struct span text, pid_t *pid);

/* Calls visit for each process on the machine, until that returns true. */
void process_find(bool (*visit)(pid_t pid, void *context), void *context);

bool process_has_runnable_thread(pid_t pid);

/* Appends a file of /proc/PID, such as "cmdline". */
bool process_read(pid_t pid, const char *file, struct buf *out);

/* A link of /proc/PID, such as "cwd". The caller frees it; NULL if hidden. */
char *process_link(pid_t pid, const char *file);

/*
 * Calls visit with what each of its descriptors names, until that is true.
 * Otherwise errno is EACCES if it hides any.
 */
bool process_find_file(pid_t pid,
                       bool (*visit)(const char *target, void *context),
                       void *context);

#endif
