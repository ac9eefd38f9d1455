#include "atlas/runner/install.h"
#include "atlas/base/io.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MODULES "node_modules"
#define MARKER MODULES "/.atlas-installed"

/* The first whose lockfile exists is the project's. */
static const struct {
	const char *lockfile;
	const char *command;
} managers[] = {
	{.lockfile = "bun.lock", .command = "bun install"},
	{.lockfile = "bun.lockb", .command = "bun install"},
	{.lockfile = "pnpm-lock.yaml",
         .command = "pnpm install --frozen-lockfile"},
	{.lockfile = "yarn.lock", .command = "yarn install --frozen-lockfile"},
	{.lockfile = "package-lock.json", .command = "npm ci"},
};

static bool
is_stale(void)
{
	int64_t installed = io_modified_ns(MARKER);

	if (installed < 0)
		installed = io_modified_ns(MODULES);
	for (size_t i = 0; i < ARRAY_LEN(managers); i++)
		if (io_modified_ns(managers[i].lockfile) > installed)
			return true;
	return installed < 0;
}

static const char *
detect(void)
{
	if (access("package.json", F_OK) < 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_LEN(managers); i++)
		if (access(managers[i].lockfile, F_OK) == 0)
			return managers[i].command;
	return "npm install";
}

const char *
install_command(const struct config *config, bool *mark)
{
	const char *command =
		config->pre_command != NULL ? config->pre_command : detect();

	*mark = config->pre_command == NULL ||
	        config->pre_command_when == PRE_COMMAND_LOCKFILE;
	if (command == NULL || command[0] == '\0' || (*mark && !is_stale()))
		return NULL;
	return command;
}

void
install_mark(void)
{
	auto_close int fd = open(
		MARKER,
		O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);

	if (fd >= 0)
		futimens(fd, NULL);
}
