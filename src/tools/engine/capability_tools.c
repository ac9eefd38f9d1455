/* The business architecture: capabilities and value streams. */
#include "tools/engine/engine_rows.h"

#define CAPABILITY \
	ID("key", "The capability's key. See atlas_list_capabilities.")
#define STREAM \
	ID("key", "The value stream's key. See atlas_list_value_streams.")
#define NEW_KEY                                                          \
	TEXT("key", "Its key, which never changes: lower-case letters, " \
	            "digits and dashes."),                               \
		REQUIRED, .max = URL_TEXT_MAX
#define NAME TEXT("name", "Its display name."), REQUIRED
#define OWNER                                                        \
	OBJECT("owner", "Who answers for it: {name, role, contact, " \
	                "username}.")
#define KPIS                                                             \
	OBJECTS("kpis", "Targets, each {name, metric, goal, direction: " \
	                "up|down, note}.")
#define TAGS STRINGS("tags", "Labels, such as area:lending.")
#define TAGGED FILTER("tag", "Only those with this tag.")
#define STALE                                                           \
	SWITCH("stale", "Whether their last confirmation is too old."), \
		SENT(FALSE_TOO)
#define CAPABILITY_FIELDS                                                      \
	{NEW_KEY}, {NAME}, {TEXT("summary", "One line about it.")},            \
		{TEXT("scope", "What it covers, and what it does not.")},      \
		{OBJECTS("inputs",                                             \
	                 "Its triggers, each {name, kind: "                    \
	                 "api|event|message|manual, description}.")},          \
		{OBJECTS("outputs", "Its results, shaped like inputs.")},      \
		{OWNER},                                                       \
		{OBJECTS("resources", "What it uses, each {kind: "             \
	                              "team|system|capability, name, ref}.")}, \
		{OBJECTS("realizations",                                       \
	                 "How it is done now, each {kind: process, "           \
	                 "applicationKey, processId}, {kind: worker, "         \
	                 "workerRef} or {kind: system|manual, note}.")},       \
		{STRINGS("requires",                                           \
	                 "Keys of the capabilities that it depends on.")},     \
		{KPIS},                                                        \
		{OBJECTS(                                                      \
			"slas",                                                \
			"Commitments, each {name, metric, threshold, window, " \
			"scope: internal|external, counterparty, note}.")},    \
		{TAGS},                                                        \
	{                                                                      \
		TEXT("state", "Default: proposed."), .choices = states         \
	}
#define STREAM_FIELDS                                                         \
	{NEW_KEY}, {NAME},                                                    \
		{TEXT("description", "The customer need that it meets.")},    \
		{OWNER},                                                      \
		{OBJECTS("stages", "In order, each {key, name, description, " \
	                           "capabilities: [keys]}.")},                \
		{KPIS},                                                       \
	{                                                                     \
		TAGS                                                          \
	}
#define CONFIRMATION                                                    \
	{TEXT("with", "Whom you checked it with.")},                    \
	{                                                               \
		TEXT("note", "A remark to keep with the confirmation.") \
	}

static const char *const states[] = {"proposed", "active", "deprecated", NULL};

static const struct tool tools[] = {
	{
		LATER("business_architecture_subset", "capability", READ, "GET",
                      "/business-architecture/subset"),
		.about = "The states, kinds and key pattern that capabilities "
			 "and value streams may use.",
		READ_NO_ARGS,
	},
	{
		LATER("business_architecture_gaps", "capability", READ, "GET",
                      "/business-architecture/gaps"),
		.about = "Where the capability map is incomplete or disagrees "
			 "with what is deployed.",
		READ_NO_ARGS,
	},
	{
		LATER("list_capabilities", "capability", READ, "GET",
                      "/capabilities"),
		.about = "List the business capabilities: what the "
			 "organisation must be able to do, however it is done.",
		READ_ARGS({TAGGED},
                          {FILTER("state", "Only in this state."),
                           .choices = states},
                          {FILTER("q",
                                  "Only if the name or key holds this text.")},
                          {SWITCH("realized",
                                  "Whether anything carries them out."),
                           SENT(FALSE_TOO)},
                          {STALE}),
	},
	{
		LATER("get_capability", "capability", READ, "GET",
                      "/capabilities/{key}"),
		.about = "The whole record of a capability, with its revision.",
		DOCUMENT_ARGS({CAPABILITY}),
	},
	{
		LATER("capability_coverage", "capability", READ, "GET",
                      "/capabilities/{key}/coverage"),
		.about = "The deployed processes and workers that carry out a "
			 "capability, what it depends on, and what depends on "
			 "it.",
		READ_ARGS({CAPABILITY}),
	},
	{
		LATER("measure_capability", "capability", READ, "GET",
                      "/capabilities/{key}/measurement"),
		.about = "The outcomes and cycle times of a capability's "
			 "processes, and how well they kept its commitments.",
		READ_ARGS({CAPABILITY}, {POSITIVE(QUERY, "windowDays",
                                                  "The number of past days to "
                                                  "measure, up to 400."),
                                         REQUIRED}),
	},
	{
		LATER("create_capability", "capability", WRITE, "POST",
                      "/capabilities"),
		.about = "Add a business capability to the map. Nothing needs "
			 "to carry it out yet.",
		ARGS(CAPABILITY_FIELDS),
	},
	{
		LATER("save_capability", "capability", WRITE, "PUT",
                      "/capabilities/{key}"),
		.about =
			"Replace a capability's record: a field that you leave "
			"out is cleared. Start from atlas_get_capability.",
		ARGS(CAPABILITY_FIELDS, {REVISION}),
	},
	{
		LATER("delete_capability", "capability", DESTRUCTIVE, "DELETE",
                      "/capabilities/{key}"),
		.about = "Delete a capability. The reply lists the records "
			 "that still name it.",
		ONLY_ARGS({CAPABILITY}),
		.route.confirms = "deleted",
	},
	{
		LATER("confirm_capability", "capability", WRITE, "POST",
                      "/capabilities/{key}/confirmation"),
		.about = "Record that a capability's description was checked "
			 "and is still true.",
		ARGS({CAPABILITY}, CONFIRMATION),
	},
	{
		LATER("list_value_streams", "capability", READ, "GET",
                      "/value-streams"),
		.about = "List the value streams: chains of stages, performed "
			 "by capabilities, that meet a customer's need.",
		READ_ARGS({TAGGED}, {STALE}),
	},
	{
		LATER("get_value_stream", "capability", READ, "GET",
                      "/value-streams/{key}"),
		.about = "The whole record of a value stream, with its stages "
			 "and revision.",
		DOCUMENT_ARGS({STREAM}),
	},
	{
		LATER("create_value_stream", "capability", WRITE, "POST",
                      "/value-streams"),
		.about = "Add a value stream to the map.",
		ARGS(STREAM_FIELDS),
	},
	{
		LATER("save_value_stream", "capability", WRITE, "PUT",
                      "/value-streams/{key}"),
		.about = "Replace a value stream's record: a field that you "
			 "leave out is cleared. Start from "
			 "atlas_get_value_stream.",
		ARGS(STREAM_FIELDS, {REVISION}),
	},
	{
		LATER("delete_value_stream", "capability", DESTRUCTIVE,
                      "DELETE", "/value-streams/{key}"),
		.about = "Delete a value stream. Its capabilities stay.",
		ONLY_ARGS({STREAM}),
		.route.reply = REPLY_CONFIRMED,
		.route.confirms = "deleted",
	},
	{
		LATER("confirm_value_stream", "capability", WRITE, "POST",
                      "/value-streams/{key}/confirmation"),
		.about = "Record that a value stream's description was checked "
			 "and is still true.",
		ARGS({STREAM}, CONFIRMATION),
	},
};

ENGINE_TABLE(capability);
