/*
 * The executable of a confined process. Each is executed afresh, never just
 * forked, so that it has its own address layout and stack canary, and nothing
 * of its parent's memory.
 */
#ifndef ATLAS_PRIVSEP_PROGRAM_H
#define ATLAS_PRIVSEP_PROGRAM_H

#include "atlas/base/buf.h"
#include "atlas/privsep/landlock.h"

#include <sys/types.h>

/* The descriptors that it starts with. */
enum {
	PROGRAM_CHANNEL = 3,
	PROGRAM_BROKER,
	PROGRAM_SETTINGS,
};

struct program {
	/* Held open, so that an upgrade cannot mix two versions. */
	int executable;
	int settings;
};

/* helper is a name in libexecdir, or NULL for the running executable. */
bool program_open(struct program *program, const char *helper,
                  struct span settings, struct error *err);

/* Adds what it takes to execute it: its file and the shared libraries. */
void program_reach(const struct program *program, struct reach *reach);

/* Forks a process that is killed when the caller ends, and names it for ps. */
pid_t program_fork(const char *name);

/*
 * In that process. main() tells by name, its argv[0], what to be. Returns only
 * if it fails, with errno set; channel is then PROGRAM_CHANNEL.
 */
void program_exec(const struct program *program, const char *name, int channel,
                  int broker);

/*
 * Both at once, and sooner, for a caller that handles no signals. Returns -1
 * with errno if the program could not be executed.
 */
pid_t program_spawn(const struct program *program, const char *name,
                    int channel, int broker);

/* In the program, first of all. Exits if atlas mcp did not start it. */
struct span program_begin(void);

#endif
