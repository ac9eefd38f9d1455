#include "atlas/privsep/policy.h"

static const struct rule front[] = {
	ALLOW(wait4), /* its brokers, on the way out */
};

static const struct rules front_rules = RULES(front);

const struct policy front_stdio_policy = {
	.sets = {&front_rules},
	.signals_outside = true,
};
