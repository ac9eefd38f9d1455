/* Ordering from catalogues, in the caller's name. */
#include "tools/engine/engine_rows.h"

#define ORDER ID("orderId", "Order id. See atlas_list_orders.")
#define LINE(name_)                                                         \
	ID(name_, "The line's product id, or PRODUCT#VARIANT if the order " \
	          "has several.")
#define WHY TEXT("reason", "Why; it is kept with the order.")
#define FILLED(name_, about_) OBJECT(name_, about_), SENT(UNLESS_EMPTY)
#define ONCE(name_)                                                            \
	TEXT(name_, "An id of your choice. A repeat with the same one is not " \
	            "carried out again."),                                     \
		REQUIRED
#define RELEASE_IS \
	"Id of the catalogue's newest release. See atlas_catalog_releases."
#define LINE_PATH "/orders/{orderId}/lines/{item}"

static const char *const triggers[] = {"customer", "operator", "system", NULL};

static const struct tool tools[] = {
	{
		LATER("shop_catalogs", "shop", READ, "GET", "/shop/catalogs"),
		.about = "List the catalogues that the caller may order from. "
			 "To see what one offers, call atlas_catalog_releases "
			 "with limit: 1.",
		READ_NO_ARGS,
	},
	{
		LATER("shop_catalog", "shop", READ, "GET", "/shop/catalog"),
		.about = "The highest-ranked catalogue that the caller may "
			 "order from; not found if there is none.",
		READ_NO_ARGS,
	},
	{
		LATER("shop_form_query", "shop", READ, "POST",
                      "/shop/releases/{releaseId}/items/{item}/form-data/"
                      "{field}/query"),
		.about = "Look up the values that a picker field of a "
			 "product's order form accepts, a page a call.",
		READ_ARGS({ID("releaseId", RELEASE_IS)},
                          {ID("item", "Product id.")},
                          {ID("field", "The field's key in the form.")},
                          {TEXT("search", "What to search for.")},
                          {FILLED("filters", "Values of the fields that this "
                                             "one depends on, by key.")},
                          {TEXT("cursor", "The cursor of the previous page.")},
                          {TEXT("value",
                                "One value to look up, in place of search.")},
                          {POSITIVE(BODY, "limit", "Values in a page.")}),
		.open_world = true,
	},
	{
		LATER("place_order", "shop", WRITE, "POST", "/orders"),
		.about =
			"Place a real order in the caller's name, which grants "
			"accounts, licences or devices in other systems. Every "
			"call places a new one. After an error, look at "
			"atlas_list_orders before you try again.",
		ARGS({TEXT("releaseId", RELEASE_IS), REQUIRED},
                     {STRINGS("items",
                              "Product ids. Their fixed parts come with them."),
                      REQUIRED, .route.nonempty = true},
                     {FILLED("variants", "For each product or part that has "
                                         "variants: {PRODUCT: [VARIANT]}.")},
                     {FILLED("config", "Answers to the order forms, as "
                                       "strings: {PRODUCT: {FIELD: VALUE}}.")},
                     {TEXT("recipient", "Whom it is for, if not the caller. "
                                        "Needs an operator.")}),
		.open_world = true,
	},
	{
		LATER("list_orders", "shop", READ, "GET", "/orders"),
		.about = "List the orders placed by or for the caller, newest "
			 "first, with the status of each line.",
		READ_NO_ARGS,
	},
	{
		LATER("get_order", "shop", READ, "GET", "/orders/{orderId}"),
		.about = "One of the caller's orders, with the status of each "
			 "line.",
		READ_ARGS({ORDER}),
	},
	{
		LATER("order_ready_lines", "shop", READ, "GET",
                      "/orders/{orderId}/next"),
		.about = "The lines of an order whose provisioning could start "
			 "now. Needs an operator.",
		READ_ARGS({ORDER}),
	},
	{
		LATER("shop_tasks", "shop", READ, "GET", "/shop/tasks"),
		.about = "The open tasks that the caller's orders wait for, "
			 "and those of other orders that wait for the caller.",
		READ_NO_ARGS,
	},
	{
		LATER("order_line_progress", "shop", READ, "GET",
                      "/shop/orders/{orderId}/lines/{position}/progress"),
		.about = "The steps at which the process for one line of an "
			 "order now stands.",
		READ_ARGS({ORDER}, {LINE("position")}),
	},
	{
		LATER("cancel_order", "shop", DESTRUCTIVE, "POST",
                      "/orders/{orderId}/cancel"),
		.about = "Withdraw the lines of an order that have not "
			 "started. The reply names those cancelled and those "
			 "kept. What was done in other systems is not undone.",
		ONLY_ARGS({ORDER}, {WHY}),
	},
	{
		LATER("cancel_order_line", "shop", DESTRUCTIVE, "POST",
                      LINE_PATH "/cancel"),
		.about = "Withdraw one line of an order. Refused if it has "
			 "started, or is a fixed part of another.",
		ONLY_ARGS({ORDER}, {LINE("item")}, {WHY}),
	},
	{
		LATER("amend_order_line", "shop", WRITE, "POST",
                      LINE_PATH "/details"),
		.about = "Correct the form answers of one line of an order. "
			 "What was granted already does not change.",
		ARGS({ORDER}, {LINE("item")},
                     {OBJECT("config",
                             "The right answers, as strings: {FIELD: VALUE}."),
                      REQUIRED, .route.nonempty = true},
                     {WHY}),
	},
	{
		LATER("return_order_line", "shop", DESTRUCTIVE, "POST",
                      LINE_PATH "/return"),
		.about = "Give back what one line of an order granted. That "
			 "revokes the access in the other system, so do it "
			 "only if the user asked.",
		ONLY_ARGS({ORDER}, {LINE("item")}),
		.route.empty_body = true,
		.open_world = true,
	},
	{
		LATER("change_order_line", "shop", WRITE, "POST",
                      LINE_PATH "/change"),
		.about = "Change what one line of an order granted, in the "
			 "other system. To see whether the line takes a change "
			 "now, call atlas_order_line_actions.",
		ARGS({ORDER}, {LINE("item")}, {ONCE("changeId")}, {WHY},
                     {FILLED("variables",
                             "The values that the change's form asks for.")}),
		.open_world = true,
	},
	{
		LATER("order_line_actions", "shop", READ, "GET",
                      LINE_PATH "/actions"),
		.about = "The actions that a granted line of an order offers, "
			 "such as a password reset, and whether each is "
			 "available now.",
		READ_ARGS({ORDER}, {LINE("item")}),
	},
	{
		LATER("order_line_outcomes", "shop", READ, "GET",
                      LINE_PATH "/outcomes"),
		.about = "How the provisioning, the actions and the return of "
			 "one line of an order ended.",
		READ_ARGS({ORDER}, {LINE("item")}),
	},
	{
		LATER("ask_order_line_action", "shop", WRITE, "POST",
                      LINE_PATH "/actions/{action}"),
		.about = "Ask for an action on a granted line of an order, "
			 "which is carried out in the other system. Its result "
			 "appears in atlas_order_line_outcomes.",
		ARGS({ORDER}, {LINE("item")},
                     {ID("action",
                         "The action's key. See atlas_order_line_actions.")},
                     {ONCE("commandId")},
                     {TEXT("trigger",
                           "In which role you ask; the action must allow it."),
                      REQUIRED, .choices = triggers},
                     {WHY},
                     {FILLED("variables",
                             "The values that the action's form asks for.")}),
		.open_world = true,
	},
	{
		LATER("list_approvals", "shop", READ, "GET", "/approvals"),
		.about = "List the approvals that wait for the caller, newest "
			 "first, each with its task key and order line.",
		READ_ARGS({ARG(OPAQUE_NUMBER, QUERY, "before", PREVIOUS_PAGE),
                           .min = 1, .max = URL_TEXT_MAX}),
	},
	{
		LATER("decide_approvals", "shop", WRITE, "POST",
                      "/approvals/decide"),
		.about = "Approve or refuse lines of one order, as the user "
			 "decided. Approved lines go on to be granted. The "
			 "reply names the tasks decided and those skipped.",
		ARGS({ARG(BOOLEAN, BODY, "approved",
                          "False refuses, and needs reason."),
                      REQUIRED},
                     {ARG(KEYS, BODY, "taskKeys",
                          "Up to 100 task keys of one order. See "
                          "atlas_list_approvals."),
                      .min = 1, REQUIRED, .route.nonempty = true},
                     {TEXT("reason", "Why; the orderer reads it.")}),
		.open_world = true,
	},
};

ENGINE_TABLE(shop);
