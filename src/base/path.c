#include "atlas/base/path.h"
#include "atlas/base/alloc.h"

#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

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
