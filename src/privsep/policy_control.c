#include "atlas/privsep/policy.h"

#include <sys/socket.h>

const struct policy control_policy = {
	.sets = {&worker_rules, &thread_rules, &pool_rules},
};

/* It only reads and writes the two sockets that it has. */
const struct policy requester_policy = {0};

static const struct rule control_broker[] = {
	ALLOW_IF(socket, ARG_EQ(0, AF_UNIX),
                 ARG_EQ(1, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)),
	ALLOW(connect),
	ALLOW_IF(getsockopt, ARG_EQ(1, SOL_SOCKET), ARG_EQ(2, SO_PEERCRED)),
};

static const struct rules control_broker_rules = RULES(control_broker);

const struct policy control_broker_policy = {
	.sets = {&broker_rules, &loader_rules, &control_broker_rules},
	.worker = &control_policy,
};
