#include "atlas/config/install.h"
#include "atlas/base/io.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MODULES "node_modules"
#define MARKER MODULES "/.atlas-installed"

const struct package_manager package_managers[] = {
	{.name = "bun", .lockfile = "bun.lock", .install = "bun install"},
	{.name = "bun", .lockfile = "bun.lockb", .install = "bun install"},
	{.name = "pnpm",
         .lockfile = "pnpm-lock.yaml",
         .install = "pnpm install --frozen-lockfile"},
	{.name = "yarn",
         .lockfile = "yarn.lock",
         .install = "yarn install --frozen-lockfile"},
	{.name = "npm", .lockfile = "package-lock.json", .install = "npm ci"},
	{0},
};

static bool
is_stale(void)
{
	int64_t installed = io_modified_ns(MARKER);

	if (installed < 0)
		installed = io_modified_ns(MODULES);
	for (const struct package_manager *row = package_managers;
	     row->name != NULL; row++)
		if (io_modified_ns(row->lockfile) > installed)
			return true;
	return installed < 0;
}

static const char *
detect(void)
{
	if (access("package.json", F_OK) < 0)
		return NULL;
	for (const struct package_manager *row = package_managers;
	     row->name != NULL; row++)
		if (access(row->lockfile, F_OK) == 0)
			return row->install;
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
