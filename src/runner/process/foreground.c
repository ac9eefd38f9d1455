#include "atlas/runner/foreground.h"
#include "atlas/base/spawn.h"
#include "atlas/config/variables.h"

#include <stdio.h>

int
foreground_run_action(const struct project *project,
                      const struct config *config,
                      const struct action_config *action, struct error *err)
{
	auto_dotenv struct dotenv files = {0};
	json_auto_t *environment = variables_inherited();
	const char *name;
	json_t *value;

	if (!dotenv_load(&files, project, config->env_files, err) ||
	    !variables_apply(environment, config, NULL, &files, err))
		return -1;
	json_object_foreach(environment, name, value)
		setenv(name, json_string_value(value), 1);
	fflush(NULL);

	int status = fchdir(project->fd) == 0 ? system(action->command) : -1;

	if (status < 0) {
		error_sys(err, "cannot run action '%s'", action->label);
		return -1;
	}
	return spawn_shell_status(status);
}
