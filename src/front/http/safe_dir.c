#include "front/http/safe_dir.h"
#include "atlas/base/alloc.h"
#include "atlas/project/files.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

/* Many systems give each user a group of their own, and a umask of 002. */
static bool
others_may_write(const struct stat *dir)
{
	bool own_group = dir->st_gid == getegid() && getegid() == geteuid();

	return (dir->st_mode & (own_group ? S_IWOTH : S_IWOTH | S_IWGRP)) != 0;
}

int
place_open(const char *path, const char **name, struct error *err)
{
	auto_free char *copy = xstrdup(path);
	const char *parent = dirname(copy);
	const char *slash = strrchr(path, '/');
	auto_close int fd = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat dir;

	*name = slash != NULL ? slash + 1 : path;
	if (fd < 0 || fstat(fd, &dir) < 0)
		error_sys(err, "cannot open the directory of %s", path);
	else if (**name == '\0')
		error_set(err, "%s does not name a file", path);
	else if (!files_trusted_owner(dir.st_uid))
		error_set(err, "the directory of %s belongs to another user",
		          path);
	else if (others_may_write(&dir) && (dir.st_mode & S_ISVTX) == 0)
		error_set(err, "other users can write to the directory of %s",
		          path);
	else
		return steal_fd(&fd);
	return -1;
}
