#include "atlas/base/path.h"
#include "atlas/base/alloc.h"

#include <libgen.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

bool
path_within(const char *path, const char *dir)
{
	size_t len = strcmp(dir, "/") == 0 ? 0 : strlen(dir);

	return strncmp(path, dir, len) == 0 &&
	       (path[len] == '\0' || path[len] == '/');
}

const char *
path_inside(const char *dir, const char *path)
{
	size_t len = strlen(dir);

	return strncmp(path, dir, len) == 0 && path[len] == '/' ? path + len + 1
	                                                        : NULL;
}

const char *
path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash != NULL ? slash + 1 : path;
}

char *
home_path(const char *name)
{
	const char *home = getenv("HOME");

	if (home == NULL || home[0] == '\0') {
		const struct passwd *user = getpwuid(getuid());

		home = user != NULL ? user->pw_dir : "/nonexistent";
	}
	return xasprintf("%s/%s", home, name);
}

char *
state_path(const char *name)
{
	const char *given = getenv("XDG_STATE_HOME");
	auto_free char *state = given != NULL && given[0] == '/'
	                                ? xstrdup(given)
	                                : home_path(".local/state");

	return xasprintf("%s/atlas/%s", state, name);
}

bool
make_parents(const char *path, mode_t mode, struct error *err)
{
	for (const char *slash = path;
	     (slash = strchr(slash + 1, '/')) != NULL;) {
		auto_free char *dir = xstrndup(path, (size_t)(slash - path));

		if (mkdir(dir, mode) < 0 && errno != EEXIST)
			return error_sys(err, "cannot create %s", dir);
	}
	return true;
}

char *
libexec_path(const char *name, struct error *err)
{
	char self[PATH_MAX] = "";
	bool known = readlink("/proc/self/exe", self, sizeof(self) - 1) > 0;
	const char *dirs[] = {known ? dirname(self) : PKGLIBEXECDIR,
	                      PKGLIBEXECDIR};

	for (size_t i = 0; i < ARRAY_LEN(dirs); i++) {
		auto_free char *path = xasprintf("%s/%s", dirs[i], name);

		if (access(path, X_OK) == 0)
			return steal(&path);
	}
	error_sys(err, "atlas is not fully installed: %s/%s", PKGLIBEXECDIR,
	          name);
	return NULL;
}
