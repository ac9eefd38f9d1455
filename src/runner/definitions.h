/*
 * What atlas.yaml and the env files say now. They are read again whenever they
 * change, but an agent can edit them too. So what limits agents, or reaches
 * outside the sandbox, stays as a person last approved it.
 */
#ifndef ATLAS_RUNNER_DEFINITIONS_H
#define ATLAS_RUNNER_DEFINITIONS_H

#include "runner/revision.h"

struct definitions {
	const struct project *project;
	struct config_revision *approved;
	struct config_revision *present; /* the last valid one */
	json_t *held; /* from a key or action of present to what was not taken
	               */
	struct error error; /* why the files are not valid now */
	json_t *stamps;     /* from each file to its state when it was read */
};

/* Reads the files as a person's word. The root is the working directory. */
bool definitions_init(struct definitions *definitions,
                      const struct project *project, struct error *err);
void definitions_free(struct definitions *definitions);

/* Reads the files if they have changed. True if it did, valid or not. */
bool definitions_refresh(struct definitions *definitions);

/* Has the next refresh infer anew: files that it has not read may be there now.
 */
void definitions_expire(struct definitions *definitions);

/* Makes a revision both the approved and the present one. */
void definitions_approve(struct definitions *definitions,
                         struct config_revision *revision);

/* Whether only a person may give a service its present definition, or none. */
bool definitions_hold_service(const struct definitions *definitions,
                              const char *name);

/* Applies the agents policy, so that no new name or key gets round it. */
bool definitions_allow_action(const struct definitions *definitions,
                              const struct action_config *action);

#endif
