/* Starting another program. */
#ifndef ATLAS_BASE_SPAWN_H
#define ATLAS_BASE_SPAWN_H

#include <stdbool.h>
#include <sys/types.h>

/* In place of a descriptor: the child gets /dev/null for reading. */
#define SPAWN_NULL (-1)

struct spawn_options {
	const char *program; /* looked up in PATH; NULL for argv[0] */
	const char *const *argv;
	char *const *envp; /* NULL for this process's */
	/*
	 * fds[i] becomes the child's descriptor i, in rising order, so none
	 * may be below its own index.
	 */
	const int *fds;
	int fd_count;
	bool new_session;
	bool takes_terminal;  /* that of its output controls the session */
	bool default_signals; /* else those ignored here stay ignored */
};

/* The child starts with no signal blocked. Returns -1 with errno on failure. */
pid_t spawn(const struct spawn_options *options);

/* A wait status as a shell reports it: 128 plus the signal, if one ended it. */
int spawn_shell_status(int wait_status);

#endif
