/* What an instance has done. */
#include "tools/engine/engine_rows.h"

#define BODY                                          \
	POSITIVE(PATH, "bodyKey",                     \
	         "Key of a multi-instance body. See " \
	         "atlas_instance_multi_instances."),  \
		REQUIRED
#define ITERATION                                                              \
	POSITIVE(PATH, "iterationKey",                                         \
	         "Key of an iteration. See atlas_multi_instance_iterations."), \
		REQUIRED
#define PAGE_SIZE LIMIT("1-200, default 100.")
#define CURSOR OPAQUE("cursor", PREVIOUS_PAGE)
#define BODY_PATH "/instances/{key}/multi-instances/{bodyKey}"
#define ITERATION_PATH BODY_PATH "/iterations/{iterationKey}"

static const char *const iteration_states[] = {"active", "completed",
                                               "terminated", NULL};

static const struct tool tools[] = {
	{
		TOOL("instance_timeline", "instance", READ, "GET",
                     "/instances/{key}/timeline"),
		.about =
			"Every step that an instance has taken, oldest first, "
			"with its variables then; after them, frames with the "
			"tokens at each moment. Times are Unix nanoseconds. "
			"For a long history atlas_instance_outline is smaller.",
		READ_ARGS({INSTANCE}),
	},
	{
		TOOL("variable_audit", "instance", READ, "GET",
                     "/instances/{key}/variable-audit"),
		.about = "Who changed an instance's variables from outside the "
			 "process, and to what. An unknown key gives [].",
		READ_ARGS({INSTANCE}),
	},
	{
		TOOL("instance_decisions", "instance", READ, "GET",
                     "/instances/{key}/decisions"),
		.about = "The DMN decisions that an instance evaluated, with "
			 "inputs and results. An unknown key gives [].",
		READ_ARGS({INSTANCE}),
	},
	{
		LATER("instance_authorizations", "instance", READ, "GET",
                      "/instances/{key}/authorizations"),
		.about =
			"Which actions of an instance's workers a policy "
			"allowed or refused, and why. An unknown key gives [].",
		READ_ARGS({INSTANCE}),
	},
	{
		LATER("instance_agent_runs", "instance", READ, "GET",
                      "/instances/{key}/agent-runs"),
		.about = "The runs of AI agents within an instance, or [] if "
			 "it has none.",
		READ_ARGS({INSTANCE}),
	},
	{
		LATER("instance_outline", "instance", READ, "GET",
                      "/instances/{key}/outline"),
		.about = "An instance's steps in order, a page a call, with "
			 "each multi-instance loop as one step.",
		READ_ARGS({INSTANCE}, {PAGE_SIZE}, {CURSOR}),
		.route.cursor = "cursor",
	},
	{
		LATER("instance_multi_instances", "instance", READ, "GET",
                      "/instances/{key}/multi-instances"),
		.about = "List an instance's multi-instance bodies, which are "
			 "the runs of its loops, with counts of their "
			 "iterations.",
		READ_ARGS({INSTANCE},
                          {POSITIVE(QUERY, "parentIteration",
                                    "List those nested in the iteration with "
                                    "this key.")},
                          {PAGE_SIZE}, {CURSOR}),
		.route.cursor = "cursor",
	},
	{
		LATER("multi_instance_body", "instance", READ, "GET",
                      BODY_PATH),
		.about = "One multi-instance body, with counts of its "
			 "iterations and open incidents.",
		READ_ARGS({INSTANCE}, {BODY}),
	},
	{
		LATER("multi_instance_iterations", "instance", READ, "GET",
                      BODY_PATH "/iterations"),
		.about = "List the iterations of a multi-instance body, by "
			 "number. Even a short page may have a nextCursor.",
		READ_ARGS({INSTANCE}, {BODY},
                          {FILTER("state", "Only in this state."),
                           .choices = iteration_states},
                          {SWITCH("incidents",
                                  "If true, only those that had an incident."),
                           SENT(FALSE_TOO)},
                          {ARG(KEY, QUERY, "iteration",
                               "Only the one with this number.")},
                          {ARG(KEY, QUERY, "from", "Start at this number.")},
                          {POSITIVE(QUERY, "elementInstanceKey",
                                    "Only the one with this key. Not with "
                                    "other filters.")},
                          {PAGE_SIZE}, {CURSOR}),
		.route.cursor = "cursor",
	},
	{
		LATER("multi_instance_iteration", "instance", READ, "GET",
                      ITERATION_PATH),
		.about = "One iteration of a multi-instance body: its state, "
			 "its incidents and the bodies nested in it.",
		READ_ARGS({INSTANCE}, {BODY}, {ITERATION}),
	},
	{
		LATER("multi_instance_iteration_steps", "instance", READ, "GET",
                      ITERATION_PATH "/steps"),
		.about = "The steps of one iteration in order, a page a call.",
		READ_ARGS({INSTANCE}, {BODY}, {ITERATION}, {PAGE_SIZE},
                          {CURSOR}),
		.route.cursor = "cursor",
	},
	{
		LATER("multi_instance_iteration_variables", "instance", READ,
                      "GET", ITERATION_PATH "/variables"),
		.about = "An iteration's own variables as they were at one of "
			 "its steps.",
		READ_ARGS({INSTANCE}, {BODY}, {ITERATION},
                          {ARG(KEY, QUERY, "at",
                               "The step's position. See "
                               "atlas_multi_instance_iteration_steps."),
                           REQUIRED}),
	},
};

ENGINE_TABLE(history);
