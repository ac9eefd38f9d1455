#include "dashboard/handover.h"
#include "dashboard/dashboard_broker.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>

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

/* Returns the command's status. A failure to run it becomes a notice. */
static int
hand_over(struct dashboard *dashboard, enum launch what, const char *operand)
{
	auto_error struct error err = {0};
	sigset_t signals;

	screen_leave();

	int status = dashboard_broker_run(what, operand, &err);

	/* A key that made a signal was meant for the command alone. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
		continue;
	if (status != 0 && err.text == NULL)
		await_enter(dashboard);
	screen_enter();
	if (err.text != NULL)
		dashboard_notify(dashboard, STYLE_BAD, "%s", err.text);
	return err.text != NULL ? -1 : status;
}

void
handover_session(struct dashboard *dashboard, const json_t *action)
{
	const char *label = json_get_string(action, "label");
	/* atlas run reads the file anew, which may have gained a question. */
	int status =
		hand_over(dashboard,
	                  action_question(action) != NULL ? LAUNCH_RUN_AGREED
	                                                  : LAUNCH_RUN,
	                  json_get_string(action, "key"));

	if (status > 0)
		dashboard_notify(dashboard, STYLE_BAD,
		                 "%s ended with status %d.", label, status);
	else if (status == 0)
		dashboard_notify(dashboard, STYLE_GOOD, "%s has ended.", label);
}

void
handover_attach(struct dashboard *dashboard, const char *name)
{
	hand_over(dashboard, LAUNCH_ATTACH, name);
}
