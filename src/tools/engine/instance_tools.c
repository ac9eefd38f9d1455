/* Finding, starting and ending instances. */
#include "tools/engine/engine_rows.h"

#define IN_DEFINITION POSITIVE(QUERY, "process", "Only this definition key.")
#define VALUES                                                                \
	FILTER("values", "Whole variable values, or previews. Older engines " \
	                 "always give them whole."),                          \
		.choices = value_forms
#define FINISHED_BEFORE(about_) OPAQUE("before", about_ MOMENT)

static const char *const value_forms[] = {"full", "preview", NULL};
static const char *const states[] = {"active", "finished", "all", NULL};

static const struct tool tools[] = {
	{
		TOOL("create_instance", "instance", WRITE, "POST",
                     "/processes/{key}/instances"),
		.about = "Start an instance of a definition. It runs until it "
			 "has to wait. The reply may lack the new instance's "
			 "key. To find it, give it a variable with a unique "
			 "value, and pass q: \"name=value\" to "
			 "atlas_search_instances.",
		ARGS({DEFINITION},
                     {VARIABLES("Its first variables, by name.")}),
		.open_world = true,
	},
	{
		TOOL("list_instances", "instance", READ, "GET", "/instances"),
		.about = "List running and finished instances with their keys, "
			 "states and variables, as {items, truncated, "
			 "nextCursor}. Only a list with process and a state of "
			 "active or finished has a nextCursor. Engines before "
			 "0.5 have none, and list the oldest running instance "
			 "first.",
		READ_ARGS({IN_DEFINITION},
                          {FILTER("element",
                                  "Only those now at this BPMN element id. "
                                  "Needs process, and engine 0.5."),
                           .route.needs = "process",
                           FILTERS_ROWS(UNSUPPORTED, NULL)},
                          {FILTER("state", "Default: all."), .choices = states,
                           FILTERS_ROWS(STATE, "state")},
                          {LIMIT("1-10000, default 1000. Running and finished "
                                 "ones count apart.")},
                          {OPAQUE("before", PREVIOUS_PAGE
                                  " Needs the same process and state."),
                           FILTERS_ROWS(UNSUPPORTED, NULL)},
                          {VALUES}),
		.route.reply = REPLY_PAGE,
		.route.rows = "items",
		.route.cursor = "before",
	},
	{
		TOOL("instances_summary", "instance", READ, "GET",
                     "/instances/summary"),
		.about = "Count running and finished instances for each "
			 "definition. Much smaller than listing them.",
		READ_NO_ARGS,
	},
	{
		TOOL("search_instances", "instance", READ, "GET",
                     "/instances/search"),
		.about = "Find running and finished instances by their "
			 "variables, such as an order number. The engine stops "
			 "at 200 matches. A result that may be incomplete "
			 "comes as {items, truncated: true}: narrow q, or give "
			 "process.",
		READ_ARGS({FILTER("q", "name=value, or free text; case is "
                                       "ignored. Older engines match any part "
                                       "of a value; newer ones the whole, with "
                                       "* and ? as wildcards."),
                           REQUIRED},
                          {IN_DEFINITION, FILTERS_ROWS(EQUAL, "processDefKey")},
                          {VALUES}),
		.route.reply = REPLY_MATCHES,
	},
	{
		TOOL("instance_variables", "instance", READ, "GET",
                     "/instances/{key}/variables"),
		.about = "An instance's variables, by name. An unknown key "
			 "gives {}, not an error.",
		READ_ARGS({INSTANCE}),
		.route.reply = REPLY_MAP,
	},
	{
		TOOL("instance_data_objects", "instance", READ, "GET",
                     "/instances/{key}/data-objects"),
		.about = "An instance's BPMN data objects, with their states "
			 "and values. An unknown key gives [].",
		READ_ARGS({INSTANCE}),
	},
	{
		TOOL("instance_jobs", "instance", READ, "GET",
                     "/instances/{key}/jobs"),
		.about = "The jobs that an instance waits for, with their "
			 "keys. An unknown key gives [].",
		READ_ARGS({INSTANCE}),
	},
	{
		TOOL("cancel_instance", "instance", DESTRUCTIVE, "DELETE",
                     "/instances/{key}"),
		.about =
			"Terminate one running instance. It cannot be resumed.",
		ONLY_ARGS({INSTANCE}),
	},
	{
		TOOL("cancel_instances", "instance", DESTRUCTIVE, "POST",
                     "/processes/{key}/cancel-instances"),
		.about = "Terminate all running instances of a definition, a "
			 "batch a call: repeat while remaining is true. To "
			 "pick some, use atlas_terminate_instances.",
		ONLY_ARGS({DEFINITION}, {LIMIT("1-50000, default 5000."),
                                         .route.narrows = true}),
	},
	{
		TOOL("terminate_instances", "instance", DESTRUCTIVE, "POST",
                     "/instances/terminate"),
		.about = "Terminate running instances for good: either those "
			 "in keys, or those of processDefKey that match q. "
			 "Only keys ends exactly the instances that you have "
			 "seen. With q it ends all that match now, which can "
			 "be more than any list or search showed. Repeat while "
			 "remaining is true.",
		ONLY_ARGS(
			{ARG(KEYS, BODY, "keys",
                             "Instance keys. Not with processDefKey."),
                         .min = 1, .route.unless = "processDefKey",
                         .route.narrows = true},
			{POSITIVE(BODY, "processDefKey",
                                  "Definition key. Without q, all its running "
                                  "instances are terminated.")},
			{TEXT("q", "Needs processDefKey. name=value or free "
                                   "text, matched against variables. On older "
                                   "engines id=1 also matches 10 and 21."),
                         .route.needs = "processDefKey", .route.narrows = true},
			{POSITIVE(
				 BODY, "limit",
				 "Needs processDefKey. 1-50000, default 5000."),
                         .route.needs = "processDefKey",
                         .route.narrows = true}),
	},
	{
		TOOL("publish_message", "instance", WRITE, "POST", "/messages"),
		.about = "Send a BPMN message, which wakes instances that wait "
			 "for it or starts a process that begins with it. It "
			 "succeeds even if nothing receives it.",
		ARGS({TEXT("name", "The message's name in the model."),
                      REQUIRED},
                     {TEXT("correlationKey",
                           "Picks the waiting instances, as by an order id.")},
                     {VARIABLES("Variables to set in the receivers.")},
                     {POSITIVE(BODY, "timeToLiveMs",
                               "Keep it this long for a later receiver. Older "
                               "engines keep none.")},
                     {TEXT("messageId",
                           "Needs timeToLiveMs. Within that time, a newer "
                           "engine drops a repeat with this id."),
                      .route.needs = "timeToLiveMs"}),
		.open_world = true,
	},
	{
		LATER("trigger_start", "instance", WRITE, "POST",
                      "/processes/{processId}/triggers/{message}"),
		.about = "Start the newest version of a process at one of its "
			 "message start events, and return the instance's key.",
		ARGS({ID("processId", "The BPMN process id.")},
                     {ID("message", "The start event's message name.")},
                     {TEXT("triggerId",
                           "An id of your choice. A repeat with the same one "
                           "starts nothing, and has replayed: true."),
                      REQUIRED},
                     {OBJECT("variables", "Its first variables, by name.")}),
		.open_world = true,
	},
	{
		LATER("reindex_instances", "instance", WRITE, "POST",
                      "/processes/{key}/reindex-instances"),
		.about = "Rebuild the search index for a definition's running "
			 "instances, a batch a call. While remaining is true, "
			 "repeat with nextCursor as after.",
		ARGS({DEFINITION}, {LIMIT("1-5000, default 500.")},
                     {OPAQUE("after",
                             "The nextCursor of the previous batch.")}),
		.route.empty_body = true,
	},
	{
		LATER("finished_instances_deletion", "instance", READ, "GET",
                      "/processes/{key}/history-purge"),
		.about = "Count the finished instances of a definition that a "
			 "purge of its history would consider. It changes "
			 "nothing. Needs an admin.",
		READ_ARGS({DEFINITION},
                          {FINISHED_BEFORE("Only those that ended before this, "
                                           "by default now: ")}),
	},
	{
		LATER("delete_finished_instances", "instance", DESTRUCTIVE,
                      "POST", "/processes/{key}/history-purge"),
		.about = "Erase the history of a definition's finished "
			 "instances for good, a batch a call. While remaining "
			 "is true, repeat with nextCursor as after. Needs an "
			 "admin. To stay within what "
			 "atlas_finished_instances_deletion counted, pass on "
			 "its before.",
		ONLY_ARGS(
			{DEFINITION},
			{FILTER("confirm", "The definition's BPMN process id."),
                         REQUIRED},
			{FINISHED_BEFORE("Only those that ended before this, "
                                         "by default now: "),
                         .route.narrows = true},
			{OPAQUE("after",
                                "The nextCursor of the previous batch.")},
			{LIMIT("1-5000, default 1000."),
                         .route.narrows = true}),
	},
};

ENGINE_TABLE(instance);
