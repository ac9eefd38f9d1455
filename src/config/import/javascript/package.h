/* Packages of JavaScript, and the workspaces that hold them. */
#ifndef ATLAS_CONFIG_PACKAGE_H
#define ATLAS_CONFIG_PACKAGE_H

#include "config/import/draft.h"

struct package {
	const char *dir;
	const char *name; /* "" if it has none */
	json_t *manifest;
	json_t *scripts; /* or NULL */
};

/* NULL if dir has no package.json. It lasts as long as the draft. */
struct package *package_read(struct draft *draft, const char *dir);

/* The text of a script, and of those in the package that it calls. */
const char *package_script_runs(struct draft *draft,
                                const struct package *package,
                                const char *script);

/* The command that runs a script, in the package's directory. */
const char *package_script_command(struct draft *draft,
                                   const struct package *package,
                                   const char *script);

/* The script that runs it for development, or NULL. */
const char *package_main_script(const struct package *package);

/* servers_examine(), with the scripts that the service's command calls. */
void package_examine_command(struct draft *draft,
                             struct draft_service *service);

/* Adds its test, lint and migration scripts whose names match. */
void package_add_actions(struct draft *draft, const struct package *package,
                         const char *pattern);

/* Has a package installed that the automatic install would not reach. */
void package_add_install(struct draft *draft, const char *dir);

#endif
