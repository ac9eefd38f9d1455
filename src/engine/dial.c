/* Name lookup and connecting take time, so each connection gets a thread. */
#include "engine/dial.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/thread.h"
#include "atlas/privsep/packet.h"
#include "engine/resolver.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>

#define DIALS_MAX 320 /* a full lane, and some whose calls were cancelled */
#define LOOKUP_MS 25000
#define LIMIT_MS 10000
#define HEAD_START_MS 250 /* of an address over the next: RFC 8305 */

struct dial {
	const struct upstream *upstream;
	int reply;
};

/* Connections under way. The first entry tells if the worker has given up. */
struct race {
	struct pollfd entries[1 + ADDRESSES_MAX];
	size_t count;
	size_t pending;
	int error;
};

static atomic_int dials;

static void
start_attempt(struct race *race, union ip_address to, uint16_t port)
{
	bool v6 = to.any.sa_family == AF_INET6;
	auto_close int fd =
		socket(v6 ? AF_INET6 : AF_INET,
	               SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	*(v6 ? &to.v6.sin6_port : &to.v4.sin_port) = htons(port);
	if (fd < 0 ||
	    (connect(fd, &to.any, sizeof(to)) < 0 && errno != EINPROGRESS)) {
		/* A host without IPv6 must not hide why IPv4 failed. */
		race->error = race->error != 0 ? race->error : errno;
		return;
	}
	race->entries[race->count++] =
		(struct pollfd){.fd = steal_fd(&fd), .events = POLLOUT};
	race->pending++;
}

/* Waits for one attempt to end, and returns its socket if it connected. */
static int
await(struct race *race, int64_t ms)
{
	if (race->pending == 0 ||
	    poll(race->entries, race->count, (int)ms) <= 0)
		return -1;
	for (size_t i = 1; i < race->count; i++) {
		socklen_t len = sizeof(race->error);

		if (race->entries[i].revents == 0)
			continue;

		auto_close int fd = steal_fd(&race->entries[i].fd);
		race->pending--;
		if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &race->error, &len) <
		    0)
			race->error = errno;
		return race->error == 0 ? steal_fd(&fd) : -1;
	}
	return -1;
}

static int
connect_first(const struct dial *dial, const union ip_address *addresses,
              size_t count, struct error *err)
{
	struct race race = {.entries = {{.fd = dial->reply}}, .count = 1};
	int64_t deadline = clock_steady_ms() + LIMIT_MS, left;
	size_t next = 0;
	int fd = -1;

	while (fd < 0 && (next < count || race.pending > 0) &&
	       race.entries[0].revents == 0 &&
	       (left = deadline - clock_steady_ms()) > 0) {
		if (next < count)
			start_attempt(&race, addresses[next++],
			              dial->upstream->port);
		fd = await(&race, next < count ? HEAD_START_MS : left);
	}
	for (size_t i = 1; i < race.count; i++)
		cleanup_close(&race.entries[i].fd);
	if (fd < 0) {
		int code = race.pending > 0 ? ETIMEDOUT : race.error;

		error_set(err, "%s", strerror(code));
		err->code = code;
	}
	return fd;
}

/*
 * Whatever /etc/hosts says. ::1 is tried only if nothing listens on 127.0.0.1:
 * beside an engine that is merely slow there, it could be another user's.
 */
static int
connect_localhost(const struct dial *dial, struct error *err)
{
	union ip_address v4 = {.v4 = {.sin_family = AF_INET,
	                              .sin_addr = {htonl(INADDR_LOOPBACK)}}};
	union ip_address v6 = {.v6 = {.sin6_family = AF_INET6,
	                              .sin6_addr = IN6ADDR_LOOPBACK_INIT}};
	int fd = connect_first(dial, &v4, 1, err);

	if (fd >= 0 || err->code != ECONNREFUSED)
		return fd;

	auto_error struct error ignored = {0};
	return connect_first(dial, &v6, 1, &ignored);
}

static int
connect_named(const struct dial *dial, struct error *err)
{
	struct ip_addresses found;

	return resolver_lookup(&found, dial->reply, LOOKUP_MS, err)
	               ? connect_first(dial, found.items, found.count, err)
	               : -1;
}

static void *
run(void *arg)
{
	static const int on = 1;
	auto_free struct dial *dial = arg;
	auto_error struct error err = {0};
	auto_close int fd = upstream_is_localhost(dial->upstream)
	                            ? connect_localhost(dial, &err)
	                            : connect_named(dial, &err);

	if (fd >= 0) {
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
		packet_send_fd(dial->reply,
		               (struct message){.type = MSG_OPENED}, fd);
	} else {
		packet_send(dial->reply,
		            (struct message){.type = MSG_REFUSED,
		                             .body = span_of(err.text)});
	}
	close(dial->reply);
	dials--;
	return NULL;
}

int
dial_start(const struct upstream *upstream, struct error *err)
{
	int pair[2];

	if (!packet_pair(&pair[0], &pair[1])) {
		error_sys(err, "cannot make a socket");
		return -1;
	}

	struct dial *dial = xmalloc(sizeof(*dial));
	*dial = (struct dial){.upstream = upstream, .reply = pair[1]};
	if (++dials <= DIALS_MAX && thread_start(NULL, run, dial))
		return pair[0];
	dials--;
	free(dial);
	close(pair[0]);
	close(pair[1]);
	error_set(err, "too many connections are being made at once");
	return -1;
}
