/* How a Python project runs its programs, and the actions that all may have. */
#ifndef ATLAS_CONFIG_PYTHON_ENV_H
#define ATLAS_CONFIG_PYTHON_ENV_H

#include "config/import/draft.h"

/* A command for dir that runs one of the project's programs, such as "pytest".
 */
const char *python_env_command(struct draft *draft, const char *dir,
                               const char *program);

/* Whether the project depends on a package, whose name is a pattern. */
bool python_env_has(struct draft *draft, const char *dir, const char *package);

void python_env_add_actions(struct draft *draft, const char *dir);

/* Puts a virtual environment first in PATH, for the services that want one. */
void python_env_activate(struct draft *draft);

#endif
