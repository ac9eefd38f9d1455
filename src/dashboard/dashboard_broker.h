/*
 * The dashboard shows what services print, so it is confined. This small
 * process is not, and does for it the few things that a key can ask.
 */
#ifndef ATLAS_DASHBOARD_DASHBOARD_BROKER_H
#define ATLAS_DASHBOARD_DASHBOARD_BROKER_H

#include "atlas/base/json.h"
#include "atlas/project/project.h"

/* The atlas commands that can be given the terminal. */
enum launch {
	LAUNCH_RUN,        /* an action, by its key */
	LAUNCH_RUN_AGREED, /* the same, with the user's yes */
	LAUNCH_ATTACH,
	LAUNCH_DOWN,
};

/* atlas is the executable. The broker inherits the signals that are blocked. */
bool dashboard_broker_start(const struct project *project, const char *atlas,
                            struct error *err);
void dashboard_broker_end(void);

/* Sends the runner a request. Returns a connection that takes no other. */
int dashboard_broker_request(const char *cmd, json_t *args, struct error *err);

/* Waits for the command, and returns its status as a shell would. */
int dashboard_broker_run(enum launch what, const char *operand,
                         struct error *err);

/* Sends the dashboard a signal. SIGTSTP goes to its whole job, as Ctrl-Z does.
 */
void dashboard_broker_signal(int number);

#endif
