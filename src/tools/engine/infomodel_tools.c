/* Information models: the UML classes that type a process's data objects. */
#include "tools/engine/engine_rows.h"

#define MODEL ID("id", "Model id. See atlas_list_information_models.")
#define OWNER                                                              \
	TEXT("applicationId", "Id of the application that is to own it."), \
		REQUIRED
#define OF_APPLICATION                                          \
	FILTER("applicationId",                                 \
	       "Application id. See atlas_list_applications."), \
		REQUIRED
#define CLASS FILTER("class", "The class's name."), REQUIRED
#define DOCUMENTATION TEXT("documentation", "What it describes.")
#define CLASSES                                                         \
	OBJECTS("classes", "All classes, each {id, name, stereotype, "  \
	                   "attributes: [{name, type, multiplicity}], " \
	                   "identity: [attribute names], literals}.")
#define ASSOCIATIONS                                                         \
	OBJECTS("associations",                                              \
	        "All associations, each {id, kind, name, from, to}; an end " \
	        "is {classId, role, multiplicity}.")

static const char *const formats[] = {"json", "xmi", NULL};

static const struct tool tools[] = {
	{
		LATER("infomodel_subset", "infomodel", READ, "GET",
                      "/infomodel/subset"),
		.about = "The part of UML that an information model may use: "
			 "kinds of class and association, types and "
			 "multiplicities. The engine refuses anything else.",
		READ_NO_ARGS,
	},
	{
		LATER("list_information_models", "infomodel", READ, "GET",
                      "/infomodel/models"),
		.about = "List the information models: class diagrams that "
			 "give BPMN data objects their types.",
		READ_ARGS({IN_APPLICATION}),
	},
	{
		LATER("get_information_model", "infomodel", READ, "GET",
                      "/infomodel/models/{id}"),
		.about = "An information model, with its classes, associations "
			 "and revision.",
		DOCUMENT_ARGS({MODEL}),
	},
	{
		LATER("create_information_model", "infomodel", WRITE, "POST",
                      "/infomodel/models"),
		.about = "Create an empty information model. Fill it with "
			 "atlas_save_information_model.",
		ARGS({OWNER}, {TEXT("name", "Its display name."), REQUIRED},
                     {DOCUMENTATION}),
	},
	{
		LATER("import_information_model", "infomodel", WRITE, "POST",
                      "/infomodel/import"),
		.about = "Create an information model from a class diagram. "
			 "What the engine cannot express is dropped, and named "
			 "in the reply's notes.",
		ONLY_ARGS({OWNER},
                          {TEXT("document",
                                "UML XMI, or an information model as JSON."),
                           REQUIRED},
                          {TEXT("format", "Default: detected."),
                           .choices = formats},
                          {TEXT("name", "Default: the name in the document.")},
                          {DOCUMENTATION},
                          {ARG(BOOLEAN, BODY, "dryRun",
                               "Only report; store nothing."),
                           SENT(UNLESS_EMPTY)}),
	},
	{
		LATER("save_information_model", "infomodel", WRITE, "PUT",
                      "/infomodel/models/{id}"),
		.about = "Change an information model. A list that you send "
			 "replaces the stored one, so read the model first. An "
			 "invalid model is refused with its findings. See "
			 "atlas_infomodel_subset for the rules.",
		ARGS({MODEL}, {TEXT("name", "Its display name.")},
                     {DOCUMENTATION}, {CLASSES}, {ASSOCIATIONS},
                     {REVISION, .min = 1}),
	},
	{
		LATER("delete_information_model", "infomodel", DESTRUCTIVE,
                      "DELETE", "/infomodel/models/{id}"),
		.about = "Delete an information model with its classes and "
			 "associations.",
		ONLY_ARGS({MODEL}),
		.route.reply = REPLY_CONFIRMED,
		.route.confirms = "deleted",
	},
	{
		LATER("validate_information_model", "infomodel", READ, "POST",
                      "/infomodel/validate"),
		.about = "Check classes and associations against the engine's "
			 "rules. Nothing is stored.",
		READ_ARGS({CLASSES}, {ASSOCIATIONS},
                          {OBJECTS("stores", "Its data stores.")}),
	},
	{
		LATER("information_model_schema", "infomodel", READ, "GET",
                      "/infomodel/models/{id}/schema"),
		.about = "The JSON Schema for values of one class, and what a "
			 "schema cannot express of it.",
		DOCUMENT_ARGS({MODEL}, {CLASS}),
	},
	{
		LATER("class_catalog", "infomodel", READ, "GET",
                      "/infomodel/classes"),
		.about = "List the classes of all information models, with "
			 "their use in processes.",
		READ_NO_ARGS,
	},
	{
		LATER("class_usage", "infomodel", READ, "GET",
                      "/infomodel/models/{id}/usage"),
		.about = "Where one class of an information model is used.",
		READ_ARGS({MODEL}, {CLASS}),
	},
	{
		LATER("derived_information_model", "infomodel", READ, "GET",
                      "/infomodel/derived"),
		.about = "The information model that an application's "
			 "processes imply, whatever was modelled.",
		READ_ARGS({OF_APPLICATION}),
	},
	{
		LATER("model_difference", "infomodel", READ, "GET",
                      "/infomodel/difference"),
		.about = "What an application's information model plans but "
			 "its processes do not use, and the reverse.",
		READ_ARGS({OF_APPLICATION}),
	},
	{
		LATER("data_objects", "infomodel", READ, "GET",
                      "/data-objects"),
		.about = "Find the instances of any process that hold a data "
			 "object of some class or business key, newest first.",
		READ_ARGS(
			{FILTER("class", "Only of the class with this name.")},
			{FILTER("key", "Only with this business key, such as "
                                       "an order number.")},
			{SWITCH("history", "Include finished instances.")}),
	},
	{
		LATER("instance_object_graph", "infomodel", READ, "GET",
                      "/instances/{key}/object-graph"),
		.about = "An instance's data objects and the references "
			 "between them.",
		READ_ARGS({INSTANCE}),
	},
	{
		LATER("instance_lifecycle", "infomodel", READ, "GET",
                      "/instances/{key}/lifecycle"),
		.about = "How an instance's data objects have moved through "
			 "the states of their classes.",
		READ_ARGS({INSTANCE}),
	},
};

ENGINE_TABLE(infomodel);
