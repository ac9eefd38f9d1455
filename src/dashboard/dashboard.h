/* The state of atlas-dashboard, and the modules that show and change it. */
#ifndef ATLAS_DASHBOARD_DASHBOARD_H
#define ATLAS_DASHBOARD_DASHBOARD_H

#include "atlas/base/line_reader.h"
#include "dashboard/audit_tail.h"
#include "dashboard/dashboard_broker.h"
#include "dashboard/dashboard_model.h"
#include "dashboard/screen.h"
#include "dashboard/view.h"

#define DASHBOARD_REQUESTS_MAX 8

/* As atlas itself exits. */
enum {
	DASHBOARD_USAGE = 2,
	DASHBOARD_NOT_RUNNING = 3,
};

enum mode {
	MODE_WATCH,
	MODE_FIND,
	MODE_HELP,
	MODE_ACTIONS,
	MODE_CONFIRM,
	MODE_QUIT,
};

enum ending {
	ENDING_NONE,
	ENDING_DETACH,
	ENDING_STOP_ALL,
	ENDING_STOPPED, /* by somebody else */
	ENDING_LOST,
};

/* A connection to the runner, which never blocks. */
struct runner_client {
	int fd; /* -1 while closed */
	struct line_reader input;
};

struct dashboard {
	const struct project *project;
	int signals; /* a signalfd */
	struct runner_client stream;
	int64_t caught_up_ms; /* when it was last opened for skipped lines */
	struct runner_client requests[DASHBOARD_REQUESTS_MAX];
	struct dashboard_model model;
	struct audit_tail audit;
	struct view view;

	enum mode mode;
	enum ending ending;
	struct buf typed; /* MODE_FIND */
	size_t action;  /* MODE_ACTIONS and MODE_CONFIRM: into model.actions */
	int dialog_top; /* the first row of a dialog that is shown */
	int pan; /* cells left of the pane, while lines are not wrapped */
	bool zoomed;
	bool no_times;
	bool no_mouse;

	size_t table_top; /* the first item of the table that is shown */
	int table_rows;
	int note_width;

	char *notice;
	enum style notice_style;
	int64_t notice_until_ms;
};

/* Shows a message in place of the key hints, for a few seconds. */
void dashboard_notify(struct dashboard *dashboard, enum style style,
                      const char *format, ...) PRINTF_LIKE(3);

/* Tells of a search that failed, or found no "line" or "older line". */
void dashboard_notify_miss(struct dashboard *dashboard, const char *what,
                           const struct error *err);

void dashboard_enter(struct dashboard *dashboard, enum mode mode);

/* Sends a request, whose refusal will be a notice. args is consumed. */
void dashboard_request(struct dashboard *dashboard, const char *cmd,
                       json_t *args);

/*
 * Lends the terminal to an atlas command, and returns its status. A failure to
 * run it becomes a notice.
 */
int dashboard_hand_over(struct dashboard *dashboard, enum launch what,
                        const char *operand);

/* Runs the action with the user's yes: in the runner, or on this terminal. */
void dashboard_run(struct dashboard *dashboard, const json_t *action);

/* Runs until there is an ending, and returns the exit status. */
int dashboard_attach(const struct project *project, const char *atlas,
                     struct error *err);

#endif
