/*
 * The runner's contract with atlas-keeper, which runs one program and owns
 * every process that descends from it.
 *
 * The keeper reads its order from KEEPER_ORDER_FD, and sends reports on
 * KEEPER_CHANNEL_FD, a SOCK_SEQPACKET socket. A keeper_stop there makes it stop
 * the tree, and so does end of file, as from the runner's death. It exits 0
 * once the tree is gone.
 */
#ifndef ATLAS_RUNNER_KEEPER_H
#define ATLAS_RUNNER_KEEPER_H

#include <stdint.h>

#define KEEPER_CHANNEL_FD 0
#define KEEPER_ORDER_FD 3
#define KEEPER_INPUT_FD 4 /* becomes the program's standard input */

enum keeper_input {
	KEEPER_INPUT_NONE,
	KEEPER_INPUT_PIPE, /* which stays open for as long as the keeper lives
	                    */
	KEEPER_INPUT_TERMINAL, /* which is to control the program */
};

#define KEEPER_STOP_TIMEOUT_MS 10000

/* A second one can only shorten the time. */
struct keeper_stop {
	int signal;
	uint32_t timeout_ms; /* until SIGKILL */
};

/* What a shell exits with for a command that it cannot run. */
#define KEEPER_CANNOT_START 127

/*
 * Then strings, each with its NUL: the directory, the stop command, the
 * arguments and the environment. A stop command that is not empty is run at end
 * of file, as the program was, but in place of its last argument.
 */
struct keeper_order {
	uint64_t open_files;     /* the soft limit that the runner was given */
	struct keeper_stop stop; /* unless it is sent another */
	uint32_t
		release; /* what the program leaves running is not to be kept */
	uint32_t argument_count;
	enum keeper_input input;
};

enum keeper_news {
	KEEPER_SPAWNED, /* the value is the program's pid */
	KEEPER_EXITED,  /* the value is its wait status */
	KEEPER_KILLED,  /* the time to stop ran out */
};

struct keeper_report {
	enum keeper_news news;
	int value;
};

#endif
