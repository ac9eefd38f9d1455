/* Whether, and with what, to install a project's packages before a run. */
#ifndef ATLAS_CONFIG_INSTALL_H
#define ATLAS_CONFIG_INSTALL_H

#include "atlas/config/model.h"

struct package_manager {
	const char *name; /* NULL ends the table */
	const char *lockfile;
	const char *install;
};

/* The first whose lockfile exists is the project's. */
extern const struct package_manager package_managers[];

/*
 * The setup command that is due in the working directory, or NULL. If *mark is
 * set, call install_mark() when it has succeeded.
 */
const char *install_command(const struct config *config, bool *mark);
void install_mark(void);

#endif
