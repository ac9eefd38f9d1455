/*
 * Tells from /proc whether a tree of processes waits for input. Many a server
 * listens to its input all the time, so that alone says nothing.
 */
#ifndef ATLAS_RUNNER_INPUT_WAIT_H
#define ATLAS_RUNNER_INPUT_WAIT_H

#include <stdbool.h>
#include <sys/types.h>

/* The pipe or the terminal that the tree was given. */
struct input_source {
	dev_t device;
	ino_t inode;
	bool is_terminal; /* so /dev/tty leads to it too */
};

/*
 * After a prompt, any thread that reads will do. Without one, every process
 * must be reading or waiting for a child. False also if that cannot be seen.
 */
bool input_is_awaited(pid_t keeper, struct input_source source, bool prompted);

#endif
