/* Landlock: the second layer of both sandboxes, where the kernel has it. */
#ifndef ATLAS_PRIVSEP_LANDLOCK_H
#define ATLAS_PRIVSEP_LANDLOCK_H

#include "atlas/base/error.h"

#include <stdint.h>

/* The kernel's values; its header may be older than the kernel. */
enum path_access {
	ACCESS_EXECUTE = 1 << 0,
	ACCESS_WRITE = 1 << 1,
	ACCESS_READ = 1 << 2,
	ACCESS_LIST = 1 << 3,
	/* Write, remove, make a file or a directory, move, and truncate. */
	ACCESS_CHANGE = 1 << 1 | 3 << 4 | 3 << 7 | 3 << 13,
	ACCESS_MAKE_DEVICE = 1 << 6 | 1 << 11,
	ACCESS_MOVE = 1 << 13, /* or link, to another directory */
	ACCESS_TRUNCATE = 1 << 14,
	ACCESS_DEVICE_IOCTL = 1 << 15,
	ACCESS_CONNECT = 1 << 16, /* to a unix socket */
	ACCESS_ALL = (1 << 17) - 1,
};

/* What is kept within the processes of one domain. */
enum landlock_scope {
	SCOPE_ABSTRACT_SOCKET = 1,
	SCOPE_SIGNAL = 2,
};

struct landlock_rights {
	uint64_t files;
	uint64_t net;
	uint64_t scopes;
};

/* A set of rules in the making. Its functions set errno when they fail. */
struct landlock {
	int fd;
	struct landlock_rights governed;
};

#define auto_landlock CLEANUP(landlock_free)

/* It governs as many of those rights as the kernel knows. */
struct landlock landlock_begin(struct landlock_rights rights);
void landlock_free(struct landlock *landlock);

/* For an open file, or all beneath an open directory. */
bool landlock_allow(const struct landlock *landlock, int fd, uint64_t access);

/* Confines the calling thread. Needs no_new_privs. */
bool landlock_commit(const struct landlock *landlock);

/* What a process may still reach. {0} is nothing. */
struct reach {
	struct reach_path {
		char *path;
		uint64_t access;
	} * paths;
	size_t path_count;
	uint16_t *ports; /* to connect to by TCP */
	size_t port_count;
};

#define auto_reach CLEANUP(reach_free)

/* A file, or all beneath a directory. One that does not exist is skipped. */
void reach_path(struct reach *reach, const char *path, uint64_t access);

/* Lets a regular file be read. A path that is NULL or no file is skipped. */
void reach_file(struct reach *reach, const char *path);

void reach_port(struct reach *reach, uint16_t port);
void reach_free(struct reach *reach);

/* The kernel's Landlock version, or 0 if it has none. */
int landlock_abi(void);

/* Each does nothing where the kernel cannot, and needs no_new_privs. */
bool landlock_enter(const struct reach *reach, bool signals_outside,
                    struct error *err);
bool landlock_scope_signals(struct error *err);

#endif
