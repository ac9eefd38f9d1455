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
};

/* Those that apply to what is no directory. */
#define FILE_ACCESS                                                      \
	(ACCESS_EXECUTE | ACCESS_WRITE | ACCESS_READ | ACCESS_TRUNCATE | \
	 ACCESS_DEVICE_IOCTL | ACCESS_CONNECT)

struct landlock_path_rule {
	uint64_t access;
	int32_t fd;
} __attribute__((packed));

struct landlock_port_rule {
	uint64_t access;
	uint64_t port;
};

/* What each version began to govern. */
static const struct {
	int abi;
	struct landlock_rights adds;
} versions[] = {
	{.abi = 1, .adds.files = (1 << 13) - 1},
	{.abi = 2, .adds.files = 1 << 13}, /* links across directories */
	{.abi = 3, .adds.files = ACCESS_TRUNCATE},
	{.abi = 4, .adds.net = NET_BIND | NET_CONNECT},
	{.abi = 5, .adds.files = ACCESS_DEVICE_IOCTL},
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

struct landlock
landlock_begin(struct landlock_rights rights)
{
	struct landlock_rights known = {0};
	int abi = landlock_abi();

	for (size_t i = 0; i < ARRAY_LEN(versions) && versions[i].abi <= abi;
	     i++) {
		known.files |= versions[i].adds.files & rights.files;
		known.net |= versions[i].adds.net & rights.net;
		known.scopes |= versions[i].adds.scopes & rights.scopes;
	}
	return (struct landlock){
		.fd = abi > 0 ? (int)syscall(SYS_landlock_create_ruleset,
	                                     &known, sizeof(known), 0)
	                      : -1,
		.governed = known};
}

void
landlock_free(struct landlock *landlock)
{
	cleanup_close(&landlock->fd);
}

bool
landlock_allow(const struct landlock *landlock, int fd, uint64_t access)
{
	struct landlock_path_rule rule = {access & landlock->governed.files,
	                                  fd};

	if (rule.access == 0 || syscall(SYS_landlock_add_rule, landlock->fd,
	                                RULE_PATH, &rule, 0) == 0)
		return true;
	return errno == EINVAL && (access & ~(uint64_t)FILE_ACCESS) != 0 &&
	       landlock_allow(landlock, fd, access & FILE_ACCESS);
}

bool
landlock_commit(const struct landlock *landlock)
{
	return syscall(SYS_landlock_restrict_self, landlock->fd, 0) == 0;
}

static bool
add_reach(const struct landlock *landlock, const struct reach *reach)
{
	for (size_t i = 0; i < reach->path_count; i++) {
		auto_close int fd =
			open(reach->paths[i].path, O_PATH | O_CLOEXEC);

		if (fd >= 0 &&
		    !landlock_allow(landlock, fd, reach->paths[i].access))
			return false;
	}
	for (size_t i = 0; landlock->governed.net != 0 && i < reach->port_count;
	     i++) {
		struct landlock_port_rule rule = {NET_CONNECT, reach->ports[i]};

		if (syscall(SYS_landlock_add_rule, landlock->fd, RULE_PORT,
		            &rule, 0))
			return false;
	}
	return true;
}

static bool
enter(struct landlock_rights rights, const struct reach *reach,
      struct error *err)
{
	auto_landlock struct landlock landlock = landlock_begin(rights);

	return (landlock.governed.files | landlock.governed.scopes) == 0 ||
	       (landlock.fd >= 0 && add_reach(&landlock, reach) &&
	        landlock_commit(&landlock)) ||
	       error_sys(err, "cannot load the Landlock rules");
}

bool
landlock_enter(const struct reach *reach, bool signals_outside,
               struct error *err)
{
	return enter(
		(struct landlock_rights){
			.files = ACCESS_ALL,
			.net = NET_BIND | NET_CONNECT,
			.scopes = SCOPE_ABSTRACT_SOCKET |
	                          (signals_outside ? 0 : SCOPE_SIGNAL)},
		reach, err);
}

bool
landlock_scope_signals(struct error *err)
{
	return enter((struct landlock_rights){.scopes = SCOPE_SIGNAL},
	             &(struct reach){0}, err);
}
