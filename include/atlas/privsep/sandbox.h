/* The one loader of policies. */
#ifndef ATLAS_PRIVSEP_SANDBOX_H
#define ATLAS_PRIVSEP_SANDBOX_H

#include "atlas/privsep/landlock.h"
#include "atlas/privsep/policy.h"

/* If set, a call that no rule lists ends the process and is named. */
#define SANDBOX_TRAP_VARIABLE "ATLAS_SANDBOX_TRAP"

/*
 * Confines the calling process, which has one thread, for good. reach may be
 * NULL for nothing.
 */
bool sandbox_enter(const struct policy *policy, const struct reach *reach,
                   struct error *err);

/* From now on it can signal only the processes that it starts. */
bool sandbox_scope_signals(struct error *err);

/* Loads a filter, unless building it gave a negative errno, and releases it. */
bool sandbox_load_filter(scmp_filter_ctx filter, int result, struct error *err);

/*
 * Overwrites the environment, which may hold tokens, but for the variables
 * named in kept. That list ends with NULL, and may be NULL.
 */
void sandbox_wipe_environment(const char *const *kept);

#endif
