#include "atlas/privsep/policy.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static const struct rule engine[] = {
	/* libcurl, on a connection from the broker. */
	ALLOW(recvfrom), ALLOW(recv), ALLOW(getsockname), ALLOW(getpeername),
	ALLOW_IF(getsockopt, ARG_EQ(1, SOL_SOCKET), ARG_EQ(2, SO_ERROR)),
	ALLOW_IF(fcntl, ARG_EQ(1, F_GETFL)),
	ALLOW_IF(fcntl, ARG_EQ(1, F_SETFL)),
	ALLOW_IF(fcntl64, ARG_EQ(1, F_GETFL)),
	ALLOW_IF(fcntl64, ARG_EQ(1, F_SETFL)),
	REFUSE(connect, 0),     /* 7.88 connects it again, and must not fail */
	REFUSE(socket, EACCES), /* it probes for IPv6 */

	/* OpenSSL. */
	ALLOW(getrandom), ALLOW(getpid), /* whether it has forked */
	ALLOW(futex),                    /* pthread_once() */
	ALLOW(futex_time64), ALLOW(time),
	ALLOW(sysinfo),         /* qsort() asks how much memory there is */
	REFUSE(openat, EACCES), /* gmtime() tries /etc/localtime */
};

static const struct rules engine_rules = RULES(engine);

const struct policy engine_policy = {
	.sets = {&worker_rules, &engine_rules},
};

#define CONNECTION (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)

static const struct rule engine_broker[] = {
	ALLOW_IF(socket, ARG_EQ(0, AF_INET), ARG_EQ(1, CONNECTION)),
	ALLOW_IF(socket, ARG_EQ(0, AF_INET6), ARG_EQ(1, CONNECTION)),
	ALLOW(connect),
	ALLOW_IF(setsockopt, ARG_EQ(1, IPPROTO_TCP), ARG_EQ(2, TCP_NODELAY)),

	/* libevent, as it starts in the worker. */
	ALLOW(pipe2),
	ALLOW(getuid),
	ALLOW(getuid32),
	ALLOW(getgid),
	ALLOW(getgid32),
	ALLOW(getegid),
	ALLOW(getegid32),

	/* libcurl, as it starts in the worker: a probe for IPv6, a wake-up. */
	REFUSE_IF(socket, EACCES, ARG_WITH(1, SOCK_DGRAM)),
	REFUSE_IF(socket, EACCES, ARG_EQ(0, AF_UNIX)), /* nscd */
	ALLOW_IF(socketpair, ARG_EQ(0, AF_UNIX), ARG_EQ(1, SOCK_STREAM)),
	ALLOW(eventfd2),
	ALLOW_IF(fcntl, ARG_EQ(1, F_SETFD)),
	ALLOW_IF(fcntl64, ARG_EQ(1, F_SETFD)),
	ALLOW(uname), /* libraries that it loads */
	ALLOW(gettid),
};

static const struct rules engine_broker_rules = RULES(engine_broker);

const struct policy engine_broker_policy = {
	.sets = {&broker_rules, &loader_rules, &thread_rules,
                 &engine_broker_rules},
	.worker = &engine_policy,
};

/* getaddrinfo(), with its name service modules. */
static const struct rule resolver[] = {
	ALLOW_IF(socket, ARG_EQ(0, AF_INET)),
	ALLOW_IF(socket, ARG_EQ(0, AF_INET6)),
	ALLOW_IF(socket, ARG_EQ(0, AF_UNIX)), /* nscd, systemd-resolved */
	/* To order several addresses; it does without the local ones. */
	ALLOW_IF(socket, ARG_EQ(0, AF_NETLINK), ARG_EQ(2, NETLINK_ROUTE)),
	REFUSE(bind, EACCES),
	ALLOW(connect),
	ALLOW(getsockname),
	ALLOW(getpeername),
	ALLOW(setsockopt),
	ALLOW(getsockopt),
	ALLOW(sendmsg),
	ALLOW(sendmmsg),
	ALLOW(writev),
	ALLOW(recvfrom),
	ALLOW(recv),
	ALLOW_IF(ioctl, ARG_EQ(1, FIONREAD)),
	ALLOW(fcntl),
	ALLOW(fcntl64),
	ALLOW(uname),   /* the search domain */
	ALLOW(sysinfo), /* qsort() asks how much memory there is */
	ALLOW(time),

	/* systemd's modules. */
	ALLOW(getrandom),
	ALLOW(getpid),
	ALLOW(gettid),
	ALLOW(futex),
	ALLOW(futex_time64),
	ALLOW(rt_sigprocmask),
};

static const struct rules resolver_rules = RULES(resolver);

const struct policy resolver_policy = {
	.sets = {&loader_rules, &resolver_rules},
};
