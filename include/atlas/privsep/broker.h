/*
 * A broker holds one role's privilege. It starts and stops that role's worker
 * when the front asks, and hands the worker descriptors.
 */
#ifndef ATLAS_PRIVSEP_BROKER_H
#define ATLAS_PRIVSEP_BROKER_H

#include "atlas/privsep/role.h"

#include <sys/types.h>

/*
 * Forks the broker, which answers MSG_READY or MSG_ERROR on *socket, and lives
 * no longer than the caller. diagnostics becomes its standard error.
 */
pid_t broker_fork(const struct role *role, int diagnostics, int *socket,
                  struct error *err);

#endif
