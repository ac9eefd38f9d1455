#include "atlas/runner/foreground.h"
#include "atlas/base/spawn.h"
#include "atlas/config/dotenv.h"

#include <stdio.h>

int
foreground_run_action(const struct project *project,
                      const struct config *config,
                      const struct action_config *action, struct error *err)
{
	auto_dotenv struct dotenv files = {0};

	if (!dotenv_load(&files, project, config->env_files, err))
		return -1;
	for (size_t i = 0; i < files.variables.count; i++)
		setenv(files.variables.items[i].name,
		       files.variables.items[i].value, 1);
	fflush(NULL);

	int status = fchdir(project->fd) == 0 ? system(action->command) : -1;

	if (status < 0) {
		error_sys(err, "cannot run action '%s'", action->label);
		return -1;
	}
	return spawn_shell_status(status);
}
