/* An action on the user's own terminal, with no runner involved. */
#ifndef ATLAS_RUNNER_FOREGROUND_H
#define ATLAS_RUNNER_FOREGROUND_H

#include "atlas/base/json.h"
#include "atlas/config/model.h"
#include "atlas/project/project.h"

/*
 * Runs its command in the root with env_files, and waits; Ctrl-C reaches only
 * the command. Returns its status as a shell would, or -1 with err set.
 * confirm, pause_services and open_tunnel are the caller's to honour.
 */
int foreground_run_action(const struct project *project,
                          const struct config *config,
                          const struct action_config *action,
                          const json_t *args, struct error *err);

#endif
