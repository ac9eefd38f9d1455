/* Moving running instances to another version of their process. */
#include "tools/engine/engine_rows.h"

#define TARGET                                         \
	POSITIVE(BODY, "targetProcessDefKey",          \
	         "Key of the definition to move to."), \
		REQUIRED
#define MAPPING                                                               \
	ARG(PAIRS, BODY, "mapping",                                           \
	    "The old and new id of each element whose id has changed. Equal " \
	    "ids pair by themselves.")

static const struct tool tools[] = {
	{
		TOOL("migration_plan", "migration", READ, "POST",
                     "/instances/{key}/migrate/plan"),
		.about = "Check whether a running instance can move to another "
			 "version of its process, and how its elements would "
			 "pair. It changes nothing. Needs an admin.",
		READ_ARGS({INSTANCE}, {TARGET}, {MAPPING},
                          {STRINGS("resume", "For the plan of a fork: element "
                                             "ids of the target to resume at. "
                                             "Older engines ignore it.")}),
	},
	{
		TOOL("migrate_instance", "migration", WRITE, "POST",
                     "/instances/{key}/migrate"),
		.about = "Move a running instance to another version of its "
			 "process. A refusal holds the plan with its problems. "
			 "Needs an admin.",
		ARGS({INSTANCE}, {TARGET}, {REASON}, {MAPPING}),
	},
	{
		TOOL("migrate_instances", "migration", WRITE, "POST",
                     "/processes/{key}/migrate-instances"),
		.about = "Move all running instances of a definition to "
			 "another version, a batch a call. Those that cannot "
			 "move stay, and are listed as refused. While "
			 "remaining is true, repeat with nextCursor as after. "
			 "If there is no nextCursor, stop as soon as migrated "
			 "is 0, even if remaining is true: each call would "
			 "meet the same refused instances until you mend "
			 "mapping or raise limit. Needs an admin.",
		ONLY_ARGS(
			{DEFINITION}, {TARGET}, {REASON},
			{LIMIT("1-5000, default 500."), .route.narrows = true},
			{MAPPING},
			{OPAQUE("after",
                                "The nextCursor of the previous batch.")},
			{MAX_BYTES("max_bytes", "Reply size limit.")}),
	},
	{
		LATER("fork_instance", "migration", DESTRUCTIVE, "POST",
                      "/instances/{key}/migrate/fork"),
		.about = "End an instance that cannot be migrated, and start a "
			 "successor with its variables in another version. Its "
			 "open jobs, tasks and incidents are lost. The reply "
			 "has successorInstanceKey; a refusal holds the plan.",
		ONLY_ARGS({INSTANCE}, {TARGET}, {REASON},
                          {STRINGS("resume",
                                   "Top-level element ids of the target at "
                                   "which the successor starts. Default: where "
                                   "the instance is now.")}),
		.open_world = true,
	},
};

ENGINE_TABLE(migration);
