/* Which services a run of atlas dev starts with. */
#ifndef ATLAS_RUNNER_SELECTION_H
#define ATLAS_RUNNER_SELECTION_H

#include "runner/runner.h"

/* Gives each service its first phase. Fails on a name that is unknown. */
bool selection_apply(struct runner *runner, const struct selection *selection,
                     struct error *err);

#endif
