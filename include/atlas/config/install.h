/* Whether, and with what, to install a project's packages before a run. */
#ifndef ATLAS_CONFIG_INSTALL_H
#define ATLAS_CONFIG_INSTALL_H

#include "atlas/config/model.h"

/* "npm", "pnpm", "yarn" or "bun", for the package in a directory. */
const char *install_manager(int dir);

/* Its command to install that package, whatever is there already. */
const char *install_in_place(int dir);

/*
 * The setup command that is due in the project's root, or NULL. If *mark is
 * set, call install_mark() when it has succeeded.
 */
const char *install_command(const struct config *config, int root, bool *mark);
void install_mark(int root);

#endif
