/* Applications, and the drafts, forms and documents in them. */
#include "tools/engine/engine_rows.h"

#define PROJECT ID("id", "Project id. See atlas_list_projects.")
#define DOCUMENT ID("id", "Document id: the field $document of a variable.")
#define ADOPTED(name_, about_) STRINGS(name_, about_), SENT(UNLESS_EMPTY)

static const struct tool tools[] = {
	{
		TOOL("create_project", "application", WRITE, "POST",
                     "/projects"),
		.about = "Create a project. It is the older name for "
			 "atlas_create_application.",
		ARGS({TEXT("name", "Its display name."), REQUIRED}),
	},
	{
		TOOL("list_projects", "application", READ, "GET", "/projects"),
		.about = "List projects. It is the older name for "
			 "atlas_list_applications.",
		READ_NO_ARGS,
	},
	{
		TOOL("delete_project", "application", DESTRUCTIVE, "DELETE",
                     "/projects/{id}"),
		.about = "Delete a project's folder and release history. Its "
			 "drafts and decision references stay, ungrouped; "
			 "deployments and instances are untouched. The newest "
			 "engines may refuse unless it is empty. Only its "
			 "owner may. An unknown id succeeds too.",
		ONLY_ARGS({PROJECT}),
		.route.reply = REPLY_CONFIRMED,
		.route.confirms = "deleted",
	},
	{
		TOOL("deploy_project", "application", WRITE, "POST",
                     "/projects/{id}/deploy"),
		.about = "Deploy a project's drafts. It is the older name for "
			 "atlas_deploy_application.",
		ARGS({PROJECT}),
		.route.empty_body = true,
		.open_world = true,
	},
	{
		TOOL("create_application", "application", WRITE, "POST",
                     "/applications"),
		.about = "Create an application, a folder of drafts, forms and "
			 "decisions that are deployed together. Its id is the "
			 "projectId that other tools take.",
		ARGS({TEXT("name", "Its display name; need not be unique."),
                      REQUIRED}),
	},
	{
		TOOL("list_applications", "application", READ, "GET",
                     "/applications"),
		.about = "List the applications that the caller may see.",
		READ_NO_ARGS,
	},
	{
		TOOL("delete_application", "application", DESTRUCTIVE, "DELETE",
                     "/applications/{id}"),
		.about = "Delete an application and its release history. Older "
			 "engines keep its contents, ungrouped; newer ones "
			 "refuse unless it is empty or purge is set. Only its "
			 "owner may. An unknown id succeeds too.",
		ONLY_ARGS({APPLICATION("id")},
                          {SWITCH("purge",
                                  "Also destroy its contents, deployments and "
                                  "running instances. Older engines ignore it. "
                                  "Check afterwards with "
                                  "atlas_list_processes.")}),
		.route.reply = REPLY_CONFIRMED,
		.route.confirms = "deleted",
	},
	{
		TOOL("deploy_application", "application", WRITE, "POST",
                     "/applications/{id}/deploy"),
		.about = "Deploy all of an application's drafts with their "
			 "decisions, or none if one is invalid. Returns the "
			 "definition keys.",
		ARGS({APPLICATION("id")}),
		.route.empty_body = true,
		.open_world = true,
	},
	{
		TOOL("publish_application", "application", WRITE, "POST",
                     "/applications/{id}/publish"),
		.about = "Deploy an application and record that as its next "
			 "numbered release.",
		ARGS({APPLICATION("id")},
                     {TEXT("note", "What the release changes.")}),
		.open_world = true,
	},
	{
		TOOL("application_releases", "application", READ, "GET",
                     "/applications/{id}/releases"),
		.about = "List an application's published releases.",
		READ_ARGS({APPLICATION("id")}),
	},
	{
		TOOL("application_deployments", "application", READ, "GET",
                     "/applications/{id}/deployments"),
		.about = "The definitions deployed from an application, with "
			 "counts of their instances.",
		READ_ARGS({APPLICATION("id")}),
	},
	{
		LATER("application_deletion_preview", "application", READ,
                      "GET", "/applications/{id}/deletion-preview"),
		.about = "What an application holds at present, which a purge "
			 "would destroy. It changes nothing. Only its owner "
			 "may ask.",
		READ_ARGS({APPLICATION("id")}),
	},
	{
		LATER("application_constants", "application", READ, "GET",
                      "/applications/{id}/constants"),
		.about = "The constants that an application offers to its "
			 "models.",
		READ_ARGS({APPLICATION("id")}),
	},
	{
		LATER("release_architecture", "application", READ, "GET",
                      "/applications/{id}/releases/{version}/architecture"),
		.about = "The architecture of one release of an application, "
			 "by layer.",
		READ_ARGS({APPLICATION("id")},
                          {POSITIVE(PATH, "version", "The release's number."),
                           REQUIRED},
                          {LAYERS}),
	},
	{
		LATER("list_unassigned", "application", READ, "GET",
                      "/unassigned"),
		.about = "List the processes, drafts, forms and decisions that "
			 "belong to no application.",
		READ_NO_ARGS,
	},
	{
		LATER("adopt_artifacts", "application", WRITE, "POST",
                      "/applications/{applicationId}/adopt"),
		.about = "Move things that belong to no application into one: "
			 "all of them, or none if one cannot move. See "
			 "atlas_list_unassigned.",
		ARGS({APPLICATION("applicationId")},
                     {ADOPTED("processes", "BPMN process ids.")},
                     {ADOPTED("drafts", "Draft ids.")},
                     {ADOPTED("forms", "Form ids.")},
                     {ADOPTED("decisionReferences",
                              "Ids of decision references.")},
                     {ADOPTED("decisionDrafts", "Ids of decision drafts.")},
                     {ARG(KEYS, BODY, "decisionDeployments",
                          "Keys of decision deployments."),
                      .min = 1, SENT(UNLESS_EMPTY)}),
	},

	{
		TOOL("save_draft", "draft", WRITE, "POST", "/drafts"),
		.about = "Save a BPMN model without deploying it. Its id is "
			 "the process id in the XML, and it replaces any draft "
			 "of that id. The description of atlas_deploy has the "
			 "dialect.",
		ARGS({XML("The BPMN document, up to 4 MiB.")},
                     {FILTER("projectId", FILED_UNDER)}),
	},
	{
		TOOL("list_drafts", "draft", READ, "GET", "/drafts"),
		.about = "List the saved BPMN drafts, without their XML.",
		READ_ARGS({IN_PROJECT}),
	},
	{
		TOOL("get_draft_xml", "draft", READ, "GET", "/drafts/{id}/xml"),
		.about = "The BPMN XML of a draft.",
		DOCUMENT_ARGS({DRAFT("id")}),
	},
	{
		TOOL("delete_draft", "draft", DESTRUCTIVE, "DELETE",
                     "/drafts/{id}"),
		.about = "Delete a draft; what was deployed from it stays. An "
			 "unknown id succeeds too.",
		ONLY_ARGS({DRAFT("id")}),
		.route.reply = REPLY_CONFIRMED,
		.route.confirms = "deleted",
	},
	{
		LATER("compare_draft", "draft", READ, "GET",
                      "/drafts/{id}/comparison"),
		.about = "How a draft differs from a deployed version of its "
			 "process.",
		READ_ARGS({DRAFT("id")},
                          {POSITIVE(QUERY, "key",
                                    "That version's definition key. Default: "
                                    "the newest.")}),
	},

	{
		TOOL("save_form", "form", WRITE, "POST", "/forms"),
		.about = "Save the form that a human task shows, replacing any "
			 "of the same id.",
		ARGS({TEXT("id", "The formId by which a model names it."),
                      REQUIRED},
                     {OBJECT("schema",
                             "A form-js schema of under 1 MiB: "
                             "{\"type\":\"default\",\"components\":[...]}."),
                      REQUIRED},
                     {TEXT("name", "Its display name.")},
                     {TEXT("projectId", FILED_UNDER)}),
	},
	{
		TOOL("list_forms", "form", READ, "GET", "/forms"),
		.about = "List the saved forms, without their schemas.",
		READ_ARGS({IN_PROJECT}),
	},
	{
		TOOL("get_form", "form", READ, "GET", "/forms/{id}"),
		.about = "A form with its schema, which names the variables "
			 "that its task expects.",
		DOCUMENT_ARGS({ID("id", "Form id, as a task names it. See also "
                                        "atlas_list_forms.")}),
	},

	{
		LATER("document_meta", "document", READ, "GET",
                      "/documents/{id}/meta"),
		.about = "What the engine knows of a stored file, without its "
			 "content.",
		READ_ARGS({DOCUMENT}),
	},
	{
		LATER("read_document", "document", READ, "GET",
                      "/documents/{id}"),
		.about = "A line with the type and size of a stored file of up "
			 "to 8 MiB, then its content if that is text.",
		ARGS({DOCUMENT},
                     {ARG(INTEGER, NONE, "maxBytes",
                          "The most content to return: up to 1048576, default "
                          "39000."),
                      .min = 1, .max = 1 << 20},
                     {ARG(INTEGER, NONE, "offset", "Bytes to skip.")}),
		.route.reply = REPLY_FILE,
	},
	{
		LATER("upload_document", "document", WRITE, "POST",
                      "/documents"),
		.about = "Store text as a file. The reply is a reference to "
			 "it, which can be the value of a variable.",
		ARGS({FILTER("name", "The file's name."), REQUIRED},
                     {ARG(STRING, TEXT_BODY, "content", "Its text."), REQUIRED},
                     {ARG(STRING, CONTENT_TYPE, "contentType",
                          "Its media type. Default: text/plain."),
                      .max = URL_TEXT_MAX}),
	},
};

ENGINE_TABLE(application);
