#include "atlas/runner/foreground.h"
#include "atlas/base/spawn.h"
#include "atlas/config/variables.h"
#include "runner/process/job.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

static void
pass_over(int signal)
{
	(void)signal;
}

/* As system() does, it leaves the terminal's signals to the command. */
static int
run_and_wait(const struct confined_command *command)
{
	static const int signals[] = {SIGINT, SIGQUIT};
	struct sigaction old[ARRAY_LEN(signals)];
	int status = -1;

	for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
		sigaction(signals[i], NULL, &old[i]);
		if (old[i].sa_handler != SIG_IGN)
			signal(signals[i], pass_over);
	}
	fflush(NULL);

	pid_t pid = confined_command_spawn(command, NULL);

	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		sigaction(signals[i], &old[i], NULL);
	return status;
}

int
foreground_run_action(const struct project *project,
                      const struct config *config,
                      const struct action_config *action, const json_t *args,
                      struct error *err)
{
	auto_dotenv struct dotenv files = {0};
	json_auto_t *environment = variables_inherited();
	auto_free const char **argv = job_shell_with(action->command, args);

	if (!dotenv_load(&files, project, config->env_files, err) ||
	    (action->env_files &&
	     !variables_apply(environment, config, NULL, &files, err)))
		return -1;

	auto_confinement struct confinement *confinement =
		confinement_new(&(struct confine_subject){.project = project,
	                                                  .config = config,
	                                                  .env_files = &files,
	                                                  .action = action},
	                        action->command);

	if (confinement_objection(confinement) != NULL) {
		error_set(err, "action '%s' was not run: %s", action->label,
		          confinement_objection(confinement));
		return -1;
	}

	auto_confined_command struct confined_command command =
		confinement_wrap(confinement, argv, environment);
	int status = fchdir(project->fd) == 0 ? run_and_wait(&command) : -1;

	if (status < 0) {
		error_sys(err, "cannot run action '%s'", action->label);
		return -1;
	}
	/* What it printed has gone to the terminal, so there is no telling. */
	if (status != 0 && WIFEXITED(status) && isatty(STDERR_FILENO) &&
	    confinement_mode(confinement) != SANDBOX_OFF)
		fprintf(stderr, "note: it ran in the sandbox; %s\n",
		        confinement_mode(confinement) == SANDBOX_UNAPPROVED
		                ? "its wider rights wait for '" PROGRAM
		                  " allow'"
		                : "'" PROGRAM
		                  " sandbox' shows what that withholds");
	return spawn_shell_status(status);
}
