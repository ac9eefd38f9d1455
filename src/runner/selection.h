/* Which services a run of atlas dev starts with. */
#ifndef ATLAS_RUNNER_SELECTION_H
#define ATLAS_RUNNER_SELECTION_H

#include "runner/runner.h"

/* Gives each service its first phase. Fails on a name that is unknown. */
bool selection_apply(struct runner *runner, const struct selection *selection,
                     struct error *err);

/* A new object with the chosen names as its keys; NULL if nothing is left out.
 */
json_t *selection_names(const struct config *config,
                        const struct selection *selection);

/* Gives one new service its first phase, by such names. */
void selection_place(struct service *service, const json_t *chosen);

#endif
