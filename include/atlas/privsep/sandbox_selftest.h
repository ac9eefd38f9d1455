/*
 * Shows the sandbox at work. Each confined process is started under its
 * real policy in a scratch project, and tries what it may not do there.
 */
#ifndef ATLAS_PRIVSEP_SANDBOX_SELFTEST_H
#define ATLAS_PRIVSEP_SANDBOX_SELFTEST_H

#include "atlas/privsep/role.h"
#include "atlas/privsep/selftest_scratch.h"

/* The real roles, made for the scratch project. */
struct selftest_roles {
	struct role reader, control, engine;
	struct reach resolver, logger;
};

/* Prints what the kernel answered. False if anything got through. */
bool selftest_run(struct scratch *scratch, const struct selftest_roles *roles);

#endif
