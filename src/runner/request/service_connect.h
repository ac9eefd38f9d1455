/* A connection that is known to lead to a service's own processes. */
#ifndef ATLAS_RUNNER_SERVICE_CONNECT_H
#define ATLAS_RUNNER_SERVICE_CONNECT_H

#include "atlas/base/error.h"

#include <stdint.h>
#include <sys/types.h>

/*
 * Waits up to wait_ms for a listener on that port of loopback, and connects
 * only if the processes below keeper hold it. Nothing has been sent on the
 * non-blocking socket that it returns. It blocks.
 */
int service_connect(uint16_t port, pid_t keeper, int64_t wait_ms,
                    struct error *err);

#endif
