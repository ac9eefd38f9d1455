#include "atlas/privsep/policy.h"

#include <sys/socket.h>

static const struct rule front[] = {
	ALLOW(wait4), /* its brokers, on the way out */
};

static const struct rules front_rules = RULES(front);

const struct policy front_stdio_policy = {
	.sets = {&front_rules},
	.signals_outside = true,
};

static const struct rule http[] = {
	ALLOW(accept4),
	ALLOW(epoll_ctl),
	ALLOW(epoll_wait),
	ALLOW(epoll_pwait),  /* epoll_wait() on newer architectures */
	ALLOW(epoll_pwait2), /* libevent 2.2 */
	ALLOW_IF(shutdown, ARG_EQ(1, SHUT_WR)),
	/* Who is at the other end of a unix socket, and whether that is us. */
	ALLOW_IF(getsockopt, ARG_EQ(1, SOL_SOCKET), ARG_EQ(2, SO_PEERCRED)),
	ALLOW(geteuid),
	ALLOW(geteuid32),
};

static const struct rules http_rules = RULES(http);

const struct policy front_http_policy = {
	.sets = {&front_rules, &http_rules},
	.signals_outside = true,
};
