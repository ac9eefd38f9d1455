#include "atlas/privsep/landlock.h"
#include "atlas/base/alloc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* See landlock(7). */
enum {
	CREATE_VERSION = 1,
	RULE_PATH = 1,
	RULE_PORT = 2,
	NET_BIND = 1,
	NET_CONNECT = 2,
	SCOPE_ABSTRACT_SOCKET = 1,
	SCOPE_SIGNAL = 2,
};

struct rights {
	uint64_t files;
	uint64_t net;
	uint64_t scopes;
};

struct path_rule {
	uint64_t access;
	int32_t fd;
} __attribute__((packed));

struct port_rule {
	uint64_t access;
	uint64_t port;
};

/* What each version began to govern. */
static const struct {
	int abi;
	struct rights adds;
} versions[] = {
	{.abi = 1, .adds.files = (1 << 13) - 1},
	{.abi = 2, .adds.files = 1 << 13}, /* links across directories */
	{.abi = 3, .adds.files = 1 << 14}, /* truncation */
	{.abi = 4, .adds.net = NET_BIND | NET_CONNECT},
	{.abi = 5, .adds.files = 1 << 15}, /* ioctl on devices */
	{.abi = 6, .adds.scopes = SCOPE_ABSTRACT_SOCKET | SCOPE_SIGNAL},
	{.abi = 9, .adds.files = ACCESS_CONNECT},
};

void
reach_path(struct reach *reach, const char *path, uint64_t access)
{
	for (size_t i = 0; i < reach->path_count; i++)
		if (strcmp(reach->paths[i].path, path) == 0) {
			reach->paths[i].access |= access;
			return;
		}
	*array_push(reach->paths, reach->path_count) =
		(struct reach_path){.path = xstrdup(path), .access = access};
}

void
reach_file(struct reach *reach, const char *path)
{
	struct stat file;

	if (path != NULL && stat(path, &file) == 0 && S_ISREG(file.st_mode))
		reach_path(reach, path, ACCESS_READ);
}

void
reach_port(struct reach *reach, uint16_t port)
{
	*array_push(reach->ports, reach->port_count) = port;
}

void
reach_free(struct reach *reach)
{
	for (size_t i = 0; i < reach->path_count; i++)
		free(reach->paths[i].path);
	free(reach->paths);
	free(reach->ports);
	*reach = (struct reach){0};
}

int
landlock_abi(void)
{
	long abi =
		syscall(SYS_landlock_create_ruleset, NULL, 0, CREATE_VERSION);

	return abi > 0 ? (int)abi : 0;
}

static struct rights
governed_by(int abi)
{
	struct rights rights = {0};

	for (size_t i = 0; i < ARRAY_LEN(versions) && versions[i].abi <= abi;
	     i++) {
		rights.files |= versions[i].adds.files;
		rights.net |= versions[i].adds.net;
		rights.scopes |= versions[i].adds.scopes;
	}
	return rights;
}

static bool
add_rules(int ruleset, const struct reach *reach, struct rights governed)
{
	for (size_t i = 0; i < reach->path_count; i++) {
		auto_close int fd =
			open(reach->paths[i].path, O_PATH | O_CLOEXEC);
		struct path_rule rule = {
			reach->paths[i].access & governed.files, fd};

		if (fd >= 0 && rule.access != 0 &&
		    syscall(SYS_landlock_add_rule, ruleset, RULE_PATH, &rule,
		            0))
			return false;
	}
	for (size_t i = 0; governed.net != 0 && i < reach->port_count; i++) {
		struct port_rule rule = {NET_CONNECT, reach->ports[i]};

		if (syscall(SYS_landlock_add_rule, ruleset, RULE_PORT, &rule,
		            0))
			return false;
	}
	return true;
}

bool
landlock_enter(const struct reach *reach, bool signals_outside,
               struct error *err)
{
	struct rights governed = governed_by(landlock_abi());

	if (governed.files == 0)
		return true;
	if (signals_outside)
		governed.scopes &= ~(uint64_t)SCOPE_SIGNAL;

	auto_close int ruleset = (int)syscall(SYS_landlock_create_ruleset,
	                                      &governed, sizeof(governed), 0);
	if (ruleset < 0 || !add_rules(ruleset, reach, governed) ||
	    syscall(SYS_landlock_restrict_self, ruleset, 0) != 0)
		return error_sys(err, "cannot load the Landlock rules");
	return true;
}
