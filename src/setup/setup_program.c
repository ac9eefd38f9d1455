#include "setup/setup_program.h"
#include "atlas/base/alloc.h"
#include "atlas/base/subprocess.h"

#include <sys/stat.h>

#define SELF "/proc/self/exe"

static bool
is_program(const char *path, struct stat *found)
{
	return stat(path, found) == 0 && S_ISREG(found->st_mode) &&
	       access(path, X_OK) == 0;
}

/* A relative path would mean something else where the client runs. */
static bool
locate(const char *command, struct stat *found)
{
	const char *search = getenv("PATH");

	if (strchr(command, '/') != NULL)
		return command[0] == '/' && is_program(command, found);
	for (struct span rest = span_of(search != NULL ? search : ""), dir;
	     span_split(&rest, ':', &dir);) {
		auto_free char *path =
			xasprintf("%.*s/%s", SPAN_ARGS(dir), command);

		if (span_starts(dir, "/") && is_program(path, found))
			return true;
	}
	return false;
}

bool
program_exists(const char *command)
{
	struct stat found;

	return locate(command, &found);
}

bool
program_is_self(const char *command)
{
	struct stat found, self;

	return locate(command, &found) && stat(SELF, &self) == 0 &&
	       found.st_dev == self.st_dev && found.st_ino == self.st_ino;
}

char *
program_self(void)
{
	char *path = program_is_self(PROGRAM) ? NULL : realpath(SELF, NULL);

	return path != NULL ? path : xstrdup(PROGRAM);
}

bool
program_run(const char *const *argv, int limit_s, struct buf *output,
            struct error *err)
{
	return subprocess_ask(NULL, argv, limit_s, output, err) ||
	       error_set(err, "'%s %s %s' failed: %s", argv[0], argv[1],
	                 argv[2], err->text);
}
