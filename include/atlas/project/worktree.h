/* The git checkout that a directory lies in, read from its files. */
#ifndef ATLAS_PROJECT_WORKTREE_H
#define ATLAS_PROJECT_WORKTREE_H

#include "atlas/base/cleanup.h"

/* Absolute paths without links. All are NULL outside a checkout. */
struct worktree {
	char *top;        /* the directory that holds .git */
	char *git_dir;    /* this checkout's own */
	char *common_dir; /* the repository's; NULL unless this is a linked one
	                   */
};

#define auto_worktree CLEANUP(worktree_free)

struct worktree worktree_find(const char *dir);
void worktree_free(struct worktree *worktree);

#endif
