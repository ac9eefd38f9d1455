/*
 * The confinement of a command that shows logs to a person. It can read the
 * project and use its terminal, and cannot write, connect, execute or fork.
 */
#ifndef ATLAS_PRIVSEP_VIEWER_H
#define ATLAS_PRIVSEP_VIEWER_H

#include "atlas/privsep/sandbox.h"
#include "atlas/project/project.h"

/* Call before the first line of a log is read. A second call does nothing. */
bool viewer_confine(const struct project *project, struct error *err);

#endif
