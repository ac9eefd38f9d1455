/* What an engine takes from outside: packaged applications, and mocks of APIs.
 */
#include "tools/engine/engine_rows.h"

#define RELEASE                                                                \
	{ID("blueprintId", "The package's id. See atlas_hub_list_releases.")}, \
	{                                                                      \
		ID("version", "Its version.")                                  \
	}
#define DIGEST                                                          \
	FILTER("digest",                                                \
	       "The release's digest. See atlas_hub_preview_release."), \
		REQUIRED
#define DECIDED(name_, about_) ARG(STRINGS, QUERY, name_, about_)
#define RELEASE_PATH "/blueprints/{blueprintId}/releases/{version}"
#define MOCK ID("id", "The mock's id. See atlas_list_mock_apis.")
#define MOCK_NAME TEXT("name", "Its display name.")
#define MOCK_DOCUMENT TEXT("document", "An OpenAPI 3 document.")
#define MOCK_FILENAME TEXT("filename", "The name of that document's file.")
#define MOCK_ENABLED \
	ARG(BOOLEAN, BODY, "enabled", "Whether it answers requests.")

static const struct tool tools[] = {
	{
		LATER("hub_list_releases", "hub", READ, "GET", "/blueprints"),
		.about = "List the packaged applications in the engine's "
			 "registry. It fails with 503 if the engine has none.",
		READ_NO_ARGS,
		.open_world = true,
	},
	{
		LATER("hub_preview_release", "hub", READ, "GET",
                      RELEASE_PATH "/preview"),
		.about = "What a release in the registry holds and needs, and "
			 "its digest. Nothing is installed.",
		READ_ARGS(RELEASE),
		.open_world = true,
	},
	{
		LATER("hub_release_architecture", "hub", READ, "GET",
                      RELEASE_PATH "/architecture"),
		.about = "The architecture of a release in the registry, by "
			 "layer.",
		READ_ARGS(RELEASE, {DIGEST}, {LAYERS}),
		.open_world = true,
	},
	{
		LATER("hub_import_release", "hub", WRITE, "POST",
                      RELEASE_PATH "/import"),
		.about = "Install a release from the registry as an "
			 "application, without publishing it. Unless dryRun is "
			 "false it only returns its plan. It is refused while "
			 "anything that the plan shows as changed is "
			 "undecided; let the user decide those.",
		ONLY_ARGS(
			RELEASE, {DIGEST},
			{SWITCH("dryRun", "Default: true."),
                         .route.absent = "true"},
			{DECIDED("overwrite",
                                 "What to replace, as the plan names it, such "
                                 "as process:ID; or *.")},
			{DECIDED("keep",
                                 "What to leave as it is, named likewise.")},
			{DECIDED("adopt",
                                 "What to take over from another application, "
                                 "or to add to the capability map.")},
			{DECIDED("map",
                                 "Gaps to file under an existing capability, "
                                 "each capability:KEY=EXISTING.")},
			{DECIDED("omit", "Gaps to leave out.")}),
		.route.empty_body = true,
		.open_world = true,
	},

	{
		LATER("list_mock_apis", "mockapi", READ, "GET", "/mock-apis"),
		.about = "List the mocks with which the engine stands in for "
			 "other systems' APIs.",
		READ_NO_ARGS,
	},
	{
		LATER("create_mock_api", "mockapi", WRITE, "POST",
                      "/mock-apis"),
		.about = "Make the engine mock an API, from its OpenAPI "
			 "document.",
		ARGS({MOCK_NAME, REQUIRED}, {MOCK_DOCUMENT, REQUIRED},
                     {MOCK_FILENAME}, {MOCK_ENABLED}),
	},
	{
		LATER("update_mock_api", "mockapi", WRITE, "PUT",
                      "/mock-apis/{id}"),
		.about = "Change the given fields of a mock. An empty string "
			 "is a value too.",
		ARGS({MOCK}, {MOCK_NAME, SENT(BLANK_TOO)},
                     {MOCK_DOCUMENT, SENT(BLANK_TOO)},
                     {MOCK_FILENAME, SENT(BLANK_TOO)}, {MOCK_ENABLED}),
	},
	{
		LATER("delete_mock_api", "mockapi", DESTRUCTIVE, "DELETE",
                      "/mock-apis/{id}"),
		.about = "Delete a mock.",
		ONLY_ARGS({MOCK}),
		.route.confirms = "deleted",
	},
	{
		LATER("mock_api_document", "mockapi", READ, "GET",
                      "/mock-apis/{id}/document"),
		.about = "The OpenAPI document of a mock.",
		DOCUMENT_ARGS({MOCK}),
	},
};

ENGINE_TABLE(hub);
