#include "atlas/project/project.h"
#include "atlas/base/alloc.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

static char *
path_in(const char *dir, const char *name)
{
	return xasprintf("%s/%s", strcmp(dir, "/") == 0 ? "" : dir, name);
}

static bool
holds_config(const char *dir)
{
	auto_free char *path = path_in(dir, NAME_CONFIG);
	struct stat unused;

	return lstat(path, &unused) == 0;
}

/* The file, if there is one, and what it links to. */
static bool
check_owner(const char *dir, const char *name, struct error *err)
{
	auto_free char *path = path_in(dir, name);
	struct stat link, target;

	if (lstat(path, &link) < 0)
		return true;
	if (stat(path, &target) < 0)
		target = link;
	return (files_trusted_owner(link.st_uid) &&
	        files_trusted_owner(target.st_uid)) ||
	       error_set(err,
	                 "%s belongs to another user; if you trust it, name "
	                 "its directory with --dir",
	                 path);
}

/* The nearest ancestor of start that holds a config, else start. */
static char *
discover(const char *start, struct error *err)
{
	auto_free char *walk = xstrdup(start);
	char *dir = walk;

	for (; !holds_config(dir); dir = dirname(dir))
		if (strcmp(dir, "/") == 0)
			return xstrdup(start);
	if (!check_owner(dir, NAME_CONFIG, err) ||
	    !check_owner(dir, NAME_LOCAL_CONFIG, err))
		return NULL;
	return xstrdup(dir);
}

struct project *
project_find(const char *dir, struct error *err)
{
	auto_free char *start = realpath(dir != NULL ? dir : ".", NULL);
	if (start == NULL) {
		error_sys(err, "cannot find the project directory %s",
		          dir != NULL ? dir : ".");
		return NULL;
	}

	auto_free char *root =
		dir != NULL ? steal(&start) : discover(start, err);
	if (root == NULL)
		return NULL;

	int fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0) {
		error_sys(err, "cannot open the project directory %s", root);
		return NULL;
	}

	struct project *project = xmalloc(sizeof(*project));
	*project = (struct project){
		.root = steal(&root), .fd = fd, .open = files_open};
	return project;
}

void
project_free(struct project **project)
{
	if (*project == NULL)
		return;
	cleanup_close(&(*project)->fd);
	free((*project)->root);
	free(steal(project));
}

int
project_open(const struct project *project, enum project_file file,
             const char *name, struct file_info *info, struct error *err)
{
	struct file_info unused;

	return project->open(project, file, name != NULL ? name : "",
	                     info != NULL ? info : &unused, err);
}
