/* Service catalogues and their releases. */
#include "tools/engine/engine_rows.h"

#define CONFIRM FILTER("confirm", "The same id again."), REQUIRED
#define EDGES_ARE \
	"each {from, to, kind: composition|aggregation|requires|excludes}."
#define IMPORTED(name_, about_) OBJECTS(name_, about_), .route.absent = "null"
#define CATALOG_FIELDS                                                        \
	{OBJECT("texts", "Its name, by language tag.")},                      \
		{STRINGS("languages",                                         \
	                 "The language tags that it is offered in.")},        \
		{ARG(KEY, BODY, "rank",                                       \
	             "Unique among catalogues. Of several that a person may " \
	             "use, the highest comes first.")},                       \
		{STRINGS("groups", "Ids of the groups that may order from "   \
	                           "it. With none, nobody may.")},            \
		{STRINGS("items", "Ids of the products that it offers.")},    \
		{OBJECTS("edges", "Relations of its products, " EDGES_ARE)},  \
		{OBJECTS("members",                                           \
	                 "Its other maintainers, each {ref: {type: "          \
	                 "user|group, id}, role: viewer|editor}. Only its "   \
	                 "owner may set them.")},                             \
		{ARG(BOOLEAN, BODY, "structured",                             \
	             "Its products are offerings built from services, and "   \
	             "filed by capability.")},                                \
	{                                                                     \
		REVISION                                                      \
	}

static const struct tool tools[] = {
	{
		LATER("list_catalogs", "catalog", READ, "GET", "/catalogs"),
		.about = "List the service catalogues that the caller "
			 "maintains. For those to order from, use "
			 "atlas_shop_catalogs.",
		READ_NO_ARGS,
	},
	{
		LATER("get_catalog", "catalog", READ, "GET", "/catalogs/{id}"),
		.about = "The whole record of a catalogue as it is being "
			 "edited, with its revision.",
		DOCUMENT_ARGS({CATALOG}),
	},
	{
		LATER("create_catalog", "catalog", WRITE, "POST", "/catalogs"),
		.about =
			"Create a service catalogue, owned by the caller. "
			"Nothing can be ordered from it until it is published.",
		ARGS(CATALOG_FIELDS),
	},
	{
		LATER("update_catalog", "catalog", WRITE, "PATCH",
                      "/catalogs/{id}"),
		.about = "Change a catalogue. Each field that you send "
			 "replaces the stored one, so send lists whole. The "
			 "shop shows the change once it is published. Start "
			 "from atlas_get_catalog.",
		ARGS({CATALOG}, CATALOG_FIELDS),
	},
	{
		LATER("publish_catalog", "catalog", WRITE, "POST",
                      "/catalogs/{id}/releases"),
		.about = "Freeze a catalogue as a new release, which the shop "
			 "then offers. A refusal lists every problem, and "
			 "changes nothing.",
		ARGS({CATALOG}),
		.route.empty_body = true,
	},
	{
		LATER("catalog_releases", "catalog", READ, "GET",
                      "/catalogs/{id}/releases"),
		.about = "List a catalogue's releases with their products, "
			 "newest first. The newest is what the shop offers, "
			 "and its id is an order's releaseId.",
		READ_ARGS(
			{CATALOG},
			{LIMIT("Only this many of the newest. Default: all.")}),
	},
	{
		LATER("catalog_unpublished", "catalog", READ, "GET",
                      "/catalogs/{id}/unpublished"),
		.about = "The products that were added to a catalogue, removed "
			 "or edited since its newest release.",
		READ_ARGS({CATALOG}),
	},
	{
		LATER("release_pruning", "catalog", READ, "GET",
                      "/catalogs/{id}/releases/pruning"),
		.about = "Which of a catalogue's old releases could be pruned "
			 "at present. It changes nothing. Needs an admin.",
		READ_ARGS({CATALOG}),
	},
	{
		LATER("prune_releases", "catalog", DESTRUCTIVE, "POST",
                      "/catalogs/{id}/releases/pruning"),
		.about = "Delete for good the old releases of a catalogue that "
			 "the engine finds it can prune. Needs an admin.",
		ONLY_ARGS({CATALOG}, {CONFIRM}),
		.route.empty_body = true,
	},
	{
		LATER("catalog_deletion", "catalog", READ, "GET",
                      "/catalogs/{id}/deletion"),
		.about = "The releases, products, orders and instances that "
			 "would go with a catalogue at present. It changes "
			 "nothing. Needs an admin.",
		READ_ARGS({CATALOG}),
	},
	{
		LATER("delete_catalog", "catalog", DESTRUCTIVE, "DELETE",
                      "/catalogs/{id}"),
		.about = "Delete a catalogue for good, with its releases, "
			 "products and orders. Instances that work on those "
			 "are cancelled, and what they granted in other "
			 "systems is not revoked. Needs an admin.",
		ONLY_ARGS({CATALOG}, {CONFIRM}),
		.route.confirms = "deleted",
	},
	{
		LATER("export_catalog", "catalog", READ, "GET",
                      "/catalogs/{id}/document"),
		.about = "A catalogue with its products, as one document that "
			 "another engine can import.",
		DOCUMENT_ARGS({CATALOG},
                              {SWITCH("processes", "Include the BPMN models "
                                                   "that its products use.")}),
	},
	{
		LATER("import_catalog", "catalog", WRITE, "POST",
                      "/catalogs/import"),
		.about = "Import exported catalogues and products. Anything "
			 "that differs from the engine's copy must be named in "
			 "overwrite or keep, or the import is refused with its "
			 "plan. Let the user decide those.",
		ONLY_ARGS({IMPORTED("catalogs", "The catalogues, each with its "
                                                "id. Not with into.")},
                          {IMPORTED("products",
                                    "The products, each with its id and, "
                                    "without into, its homeCatalog.")},
                          {IMPORTED("edges", "With into: relations of the "
                                             "products, " EDGES_ARE)},
                          {IMPORTED("processes", "BPMN models to deploy first, "
                                                 "each {id, xml}.")},
                          {ARG(BOOLEAN, BODY, "publish",
                               "Also publish the catalogues."),
                           .route.absent = "false"},
                          {FILTER("into", "Id of an existing catalogue that is "
                                          "to offer the products.")},
                          {SWITCH("dryRun", "Only return the plan.")},
                          {ARG(STRINGS, QUERY, "overwrite",
                               "What to replace: catalog:ID, product:ID, "
                               "process:ID or *.")},
                          {ARG(STRINGS, QUERY, "keep",
                               "What to leave as it is, named as in "
                               "overwrite.")}),
		.open_world = true,
	},
	{
		LATER("import_catalog_archimate", "catalog", WRITE, "POST",
                      "/catalogs/{id}/import"),
		.about = "Add draft products to a catalogue from an ArchiMate "
			 "model. Products that exist are skipped.",
		ARGS({CATALOG}, {XML("An ArchiMate Open Exchange document, up "
                                     "to 4 MiB.")}),
	},
};

ENGINE_TABLE(catalogue);
