#include "atlas/project/worktree.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>

/* Where a file that holds a prefix and a path points, or NULL. */
static char *
follow(const char *dir, const char *name, const char *prefix)
{
	auto_free char *file = xasprintf("%s/%s", dir, name);
	auto_buf struct buf text = {0};

	if (!io_read_file(AT_FDCWD, file, PATH_MAX, &text) ||
	    !span_starts(buf_span(&text), prefix))
		return NULL;

	struct span path =
		span_trim(span_skip(buf_span(&text), strlen(prefix)));
	auto_free char *whole = xasprintf(
		"%s/%.*s", span_starts(path, "/") ? "" : dir, SPAN_ARGS(path));

	return realpath(whole, NULL);
}

struct worktree
worktree_find(const char *dir)
{
	auto_free char *walk = realpath(dir, NULL);

	for (char *top = walk; top != NULL;
	     top = strcmp(top, "/") != 0 ? dirname(top) : NULL) {
		auto_free char *dot_git = xasprintf("%s/.git", top);

		if (access(dot_git, F_OK) < 0)
			continue;

		char *own = follow(top, ".git", "gitdir:");

		return (struct worktree){
			.top = xstrdup(top),
			.git_dir = own != NULL ? own : steal(&dot_git),
			.common_dir = own != NULL ? follow(own, "commondir", "")
		                                  : NULL,
		};
	}
	return (struct worktree){0};
}

void
worktree_free(struct worktree *worktree)
{
	free(worktree->top);
	free(worktree->git_dir);
	free(worktree->common_dir);
	*worktree = (struct worktree){0};
}
