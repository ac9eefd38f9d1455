/* The second layer of the sandbox, where the kernel has it. */
#ifndef ATLAS_PRIVSEP_LANDLOCK_H
#define ATLAS_PRIVSEP_LANDLOCK_H

#include "atlas/base/error.h"

#include <stdint.h>

/* The kernel's values; its header may be older than the kernel. */
enum path_access {
	ACCESS_EXECUTE = 1 << 0,
	ACCESS_READ = 1 << 2,
	ACCESS_LIST = 1 << 3,
	/* Write, remove, make a file or a directory, move, and truncate. */
	ACCESS_CHANGE = 1 << 1 | 3 << 4 | 3 << 7 | 3 << 13,
	ACCESS_CONNECT = 1 << 16, /* to a unix socket */
};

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

/* Does nothing without Landlock. Needs no_new_privs. */
bool landlock_enter(const struct reach *reach, bool signals_outside,
                    struct error *err);

#endif
