/* The engine itself: its version, load, workers and mail. */
#include "tools/engine/engine_rows.h"

static const char *const profiles[] = {"profile", "heap", "allocs", "goroutine",
                                       NULL};

static const struct tool tools[] = {
	{
		TOOL("info", "server", READ, "GET", "/info"),
		.about = "The engine's product name and version. It needs no "
			 "credential, so it tests only the connection.",
		.route.is_public = true,
	},
	{
		TOOL("stats", "server", READ, "GET", "/stats"),
		.about = "Count the running instances, active elements and "
			 "unresolved incidents of the whole engine.",
	},
	{
		TOOL("workers", "server", READ, "GET", "/workers"),
		.about = "Job types with their backlog, and the workers that "
			 "serve them. Look here when a service task never "
			 "ends. Newer engines also list breakers: targets "
			 "whose jobs are held back after repeated failures.",
		READ_NO_ARGS,
	},
	{
		TOOL("mail_outbox", "server", READ, "GET", "/mail/outbox"),
		.about = "Mail that processes sent to the engine's preview "
			 "outbox instead of to real recipients.",
		READ_ARGS({LIMIT("Default: all.")}),
	},
	{
		TOOL("clear_mail_outbox", "server", DESTRUCTIVE, "DELETE",
                     "/mail/outbox"),
		.about = "Discard every message in the preview outbox.",
		PARAMS({.route.closed = true}),
		.route.confirms = "cleared",
	},
	{
		LATER("close_breaker", "server", WRITE, "POST",
                      "/workers/breakers/close"),
		.about = "Release the jobs that a breaker holds back, once "
			 "their target works again. The reply has closed: "
			 "false if none were held. See atlas_workers for the "
			 "breakers.",
		ARGS({TEXT("jobType", "The breaker's job type."), REQUIRED},
                     {TEXT("connector",
                           "The breaker's connector, if it has one."),
                      .route.absent = "\"\""}),
		.open_world = true,
	},
	{
		LATER("storage", "server", READ, "GET", "/storage"),
		.about = "The engine's disk use and free space. It explains a "
			 "change that was refused with 507 or 503. Needs an "
			 "admin.",
		READ_NO_ARGS,
	},
	{
		LATER("runtime_health", "server", READ, "GET",
                      "/debug/runtime"),
		.about = "Measure the engine's throughput, latencies and "
			 "memory for a few seconds, to see where it is slow. "
			 "Needs an admin.",
		READ_ARGS({ARG(
			KEY, QUERY, "seconds",
			"0-20, default 5. With 0, figures since the start.")}),
	},
	{
		LATER("runtime_profile", "server", READ, "GET",
                      "/debug/pprof/{kind}/summary"),
		.about = "The functions of the engine that use most processor "
			 "time or memory, or its goroutines by stack. Needs an "
			 "admin.",
		READ_ARGS(
			{ID("kind", "profile is processor time."),
                         .choices = profiles},
			{POSITIVE(QUERY, "seconds",
                                  "For profile: 1-20, default 10.")},
			{POSITIVE(QUERY, "top",
                                  "Entries in each list: 1-50, default 20.")},
			{SWITCH("gc",
                                "For heap and allocs: collect garbage first."),
                         SENT(TRUE_AS_1)}),
	},
	{
		LATER("server_constants", "server", READ, "GET",
                      "/server/constants"),
		.about = "The constants that this installation offers to every "
			 "model.",
		READ_NO_ARGS,
	},
};

ENGINE_TABLE(server);
