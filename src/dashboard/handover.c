#include "dashboard/handover.h"
#include "atlas/base/spawn.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <termios.h>

/* Runs atlas on the terminal, and returns its status as a shell would. */
static int
run_atlas(const struct dashboard *dashboard, const char *const *argv,
          struct error *err)
{
	pid_t child = spawn(&(struct spawn_options){.program = dashboard->atlas,
	                                            .argv = argv});
	sigset_t signals;
	int status = 0;

	if (child < 0) {
		error_sys(err, "cannot run %s", dashboard->atlas);
		return EXIT_FAILURE;
	}
	/* Ctrl-Z stops the child, and must then reach the shell through us. */
	while (waitpid(child, &status, WUNTRACED) == child &&
	       WIFSTOPPED(status))
		raise(SIGSTOP);
	/* Any other key that made a signal was meant for the child alone. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
		continue;
	return spawn_shell_status(status);
}

/* Leaves time to read why a session failed. */
static void
await_enter(const struct dashboard *dashboard)
{
	struct pollfd watched[] = {
		{.fd = STDIN_FILENO, .events = POLLIN},
		{.fd = dashboard->signals, .events = POLLIN}};

	fputs("\nPress Enter to return to the dashboard. ", stdout);
	fflush(stdout);
	poll(watched, ARRAY_LEN(watched), -1);
	tcflush(STDIN_FILENO, TCIFLUSH);
}

void
handover_session(struct dashboard *dashboard, const json_t *action)
{
	const char *key = json_get_string(action, "key");
	const char *label = json_get_string(action, "label");
	const char *root = dashboard->project->root;
	/* atlas run reads the file anew, which may have gained a question. */
	const char *agreed[] = {"atlas", "run", "-d", root,
	                        "-y",    "--",  key,  NULL};
	const char *unasked[] = {"atlas", "run", "-d", root, "--", key, NULL};
	auto_error struct error err = {0};

	screen_leave();
	int status = run_atlas(
		dashboard, action_question(action) != NULL ? agreed : unasked,
		&err);
	if (status != 0 && err.text == NULL)
		await_enter(dashboard);
	screen_enter();
	if (err.text != NULL)
		dashboard_notify(dashboard, STYLE_BAD, "%s", err.text);
	else if (status != 0)
		dashboard_notify(dashboard, STYLE_BAD,
		                 "%s ended with status %d.", label, status);
	else
		dashboard_notify(dashboard, STYLE_GOOD, "%s has ended.", label);
}

int
handover_down(const struct dashboard *dashboard, struct error *err)
{
	const char *argv[] = {"atlas", "down", "-d", dashboard->project->root,
	                      NULL};

	return run_atlas(dashboard, argv, err);
}
