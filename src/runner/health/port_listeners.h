/* The kernel's list of sockets that listen on a TCP port of loopback. */
#ifndef ATLAS_RUNNER_PORT_LISTENERS_H
#define ATLAS_RUNNER_PORT_LISTENERS_H

#include "atlas/base/cleanup.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct listeners {
	struct listening_socket {
		uint64_t socket; /* its inode */
		uint16_t port;
		uid_t uid;
		bool backlog; /* a connection has yet to be accepted */
		bool found;   /* for the caller, as hidden is */
	} * items;
	size_t count;
	bool hidden; /* a process that was searched does not show its files */
};

#define auto_listeners CLEANUP(listeners_free)

void listeners_free(struct listeners *listeners);

struct listeners listeners_on(uint16_t port);

/*
 * The same if peer is 0. Otherwise the server's end of the connection from that
 * port, once a process has accepted it.
 */
struct listeners listeners_serving(uint16_t port, uint16_t peer);

/*
 * Those on every port, at most so long ago. It lasts until the next call. NULL
 * if the kernel has no tcp_diag.
 */
const struct listeners *listeners_recent(int64_t max_age_ms);

/* The longest that a connection to the port has waited to be accepted. */
uint32_t listeners_longest_wait_ms(uint16_t port);

/* The slow way, which listeners_on() takes if the kernel has no tcp_diag. */
struct listeners listeners_from_proc(uint16_t port, uint16_t peer);

#endif
