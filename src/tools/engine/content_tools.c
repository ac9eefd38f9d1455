/* Products' descriptions that come from a content source, such as a wiki. */
#include "tools/engine/engine_rows.h"

#define SOURCE_IS "Id of the content source. See atlas_catalog_product_content."
#define SOURCE FILTER("source", SOURCE_IS), REQUIRED
#define OR_NULL .route.absent = "null"
#define CONTENT_PATH "/catalog-products/{id}/content"

static const struct tool tools[] = {
	{
		LATER("catalog_product_content", "content", READ, "GET",
                      CONTENT_PATH),
		.about = "The pages of a content source, such as a wiki, from "
			 "which a product takes its description; also the "
			 "sources that there are.",
		READ_ARGS({PRODUCT("id")}),
	},
	{
		LATER("search_content_source", "content", READ, "GET",
                      CONTENT_PATH "/search"),
		.about = "Search a content source for pages to link a product "
			 "to.",
		READ_ARGS({PRODUCT("id")}, {SOURCE},
                          {FILTER("q", "What to search for."), REQUIRED}),
		.open_world = true,
	},
	{
		LATER("preview_content_page", "content", READ, "GET",
                      CONTENT_PATH "/preview"),
		.about = "The text that a page would give a product at "
			 "present, or why it would be refused.",
		READ_ARGS({PRODUCT("id")}, {SOURCE},
                          {FILTER("page", "The page's id, key or address."),
                           REQUIRED}),
		.open_world = true,
	},
	{
		LATER("link_catalog_product_content", "content", WRITE, "POST",
                      CONTENT_PATH),
		.about = "Take a product's descriptions, keywords and picture "
			 "from pages of a content source, replacing its own. "
			 "They cannot be edited while it is linked.",
		ARGS({PRODUCT("id")}, {TEXT("source", SOURCE_IS), REQUIRED},
                     {OBJECT("pages",
                             "A page for each language tag of its catalogue."),
                      REQUIRED},
                     {TEXT("primary", "Of several pages, the language of the "
                                      "one with the picture."),
                      OR_NULL},
                     {REVISION, OR_NULL}),
		.open_world = true,
	},
	{
		LATER("refresh_catalog_product_content", "content", WRITE,
                      "POST", CONTENT_PATH "/refresh"),
		.about = "Check and fetch a product's linked pages again. That "
			 "also ends a quarantine, and publishing needs a "
			 "recent check.",
		ARGS({PRODUCT("id")}, {REVISION, OR_NULL}),
		.open_world = true,
	},
	{
		LATER("unlink_catalog_product_content", "content", DESTRUCTIVE,
                      "POST", CONTENT_PATH "/unlink"),
		.about = "Stop taking a product's content from its linked "
			 "pages. The last texts stay, unless they are in "
			 "quarantine.",
		ONLY_ARGS({PRODUCT("id")}, {REASON},
                          {TEXT("lang", "Only the page of this language tag. "
                                        "Default: all."),
                           OR_NULL, .route.narrows = true},
                          {REVISION, OR_NULL}),
	},
	{
		LATER("refresh_catalog_content", "content", WRITE, "POST",
                      "/catalogs/{id}/content/refresh?wait=false"),
		.about =
			"Refresh the linked content of all of a catalogue's "
			"products. A reply with the state running means that "
			"it goes on; a refusal with 409, that one is running "
			"already. Follow it with atlas_catalog_refresh_status.",
		ARGS({CATALOG}),
		.route.empty_body = true,
		.open_world = true,
	},
	{
		LATER("catalog_refresh_status", "content", READ, "GET",
                      "/catalogs/{id}/content/refresh"),
		.about = "How far the refresh of a catalogue's content has "
			 "come, and its result for each product.",
		READ_ARGS({CATALOG}),
	},
};

ENGINE_TABLE(content);
