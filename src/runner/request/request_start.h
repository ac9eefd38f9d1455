/* The runner's part of atlas_request: it decides, and starts a requester. */
#ifndef ATLAS_RUNNER_REQUEST_START_H
#define ATLAS_RUNNER_REQUEST_START_H

#include "runner/runner.h"

/* On success the answer comes on caller, and the runner must write none. */
bool request_start(struct runner *runner, const char *service, json_t *args,
                   int caller, struct error *err);

#endif
