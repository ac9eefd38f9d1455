/* Carries out what the control socket is asked. */
#ifndef ATLAS_RUNNER_SOCKET_COMMANDS_H
#define ATLAS_RUNNER_SOCKET_COMMANDS_H

#include "atlas/base/json.h"

struct runner;

/*
 * Appends the reply to one line. Returns true if that was a snapshot, which
 * makes the client a subscriber. agent overrides the request's own caller.
 */
bool socket_answer(struct runner *runner, struct span line, bool agent,
                   struct buf *reply);

#endif
