/* atlas attach: a person's terminal, joined to a running service or action. */
#ifndef ATLAS_DASHBOARD_ATTACH_H
#define ATLAS_DASHBOARD_ATTACH_H

#include "atlas/project/project.h"

/* Returns when the person detaches, or the program ends. */
bool attach_run(const struct project *project, const char *name,
                struct error *err);

#endif
