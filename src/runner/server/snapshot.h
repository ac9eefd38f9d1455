/* What a new subscriber is sent first. */
#ifndef ATLAS_RUNNER_SNAPSHOT_H
#define ATLAS_RUNNER_SNAPSHOT_H

#include "atlas/base/buf.h"

struct runner;

/* Stops where the array of logs is due: the logger sends the rest. */
void snapshot_write(struct runner *runner, struct buf *out);

#endif
