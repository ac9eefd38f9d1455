/* What atlas stop and atlas run both do to a service. */
#ifndef ATLAS_CLI_CMD_START_STOP_H
#define ATLAS_CLI_CMD_START_STOP_H

#include "atlas/tools/call.h"

/* Waits until a service that was told to stop has no process left. */
bool steer_await_stop(struct call *call, const char *service, int64_t timeout_s,
                      struct error *err);

#endif
