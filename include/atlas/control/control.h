/* The control worker: the tools that ask the runner to do something. */
#ifndef ATLAS_CONTROL_CONTROL_H
#define ATLAS_CONTROL_CONTROL_H

#include "atlas/privsep/role.h"

struct role control_role(const struct project *project, bool unmasked);
_Noreturn void control_main(void);

#endif
