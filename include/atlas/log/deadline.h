/* When a search has to end. */
#ifndef ATLAS_LOG_DEADLINE_H
#define ATLAS_LOG_DEADLINE_H

#include "atlas/base/error.h"

#include <stdatomic.h>
#include <stdint.h>

struct deadline {
	int64_t steady_ms;
	const atomic_bool *cancelled; /* may be NULL */
};

/* Fails with a message once the time is up. Cheap enough for every line. */
bool deadline_check(const struct deadline *deadline, struct error *err);

#endif
