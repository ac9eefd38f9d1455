/* atlas attach: a person's terminal, joined to a running service or action. */
#ifndef ATLAS_DASHBOARD_ATTACH_H
#define ATLAS_DASHBOARD_ATTACH_H

#include "atlas/project/project.h"

enum attach_end {
	ATTACH_FAILED,
	ATTACH_DETACHED,
	ATTACH_ENDED, /* the program has */
};

/* Once it has attached, the process is confined. */
enum attach_end attach_run(const struct project *project, const char *name,
                           struct error *err);

#endif
