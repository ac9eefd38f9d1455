/* A package with its members, and the scripts that one script comes down to. */
#ifndef ATLAS_CONFIG_WORKSPACE_H
#define ATLAS_CONFIG_WORKSPACE_H

#include "config/import/javascript/package.h"

/* A script that does work of its own. */
struct script_target {
	const struct package *package;
	const char *script;
	json_t *env; /* or NULL */
	bool by_turbo;
};

/* A package that is no workspace has no members. */
struct workspace {
	struct draft *draft;
	const struct package *root;
	const struct package **members;
	size_t member_count;
	struct script_target *targets;
	size_t target_count;
	const char *prelude; /* a command that must run before the targets */
	json_t *env_files;   /* that a wrapper loads for them; or NULL */
	size_t steps;
};

#define auto_workspace CLEANUP(workspace_free)

struct workspace workspace_read(struct draft *draft,
                                const struct package *root);
void workspace_free(struct workspace *workspace);

/* Adds to targets what a script runs side by side, or else that script. */
void workspace_resolve(struct workspace *workspace,
                       const struct package *package, const char *script);

#endif
