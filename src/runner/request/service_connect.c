#include "runner/request/service_connect.h"
#include "atlas/base/clock.h"
#include "runner/health/address.h"
#include "runner/health/port_owner.h"

#include <fcntl.h>
#include <poll.h>

#define RETRY_MS 20
#define CONNECT_LIMIT_S 5

/* A socket that passes between processes can be missed by one search. */
#define SEARCHES 4

enum holding {
	HELD_BY_NONE,
	HELD_BY_SERVICE,
	HELD_BY_OTHER,
};

/* With peer_port, of the other end of our connection; else of the listeners. */
static enum holding
holding_of(uint16_t port, uint16_t peer_port, pid_t keeper)
{
	for (int search = 0; search < SEARCHES; search++) {
		auto_listeners struct listeners sockets =
			listeners_serving(port, peer_port);

		if (sockets.count == 0)
			return HELD_BY_NONE;

		auto_tree struct tree tree = tree_below(keeper);
		if (port_sockets_held(&sockets, &tree))
			return HELD_BY_SERVICE;
		poll(NULL, 0, RETRY_MS);
	}
	return HELD_BY_OTHER;
}

static int
connect_loopback(uint16_t port, uint16_t *own_port)
{
	struct address address = address_of_port(port);
	const struct timeval limit = {.tv_sec = CONNECT_LIMIT_S};

	for (size_t i = 0; i < address.count; i++) {
		union endpoint *to = &address.endpoints[i], own = {0};
		auto_close int fd = socket(to->any.sa_family,
		                           SOCK_STREAM | SOCK_CLOEXEC, 0);
		socklen_t len = sizeof(own);

		if (fd < 0 ||
		    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit,
		               sizeof(limit)) < 0 ||
		    connect(fd, &to->any, sizeof(*to)) < 0 ||
		    getsockname(fd, &own.any, &len) < 0 ||
		    fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
			continue;
		*own_port = ntohs(own.v4.sin_port);
		return steal_fd(&fd);
	}
	return -1;
}

/*
 * Another process could listen between the first look and the connect. If it
 * still does, the second look finds it. If it has stopped, it has accepted the
 * connection or reset it, and the third finds it at the other end. So the order
 * matters. An end that nobody has accepted yet is in the service's own queue.
 */
static enum holding
try_connect(uint16_t port, pid_t keeper, int *fd)
{
	enum holding holding = holding_of(port, 0, keeper);
	uint16_t own_port;

	if (holding != HELD_BY_SERVICE)
		return holding;
	*fd = connect_loopback(port, &own_port);
	holding = *fd >= 0 ? holding_of(port, 0, keeper) : HELD_BY_NONE;
	return holding == HELD_BY_SERVICE && holding_of(port, own_port,
	                                                keeper) == HELD_BY_OTHER
	               ? HELD_BY_OTHER
	               : holding;
}

int
service_connect(uint16_t port, pid_t keeper, int64_t wait_ms, struct error *err)
{
	for (int64_t deadline = clock_steady_ms() + wait_ms;;
	     poll(NULL, 0, RETRY_MS)) {
		auto_close int fd = -1;
		enum holding holding = try_connect(port, keeper, &fd);

		if (holding == HELD_BY_SERVICE)
			return steal_fd(&fd);
		if (holding == HELD_BY_OTHER) {
			error_set(err,
			          "port %u is held by a process that atlas "
			          "cannot show to be the service's own, such "
			          "as a container's or another program's",
			          port);
			return -1;
		}
		if (clock_steady_ms() >= deadline) {
			error_set(err,
			          "the service accepts no connection on port "
			          "%u of loopback",
			          port);
			return -1;
		}
	}
}
