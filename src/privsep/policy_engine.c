#include "atlas/privsep/policy.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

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

static const struct rule engine_broker[] = {
	/* Connections, and getaddrinfo() with its name service modules. */
	ALLOW_IF(socket, ARG_EQ(0, AF_INET)),
	ALLOW_IF(socket, ARG_EQ(0, AF_INET6)),
	ALLOW_IF(socket, ARG_EQ(0, AF_UNIX)), /* nscd, systemd-resolved */
	/* To order several addresses; it does without the local ones. */
	ALLOW_IF(socket, ARG_EQ(0, AF_NETLINK), ARG_EQ(2, NETLINK_ROUTE)),
	REFUSE(bind, EACCES),
	ALLOW(connect),
	ALLOW(setsockopt),
	ALLOW(getsockopt),
	ALLOW(sendmmsg),
	ALLOW_IF(ioctl, ARG_EQ(1, FIONREAD)),
	ALLOW(gettid), /* systemd's modules */
	ALLOW(uname),  /* the search domain */

	/* The helper, until it confines itself. */
	ALLOW(memfd_create),
	ALLOW(fcntl),
	ALLOW(fcntl64),
	ALLOW(dup2),
	ALLOW(dup3),
	ALLOW(execveat),
	ALLOW(mmap), /* shared libraries */
	ALLOW(mmap2),
	ALLOW(mprotect),
	ALLOW(arch_prctl),
	ALLOW(set_thread_area),
	ALLOW(set_tls),
	ALLOW(set_tid_address),
	ALLOW_IF(prlimit64, {2, SCMP_CMP_EQ, 0, 0}),
	ALLOW(ugetrlimit),
	/* libcurl's way to be woken, which differs by version. */
	ALLOW_IF(socketpair, ARG_EQ(0, AF_UNIX), ARG_EQ(1, SOCK_STREAM)),
	ALLOW(eventfd2),

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
	/* For tests alone: the sanitizers start anew in the helper. */
	ALLOW(readlink),
	ALLOW(readlinkat),
	ALLOW_IF(open, ARG_WITHOUT(1, O_ACCMODE | O_CREAT | O_TRUNC)),
	ALLOW(prlimit64),
	ALLOW(getrlimit),
	ALLOW(setrlimit),
	ALLOW(personality),
#endif

	/* Both read the system's files. */
	ALLOW_IF(openat, ARG_WITHOUT(2, O_ACCMODE | O_CREAT | O_TRUNC)),
	ALLOW(access),
	ALLOW(faccessat),
	ALLOW(fstat),
	ALLOW(fstat64),
	ALLOW(newfstatat),
	ALLOW(fstatat64),
	ALLOW(statx),
	ALLOW(lseek),
	ALLOW(_llseek),
	ALLOW(pread64),
};

static const struct rules engine_broker_rules = RULES(engine_broker);

const struct policy engine_broker_policy = {
	.sets = {&broker_rules, &thread_rules, &engine_broker_rules},
	.worker = &engine_policy,
};
