/* What instances wait for: jobs, incidents and human tasks. */
#include "tools/engine/engine_rows.h"

#define JOB KEY("Job key. See atlas_instance_jobs.")
#define TASK KEY("Task key. See atlas_list_tasks.")
#define OF_INSTANCE POSITIVE(QUERY, "instance", "Only this instance key.")
#define OF_DEFINITION POSITIVE(QUERY, "process", "Only this definition key.")
#define NARROWS .route.narrows = true

static const struct tool tools[] = {
	{
		TOOL("complete_job", "job", WRITE, "POST",
                     "/jobs/{key}/complete"),
		.about = "Mark a service task's job as done in place of its "
			 "worker, so that the instance goes on. For a human "
			 "task use atlas_complete_task.",
		ARGS({JOB}, {REASON},
                     {VARIABLES("The job's results, by name.")}),
		.open_world = true,
	},
	{
		TOOL("fail_job", "job", WRITE, "POST", "/jobs/{key}/fail"),
		.about = "Report that a job failed. With no retries left, the "
			 "instance stops at an incident.",
		ARGS({JOB},
                     {ARG(KEY, BODY, "retries", "Attempts left. Default 0."),
                      .route.absent = "0"},
                     {TEXT("message", "What went wrong.")}),
		.open_world = true,
	},
	{
		LATER("throw_job_error", "job", WRITE, "POST",
                      "/jobs/{key}/error"),
		.about = "End a job with a BPMN error, so that the instance "
			 "takes the path that catches its code. If none does, "
			 "it stops at an incident.",
		ARGS({JOB},
                     {TEXT("errorCode", "The error's code in the model."),
                      REQUIRED},
                     {REASON}, {TEXT("errorMessage", "What went wrong.")}),
		.open_world = true,
	},

	{
		TOOL("list_incidents", "incident", READ, "GET", "/incidents"),
		.about = "List unresolved incidents, the failures that hold "
			 "instances up, as {incidents, truncated}; the newest "
			 "engines call the list items. If there are many, "
			 "atlas_incident_summary groups them by cause.",
		READ_ARGS({LIMIT("1-5000, default 5000.")}, {OF_INSTANCE},
                          {OF_DEFINITION},
                          {FILTER("element", "Only at this BPMN element id."),
                           FILTERS_ROWS(EQUAL, "elementId")},
                          {ARG(KEY, QUERY, "elementIndex",
                               "Only with this elementIndex, from 0."),
                           FILTERS_ROWS(EQUAL, "elementIndex")},
                          {FILTER("type",
                                  "Only this type, such as job or timer."),
                           FILTERS_ROWS(EQUAL, "type")},
                          {FILTER("message", "Only if the message holds this "
                                             "text, in any case."),
                           FILTERS_ROWS(CONTAINS, "message")}),
		.route.reply = REPLY_PAGE,
		.route.rows = "incidents",
	},
	{
		TOOL("resolve_incident", "incident", WRITE, "POST",
                     "/incidents/{key}/resolve"),
		.about = "Clear an incident and let the failed step try again. "
			 "Fix its cause first, or it comes back.",
		ARGS({KEY("The incident's elementInstanceKey. See "
                          "atlas_list_incidents.")},
                     {ARG(KEY, BODY, "retries",
                          "Attempts to grant; the engine grants at least 1."),
                      .route.absent = "0"}),
		.open_world = true,
	},
	{
		LATER("incident_summary", "incident", READ, "GET",
                      "/incidents/summary"),
		.about = "Count unresolved incidents by definition, element "
			 "and type, the largest group first.",
		READ_ARGS({OF_INSTANCE}, {OF_DEFINITION}),
	},
	{
		LATER("resolve_incidents", "incident", WRITE, "POST",
                      "/incidents/resolve"),
		.about = "Clear many incidents and let their steps try again: "
			 "either those in keys, or all that pass the filters. "
			 "Fix their cause first. Repeat while remaining is "
			 "true, but stop if the same incidents come back.",
		ONLY_ARGS(
			{ARG(KEYS, BODY, "keys",
                             "Their elementInstanceKeys. Not with a filter."),
                         .min = 1, NARROWS,
                         .route.unless = "processDefKey processInstanceKey "
                                         "elementId elementIndex type message"},
			{POSITIVE(BODY, "processDefKey",
                                  "Only this definition key."),
                         NARROWS},
			{POSITIVE(BODY, "processInstanceKey",
                                  "Only this instance key."),
                         NARROWS},
			{TEXT("elementId", "Only at this BPMN element id."),
                         NARROWS},
			{ARG(KEY, BODY, "elementIndex",
                             "Only with this elementIndex, which differs "
                             "between definitions."),
                         NARROWS},
			{TEXT("type", "Only this type, such as job or timer."),
                         NARROWS},
			{TEXT("message", "Only if the message holds this text, "
                                         "in any case."),
                         NARROWS},
			{POSITIVE(BODY, "retries",
                                  "Attempts to grant each. Default 1.")},
			{POSITIVE(BODY, "limit",
                                  "With filters: 1-5000, default 500."),
                         NARROWS}),
		.open_world = true,
	},

	{
		TOOL("list_tasks", "task", READ, "GET", "/tasks"),
		.about = "List open human tasks, newest first, as {items, "
			 "truncated, nextCursor}.",
		READ_ARGS({LIMIT("1-5000, default 500.")},
                          {ARG(OPAQUE_NUMBER, QUERY, "before",
                               PREVIOUS_PAGE
                               " It has no effect with processInstance."),
                           .min = 1, .max = URL_TEXT_MAX},
                          {POSITIVE(QUERY, "processInstance",
                                    "Only this instance key.")}),
		.route.reply = REPLY_PAGE,
		.route.rows = "items",
		.route.cursor = "before",
	},
	{
		TOOL("get_task", "task", READ, "GET", "/tasks/{key}"),
		.about = "One open human task, with its instance, assignee and "
			 "form id. A completed task is not found.",
		READ_ARGS({TASK}),
	},
	{
		TOOL("complete_task", "task", WRITE, "POST",
                     "/tasks/{key}/complete"),
		.about = "Complete a human task, as if its form were "
			 "submitted, so that the instance goes on.",
		ARGS({TASK}, {VARIABLES("The form's values, by name.")}),
		.open_world = true,
	},
	{
		TOOL("claim_task", "task", WRITE, "POST", "/tasks/{key}/claim"),
		.about = "Assign a human task to a user.",
		ARGS({TASK},
                     {TEXT("assignee", "A username; needed if the engine has "
                                       "no logins, and otherwise the caller by "
                                       "default. See atlas_assignable_users."),
                      .route.absent = "\"\""}),
	},
	{
		TOOL("unclaim_task", "task", WRITE, "POST",
                     "/tasks/{key}/unclaim"),
		.about = "Take a human task from its assignee, so that anyone "
			 "can claim it.",
		ARGS({TASK}),
	},
	{
		TOOL("assignable_users", "task", READ, "GET",
                     "/users/assignable"),
		.about = "List the users to whom a task can be assigned.",
		READ_NO_ARGS,
	},
	{
		LATER("list_completed_tasks", "task", READ, "GET",
                      "/tasks/completed"),
		.about = "List completed human tasks, a page a call.",
		READ_ARGS({LIMIT("Tasks in a page.")},
                          {OPAQUE("cursor", PREVIOUS_PAGE)},
                          {FILTER("process", "Only this BPMN process id.")},
                          {FILTER("from", "The first day, as YYYY-MM-DD.")},
                          {FILTER("to", "The last day, as YYYY-MM-DD.")}),
		.route.cursor = "cursor",
	},
	{
		LATER("get_completed_task", "task", READ, "GET",
                      "/tasks/completed/{key}"),
		.about = "One completed human task.",
		READ_ARGS({KEY("Task key. See atlas_list_completed_tasks.")}),
	},
};

ENGINE_TABLE(work);
