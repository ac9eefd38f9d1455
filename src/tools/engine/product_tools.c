/* The products that catalogues offer, and reports on them. */
#include "tools/engine/engine_rows.h"

static const char *const states[] = {"draft", "active", "withdrawn", NULL};
static const char *const lifecycle_forms[] = {"per-operation", "per-position",
                                              NULL};
static const char *const kinds[] = {"offering", "service", NULL};

static const struct param product_params[] = {
	{TEXT("id", "An id of your choice, which never changes."), REQUIRED},
	{TEXT("homeCatalog", "Id of the catalogue whose editors maintain it."),
         REQUIRED},
	{TEXT("state", "A draft cannot be published."), .choices = states},
	{OBJECT("texts", "Its name, by language tag.")},
	{OBJECT("descriptions", "Its description, by language tag.")},
	{OBJECT("approval", "{kind: none|fixed|role|superior, ref}; ref is the "
                            "approver for fixed, and a group for role.")},
	{TEXT("provisionProcess", "Id of the process that grants it.")},
	{TEXT("deprovisionProcess", "Id of the process that revokes it.")},
	{TEXT("lifecycleProcess",
              "Id of one process that does both, in place of those two.")},
	{OBJECT("operations", "The older form of actions: message names as "
                              "{provision, deprovision, change}.")},
	{OBJECTS("actions", "For lifecycleProcess, each {key, message, effect: "
                            "provision|deprovision|change|service, triggers, "
                            "labels, form, outcomes}. Not with operations.")},
	{STRINGS("commandedBy", "Keys of the applications whose processes may "
                                "ask for its actions.")},
	{STRINGS("orderableBy",
                 "Keys of the applications whose processes may order it.")},
	{TEXT("lifecycleForm", "For lifecycleProcess: what one instance "
                               "serves. Default: per-operation."),
         .choices = lifecycle_forms},
	{OBJECT("lifecycle", "When it can be ordered: {from, until} in Unix "
                             "nanoseconds; 0 is no bound.")},
	{OBJECTS("variants",
                 "The forms in which it is ordered, each {id, texts}.")},
	{ARG(BOOLEAN, BODY, "multipleAllowed", "One person may hold several.")},
	{OBJECTS("targets",
                 "Its names in the systems that hold it, each {system, ref}.")},
	{STRINGS("eligible", "Ids of the only groups that may receive it.")},
	{ARG(KEY, BODY, "maxDays", "How long it may be held; 0 is no limit.")},
	{STRINGS("keywords", "Other words to find it by.")},
	{TEXT("configForm", "Id of the form to fill in when ordering it.")},
	{TEXT("price", "As it is to be shown.")},
	{OBJECT("serviceLevel",
                "{name, nameTexts, deliveryDays}, in working days.")},
	{TEXT("kind", "Only in a structured catalogue."), .choices = kinds},
	{TEXT("icon", "The name of one of the shop's symbols.")},
	{TEXT("category", "The key of its heading in the shop.")},
	{OBJECT("categoryTexts", "That heading, by language tag.")},
	{TEXT("productGroup", "The key of its subheading.")},
	{OBJECT("productGroupTexts", "That subheading, by language tag.")},
	{ARG(KEY, BODY, "createdAt",
             "As you read it; otherwise it becomes now.")},
	{REVISION},
	{0},
};

static const struct tool tools[] = {
	{
		LATER("list_catalog_products", "catalog", READ, "GET",
                      "/catalog-products"),
		.about = "List the whole records of the products that the "
			 "caller maintains, each with its revision.",
		READ_NO_ARGS,
	},
	{
		LATER("save_catalog_product", "catalog", WRITE, "POST",
                      "/catalog-products"),
		.about = "Create a product, or replace its record: a field "
			 "that you leave out is cleared. A catalogue offers it "
			 "only once its items name it. To change one, start "
			 "from atlas_list_catalog_products.",
		.params = product_params,
	},
	{
		LATER("product_usage", "catalog", READ, "GET",
                      "/catalog-products/{itemId}/usage"),
		.about = "The catalogues that offer a product, its relations "
			 "to other products, and how many people hold it.",
		READ_ARGS({PRODUCT("itemId")}),
	},
	{
		LATER("export_catalog_products", "catalog", READ, "GET",
                      "/catalog-products/document"),
		.about = "Some products and their relations, as a document to "
			 "import into another catalogue.",
		DOCUMENT_ARGS(
			{ARG(STRINGS, QUERY, "ids", "The products' ids."),
                         REQUIRED, .route.nonempty = true},
			{SWITCH("processes",
                                "Include the BPMN models that they use.")}),
	},
	{
		LATER("rebind_catalog_product", "catalog", WRITE, "POST",
                      "/catalog-products/{id}/rebind"),
		.about = "Make existing order lines of a product use its "
			 "present lifecycle process, not the processes that "
			 "they were ordered with. Use it only if those can no "
			 "longer succeed.",
		ARGS({PRODUCT("id")}, {REASON}),
	},
	{
		LATER("catalog_product_deletion", "catalog", READ, "GET",
                      "/catalog-products/{id}/deletion"),
		.about = "What would go with a product at present if it were "
			 "deleted. It changes nothing. Needs an admin.",
		READ_ARGS({PRODUCT("id")}),
	},
	{
		LATER("delete_catalog_product", "catalog", DESTRUCTIVE,
                      "DELETE", "/catalog-products/{id}"),
		.about = "Delete a product for good, also from orders and from "
			 "the record of who holds it. To retire one, save it "
			 "with the state withdrawn instead. Needs an admin.",
		ONLY_ARGS({PRODUCT("id")},
                          {FILTER("confirm", "The same id again."), REQUIRED}),
		.route.confirms = "deleted",
	},
	{
		LATER("catalog_approver_report", "catalog", READ, "GET",
                      "/catalog-products/approver-report"),
		.about = "The products whose approval would reach nobody. "
			 "Publishing does not check that.",
		READ_NO_ARGS,
	},
	{
		LATER("catalog_fulfilment_report", "catalog", READ, "GET",
                      "/catalog-products/fulfilment-report"),
		.about = "The published products whose orders would stall, as "
			 "a process is not deployed or no worker serves it.",
		READ_NO_ARGS,
	},
	{
		LATER("catalog_translation_gaps", "catalog", READ, "GET",
                      "/catalog-products/translation-gaps"),
		.about = "The texts of products that are missing in a language "
			 "of their catalogue.",
		READ_NO_ARGS,
	},
	{
		LATER("catalog_delivery_report", "catalog", READ, "GET",
                      "/catalog-products/delivery-report"),
		.about = "For each product, how many were ordered in a period, "
			 "how long delivery took, and how often it was late.",
		READ_ARGS(
			{FILTER("from", "The first order date, as YYYY-MM-DD. "
                                        "Default: 90 days before to.")},
			{FILTER("to", "The last one. Default: today.")},
			{FILTER("catalog", "Only the catalogue with this id.")},
			{FILTER("lang",
                                "The language tag for products' names.")}),
	},
	{
		LATER("catalog_building_blocks", "catalog", READ, "GET",
                      "/catalog-building-blocks"),
		.about = "Search a content source, such as a wiki, for "
			 "services that it describes, with the products that "
			 "use each page.",
		READ_ARGS({FILTER("source", "Id of the content source."),
                           REQUIRED},
                          {FILTER("q", "What to search for."), REQUIRED}),
		.open_world = true,
	},
};

ENGINE_TABLE(product);
