/*
 * The macros in which the engine toolset's tables are written.
 *
 * No number that the engine gets is clamped: a limit of 0 or a key of -1 is a
 * mistake, and the nearest valid value would act on something that the caller
 * did not mean. A tool is open_world if it lets a process run on, which may
 * send mail, or if the engine asks another system for it.
 *
 * A sentence that names a tool is left out where that tool is not offered, so
 * it must be one that the rest of the description can do without.
 */
#ifndef ATLAS_TOOLS_ENGINE_ROWS_H
#define ATLAS_TOOLS_ENGINE_ROWS_H

#include "atlas/tools/tool.h"

/* The engine cuts a longer document short without saying so. */
#define XML_MAX (4 << 20)
#define URL_TEXT_MAX 4096

/* A tool of every engine, and one that an engine must show that it has. */
#define TOOL(name_, group_, effect_, method_, path_)                           \
	.name = "atlas_" name_, .group = (group_), .effect = EFFECT_##effect_, \
	.lane = LANE_ENGINE, .route.method = (method_), .route.path = (path_)
#define LATER(...) TOOL(__VA_ARGS__), .route.is_later = true

#define PARAMS(...) .params = ((const struct param[]){__VA_ARGS__})
#define ARGS(...) PARAMS(__VA_ARGS__, {0})

/* For a call that does more harm if what seems a filter is ignored. */
#define ONLY_ARGS(...) PARAMS(__VA_ARGS__, {.route.closed = true})

/* For a read, whose reply can be had in parts. */
#define READ_ARGS(...) PARAMS(__VA_ARGS__, {.more = engine_row_params})
#define READ_NO_ARGS .params = engine_row_params
#define DOCUMENT_ARGS(...)                                     \
	PARAMS(__VA_ARGS__, {.more = engine_document_params}), \
		.route.reply = REPLY_DOCUMENT

#define ARG(type_, place_, name_, about_)                          \
	.name = (name_), .about = (about_), .type = PARAM_##type_, \
	.route.place = PLACE_##place_
#define REQUIRED .required = true
#define SENT(how_) .route.sending = SEND_##how_
#define TEXT(name_, about_) ARG(STRING, BODY, name_, about_)
#define OBJECT(name_, about_) ARG(OBJECT, BODY, name_, about_)
#define OBJECTS(name_, about_) ARG(OBJECTS, BODY, name_, about_)
#define STRINGS(name_, about_) ARG(STRINGS, BODY, name_, about_)
#define FILTER(name_, about_) \
	ARG(STRING, QUERY, name_, about_), .max = URL_TEXT_MAX
#define SWITCH(name_, about_) ARG(BOOLEAN, QUERY, name_, about_)
#define POSITIVE(place_, name_, about_) \
	ARG(KEY, place_, name_, about_), .min = 1
#define LIMIT(about_) POSITIVE(QUERY, "limit", about_)
#define OPAQUE(name_, about_) \
	ARG(OPAQUE, QUERY, name_, about_), .max = URL_TEXT_MAX
#define KEY(about_) POSITIVE(PATH, "key", about_), REQUIRED
#define ID(name_, about_) \
	ARG(STRING, PATH, name_, about_), REQUIRED, .max = URL_TEXT_MAX
#define XML(about_) \
	ARG(STRING, XML_BODY, "xml", about_), REQUIRED, .max = XML_MAX
#define FILTERS_ROWS(kind_, field_) \
	.route.row_filter = ROW_FILTER_##kind_, .route.field = (field_)
#define MAX_BYTES(name_, about_) \
	ARG(INTEGER, NONE, name_, about_), .min = 1000, .max = ENGINE_REPLY_MAX

#define PREVIOUS_PAGE "The nextCursor of the previous page."
#define MOMENT "RFC 3339, or Unix nanoseconds."
#define DEFINITION KEY("Definition key. See atlas_list_processes.")
#define INSTANCE KEY("Instance key. See atlas_list_instances.")
#define APPLICATION(name_) \
	ID(name_, "Application id. See atlas_list_applications.")
#define DRAFT(name_) ID(name_, "The draft's id: its BPMN process id.")
#define CATALOG ID("id", "Catalogue id. See atlas_list_catalogs.")
#define PRODUCT(name_) ID(name_, "Product id. See atlas_list_catalog_products.")
#define VARIABLES(about_) OBJECT("variables", about_), .route.absent = "{}"
#define REASON TEXT("reason", "Why, for the audit trail."), REQUIRED
#define REVISION                                                          \
	ARG(KEY, BODY, "revision",                                        \
	    "The revision that you read; the change is refused if it is " \
	    "stale.")
#define IN_PROJECT FILTER("projectId", "Only those of this application.")
#define IN_APPLICATION \
	FILTER("applicationId", "Only those of this application.")
#define FILED_UNDER \
	"Id of the application to file it under. Newer engines need it."
#define LAYERS                                                                \
	FILTER("layers", "Some of strategy, business, application, data and " \
	                 "technology, joined by commas.")

#define ENGINE_TABLE(name_) \
	const struct tool_table name_##_table = {tools, ARRAY_LEN(tools)}

extern const struct param engine_row_params[], engine_document_params[];

extern const struct tool_table application_table, capability_table,
	catalogue_table, collab_table, content_table, decision_table,
	event_table, history_table, hub_table, infomodel_table, instance_table,
	migration_table, process_table, product_table, server_table, shop_table,
	work_table;

#endif
