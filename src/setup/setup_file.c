#include "atlas/setup/setup_file.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/xattr.h>

#define ACCESS_LIST "system.posix_acl_access"

void
settings_free(struct settings *file)
{
	free(file->path);
	free(file->target);
	buf_free(&file->text);
}

bool
settings_read(struct settings *file, const char *path, struct error *err)
{
	file->path = xstrdup(path);
	if (lstat(path, &file->stat) < 0)
		return errno == ENOENT ||
		       error_sys(err, "cannot open %s", path);
	file->linked = S_ISLNK(file->stat.st_mode);
	if ((file->target = realpath(path, NULL)) == NULL)
		return error_sys(err, "cannot follow the link %s", path);

	auto_close int fd = open(file->target,
	                         O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &file->stat) < 0)
		return error_sys(err, "cannot open %s", path);
	if (!S_ISREG(file->stat.st_mode))
		return error_set(err, "%s is not a regular file", path);
	return io_read_all(fd, SETTINGS_MAX_MIB << 20, &file->text) ||
	       error_sys(err, "cannot read %s", path);
}

/* A running client rewrites its settings at any time, and takes no lock. */
static bool
is_unchanged(const struct settings *file, struct error *err)
{
	auto_settings struct settings now = {0};

	if (!settings_read(&now, file->path, err))
		return false;
	return (now.text.len == file->text.len &&
	        memcmp(buf_span(&now.text).data, buf_span(&file->text).data,
	               now.text.len) == 0) ||
	       error_set(err, "%s changed meanwhile; try again", file->path);
}

static bool
may_replace(const struct settings *file, struct error *err)
{
	if (file->stat.st_nlink > 1)
		return error_set(err,
		                 "%s has other hard links, which a new version "
		                 "would leave behind",
		                 file->path);
	return access(file->target, W_OK) == 0 ||
	       error_sys(err, "cannot write %s", file->path);
}

/* Without its access list, a file's group would get all that the list gave. */
static bool
copy_rights(int fd, const struct settings *file)
{
	auto_free char *list = xmalloc(XATTR_SIZE_MAX);
	ssize_t len = getxattr(file->target, ACCESS_LIST, list, XATTR_SIZE_MAX);

	fremovexattr(fd, ACCESS_LIST);
	return fchown(fd, file->stat.st_uid, file->stat.st_gid) == 0 &&
	       (len <= 0 ||
	        fsetxattr(fd, ACCESS_LIST, list, (size_t)len, 0) == 0) &&
	       fchmod(fd, file->stat.st_mode & ALLPERMS) == 0;
}

static bool
set_rights(int fd, const struct settings *file, bool shared)
{
	if (file->target != NULL)
		return copy_rights(fd, file);

	mode_t mask = umask(0);
	umask(mask);
	return !shared || fchmod(fd, DEFFILEMODE & ~mask) == 0;
}

bool
settings_write(const struct settings *file, struct span text, bool shared,
               struct error *err)
{
	const char *target = file->target != NULL ? file->target : file->path;
	auto_free char *temporary = xasprintf("%s.XXXXXX", target);

	if (file->target != NULL
	            ? !may_replace(file, err)
	            : !make_parents(target, shared ? ACCESSPERMS : S_IRWXU,
	                            err))
		return false;

	auto_close int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return error_sys(err, "cannot write beside %s", target);

	bool ok = (set_rights(fd, file, shared) && io_write_all(fd, text) &&
	           fsync(fd) == 0) ||
	          error_sys(err, "cannot write %s", target);
	ok = ok && is_unchanged(file, err) &&
	     (rename(temporary, target) == 0 ||
	      error_sys(err, "cannot replace %s", target));
	if (!ok)
		unlink(temporary);
	return ok;
}

bool
settings_remove(const struct settings *file, struct error *err)
{
	return may_replace(file, err) && is_unchanged(file, err) &&
	       (unlink(file->path) == 0 ||
	        error_sys(err, "cannot remove %s", file->path));
}
