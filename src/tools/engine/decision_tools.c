/* DMN decisions. */
#include "tools/engine/engine_rows.h"

#define DEPLOYMENT KEY("Key of the deployment. See atlas_decision_deployments.")

static const struct tool tools[] = {
	{
		TOOL("upload_decision_model", "decision", WRITE, "POST",
                     "/dmn-models"),
		.about = "Store a DMN model, replacing any under that handle. "
			 "Then pass the reply's modelRef to "
			 "atlas_register_decision.",
		ARGS({FILTER("handle", "A short name; the engine may simplify "
                                       "its spelling."),
                      REQUIRED},
                     {XML("The DMN document, up to 4 MiB.")}),
	},
	{
		TOOL("register_decision", "decision", WRITE, "POST",
                     "/dmnrefs"),
		.about = "Create a reference to an uploaded DMN model, so that "
			 "business rule tasks can use its decisions.",
		ARGS({TEXT("name", "Its display name."), REQUIRED},
                     {TEXT("modelRef", "The uploaded model. See "
                                       "atlas_upload_decision_model."),
                      REQUIRED},
                     {TEXT("projectId", FILED_UNDER)}),
	},
	{
		TOOL("list_decision_refs", "decision", READ, "GET", "/dmnrefs"),
		.about = "List the references to DMN models, each with its id "
			 "and modelRef.",
		READ_ARGS({IN_PROJECT}),
	},
	{
		TOOL("list_decisions", "decision", READ, "GET", "/decisions"),
		.about = "List the decisions in the referenced DMN models, "
			 "with their inputs and outputs.",
		READ_ARGS({IN_PROJECT}),
	},
	{
		TOOL("deployed_decisions", "decision", READ, "GET",
                     "/decisions/deployed"),
		.about = "List the decisions that deployed processes use, and "
			 "how often each was evaluated.",
		READ_NO_ARGS,
	},
	{
		TOOL("decision_evaluations", "decision", READ, "GET",
                     "/decisions/{id}/evaluations"),
		.about = "Past evaluations of a decision across all instances, "
			 "newest first, with inputs and results. An unknown id "
			 "gives [].",
		READ_ARGS({ID("id",
                              "Decision id. See atlas_deployed_decisions.")}),
	},
	{
		TOOL("dmnref_graph", "decision", READ, "GET",
                     "/dmnrefs/{id}/graph"),
		.about = "How the decisions and inputs of a referenced DMN "
			 "model depend on each other, as nodes and edges.",
		READ_ARGS({ID(
			"id",
			"The reference's id. See atlas_list_decision_refs.")}),
	},
	{
		TOOL("get_decision_model", "decision", READ, "GET",
                     "/dmn-models/{ref}/xml"),
		.about = "The XML of an uploaded DMN model.",
		DOCUMENT_ARGS({ID(
			"ref", "Its modelRef. See atlas_list_decision_refs.")}),
	},
	{
		LATER("try_decision", "decision", READ, "POST",
                      "/decisions/evaluate"),
		.about = "Evaluate a decision of a DMN model on sample inputs. "
			 "Nothing is stored.",
		READ_ARGS(
			{TEXT("xml", "The DMN document."), REQUIRED,
                         .max = XML_MAX},
			{TEXT("decisionId", "The decision to evaluate. Without "
                                            "it the model is only described.")},
			{OBJECT("inputs",
                                "For decisionId: the input values, by name.")}),
	},
	{
		LATER("deploy_decision", "decision", WRITE, "POST",
                      "/decision-deployments"),
		.about = "Deploy a DMN model by itself, as a new version of "
			 "its decisions.",
		ARGS({XML("The DMN document, up to 4 MiB.")},
                     {FILTER("projectId",
                             "Id of the application to file it under."),
                      REQUIRED},
                     {FILTER("modelRef", "The handle of the uploaded model "
                                         "that it came from.")}),
	},
	{
		LATER("decision_deployments", "decision", READ, "GET",
                      "/decision-deployments"),
		.about = "List the deployed versions of DMN models, each with "
			 "its key.",
		READ_ARGS(
			{IN_APPLICATION},
			{FILTER("decisionId", "Only those of this decision.")}),
	},
	{
		LATER("deployed_decision_model", "decision", READ, "GET",
                      "/decision-deployments/{key}/xml"),
		.about = "The XML of a deployed DMN model.",
		DOCUMENT_ARGS({DEPLOYMENT}),
	},
	{
		LATER("delete_decision_deployment", "decision", DESTRUCTIVE,
                      "DELETE", "/decision-deployments/{key}"),
		.about = "Remove a deployed DMN model. Refused while a "
			 "deployed process is pinned to it, or while it is the "
			 "current version and older ones remain.",
		ONLY_ARGS({DEPLOYMENT}),
		.route.confirms = "deleted",
	},
};

ENGINE_TABLE(decision);
