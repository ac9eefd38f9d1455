/* Scripts of package.json that only hand over to other scripts. */
#ifndef ATLAS_CONFIG_DELEGATION_H
#define ATLAS_CONFIG_DELEGATION_H

#include "atlas/config/model.h"
#include "config/import/draft.h"

/* What a package manager, turbo, nx or lerna is told to run. */
struct delegation {
	json_t *scripts; /* their names */
	json_t *filters; /* as pnpm writes them; "!" before one excludes */
	const char *dir; /* of the one package, or NULL */
	bool all;        /* in every member that the filters leave */
	bool by_turbo;
	json_t *env;       /* assignments before the command */
	json_t *env_files; /* what dotenv-cli loads for it; later ones win */
};

/* False if it is anything else, or gives the script arguments. */
bool delegation_parse(struct draft *draft, const char *command,
                      struct delegation *delegation);

/*
 * The commands that concurrently or npm-run-all runs side by side; none if it
 * is anything else. "npm:NAME" stands for scripts, and may have a wildcard.
 */
struct text_list delegation_parallel(struct draft *draft, const char *command);

#endif
