/* Process definitions. */
#include "tools/engine/engine_rows.h"

static const struct tool tools[] = {
	{
		TOOL("deploy", "process", WRITE, "POST", "/deployments"),
		.about = "Deploy a BPMN 2.0 model so that instances can be "
			 "started, and return its definition key. A process id "
			 "deployed before gets a new version; running "
			 "instances stay on theirs. The process needs "
			 "isExecutable=\"true\", and no diagram section. The "
			 "dialect is Zeebe's, with "
			 "xmlns:zeebe=\"http://camunda.org/schema/zeebe/1.0\". "
			 "Inside extensionElements, a serviceTask needs "
			 "<zeebe:taskDefinition type=\"T\"/>, a "
			 "businessRuleTask <zeebe:calledDecision "
			 "decisionId=\"D\" resultVariable=\"V\"/>, and a "
			 "message that is waited for <zeebe:subscription "
			 "correlationKey=\"=orderId\"/>; a userTask may have "
			 "<zeebe:formDefinition formId=\"F\"/>. Expressions "
			 "are FEEL and start with =, as in =amount > 100. A "
			 "bare serviceTask and ${...} are refused; camunda: "
			 "attributes are ignored.",
		ARGS({XML("The BPMN document, up to 4 MiB.")},
                     {FILTER("projectId", FILED_UNDER)}),
		.open_world = true,
	},
	{
		TOOL("list_processes", "process", READ, "GET", "/processes"),
		.about = "List the deployed process definitions, each version "
			 "with its own definition key.",
		READ_NO_ARGS,
	},
	{
		TOOL("get_process_xml", "process", READ, "GET",
                     "/processes/{key}/xml"),
		.about = "The BPMN XML of a deployed definition.",
		DOCUMENT_ARGS({DEFINITION}),
	},
	{
		TOOL("process_runtime", "process", READ, "GET",
                     "/processes/{key}/runtime"),
		.about = "Where a definition's running instances are now: "
			 "counts of tokens for each BPMN element.",
		READ_ARGS({DEFINITION}),
	},
	{
		TOOL("call_activities", "process", READ, "GET",
                     "/call-activities"),
		.about = "List the places where one deployed process calls "
			 "another, and the definition that each call reaches.",
		READ_NO_ARGS,
	},
	{
		TOOL("collaboration_runtime", "process", READ, "GET",
                     "/collaborations/{key}/runtime"),
		.about = "Live tokens and message flows across all the pools "
			 "of a model that has several.",
		READ_ARGS({KEY("Definition key of any one of the pools.")}),
	},
	{
		TOOL("delete_process", "process", DESTRUCTIVE, "DELETE",
                     "/processes/{key}"),
		.about = "Remove one deployed definition. Refused while it has "
			 "running instances. End them with "
			 "atlas_cancel_instances.",
		ONLY_ARGS(
			{DEFINITION},
			{SWITCH("force", "Cancel its running instances first, "
                                         "and delete it even if orders need "
                                         "it. Older engines still refuse.")}),
		.route.confirms = "deleted",
	},
	{
		LATER("save_process_diagram", "process", WRITE, "PUT",
                      "/processes/{key}/diagram"),
		.about = "Replace the layout of a deployed definition, without "
			 "making a new version. Refused if anything but the "
			 "diagram differs. Start from atlas_get_process_xml.",
		ARGS({DEFINITION},
                     {XML("The whole BPMN document, up to 4 MiB.")}),
	},
	{
		LATER("process_versions", "process", READ, "GET",
                      "/processes/{key}/versions"),
		.about = "List all deployed versions of the process that a "
			 "definition belongs to.",
		READ_ARGS({DEFINITION}),
	},
	{
		LATER("compare_versions", "process", READ, "GET",
                      "/processes/{key}/comparison"),
		.about = "How a definition differs from another version of its "
			 "process.",
		READ_ARGS({DEFINITION},
                          {POSITIVE(QUERY, "with",
                                    "The other definition key. Default: the "
                                    "version before.")}),
	},
	{
		LATER("process_statistics", "process", READ, "GET",
                      "/processes/{key}/statistics"),
		.about = "How often each element and flow of a definition was "
			 "reached in a period, and how long it took.",
		READ_ARGS({DEFINITION},
                          {OPAQUE("from", "The period's start: " MOMENT)},
                          {OPAQUE("to", "Its end, by default now: " MOMENT)}),
	},
	{
		LATER("list_published_interfaces", "process", READ, "GET",
                      "/published-interfaces"),
		.about = "List the interfaces that processes have published "
			 "for other applications to use.",
		READ_NO_ARGS,
	},
	{
		LATER("get_published_interface", "process", READ, "GET",
                      "/published-interfaces/{id}"),
		.about = "One published process interface, or one version of "
			 "it.",
		DOCUMENT_ARGS(
			{ID("id", "Interface id. See "
                                  "atlas_list_published_interfaces.")},
			{POSITIVE(SUBPATH, "version", "Only this version."),
                         .route.field = "versions"}),
	},
	{
		LATER("interface_candidates", "process", READ, "GET",
                      "/processes/{key}/interface-candidates"),
		.about = "The parts of a definition that could be published as "
			 "an interface.",
		READ_ARGS({DEFINITION}),
	},
};

ENGINE_TABLE(process);
