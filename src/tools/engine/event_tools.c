/* Messages, signals and the engine's own events. */
#include "tools/engine/engine_rows.h"

static const char *const channels[] = {"signal", "message", NULL};

static const struct tool tools[] = {
	{
		LATER("buffered_messages", "event", READ, "GET",
                      "/messages/buffered"),
		.about =
			"List the messages that are kept for a receiver which "
			"is not waiting yet, as {messages, total, nextCursor}.",
		READ_ARGS(
			{FILTER("name", "Only with this name.")},
			{FILTER("correlationKey",
                                "Only with this correlation key. Needs name."),
                         .route.needs = "name"},
			{LIMIT("1-1000, default 100.")},
			{OPAQUE("after", PREVIOUS_PAGE)}),
		.route.cursor = "after",
	},
	{
		LATER("event_log", "event", READ, "GET", "/event-log"),
		.about = "The signals and messages that were sent, and which "
			 "instances received them, newest first. It holds no "
			 "payloads.",
		READ_ARGS({FILTER("channel", "Only this kind."),
                           .choices = channels},
                          {FILTER("name", "Only with this name.")},
                          {POSITIVE(QUERY, "instance",
                                    "Only those that this instance key sent or "
                                    "received.")},
                          {LIMIT("1-500, default 100.")},
                          {OPAQUE("before",
                                  "For older rows: the field next of a page.")},
                          {OPAQUE("after", "For newer rows: the field latest "
                                           "of a page.")}),
	},
	{
		LATER("signals", "event", READ, "GET", "/signals"),
		.about = "Each signal name in the deployed models, where it is "
			 "thrown and caught, and findings such as a signal "
			 "that nothing catches.",
		READ_NO_ARGS,
	},
	{
		LATER("message_names", "event", READ, "GET", "/message-names"),
		.about =
			"Each message name in use, what sends and awaits it, "
			"and findings such as a message that nothing receives.",
		READ_NO_ARGS,
	},
	{
		LATER("event_catalog", "event", READ, "GET", "/event-catalog"),
		.about = "The events that the engine itself emits, with their "
			 "payloads and whether a model may listen for them.",
		READ_NO_ARGS,
	},
	{
		LATER("event_listeners", "event", READ, "GET",
                      "/event-catalog/listeners"),
		.about = "The definitions and feeds that receive the engine's "
			 "own events. Needs an admin.",
		READ_NO_ARGS,
	},
	{
		LATER("feed_subscriptions", "event", READ, "GET",
                      "/feed-subscriptions"),
		.about = "The outside systems to which the engine pushes its "
			 "events, and whether delivery to each is failing. "
			 "Needs an admin.",
		READ_NO_ARGS,
	},
};

ENGINE_TABLE(event);
