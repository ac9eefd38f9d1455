#include "atlas/tools/catalog.h"
#include "atlas/base/alloc.h"
#include "atlas/tools/stack_tools.h"

#include <event2/http.h>

static const struct resource resources[] = {
	{
		.uri = URI_STATUS,
		.name = "status",
		.about = "Whether " PROGRAM
			 " dev runs, and each service's state.",
		.mime_type = "application/json",
		.tool = "atlas_status",
		.lane = LANE_QUICK,
	},
	{
		.uri = "atlas://config",
		.name = "config",
		.about = "The services and actions in atlas.yaml.",
		.mime_type = "application/json",
		.tool = "atlas_config",
		.lane = LANE_QUICK,
	},
	{
		.uri = "atlas://logs/{service}",
		.name = "service log",
		.about = "The last 200 lines of a service's log.",
		.mime_type = "text/plain",
		.tool = "atlas_logs",
		.lane = LANE_SCAN,
		.lines = 200,
	},
	{0},
};

static const struct param diagnose_params[] = {
	{.name = "service",
         .about = "The service that misbehaves.",
         .required = true},
	{0},
};

static const struct param add_service_params[] = {
	{.name = "name", .about = "The new service's name.", .required = true},
	{.name = "command",
         .about = "The shell command that runs it.",
         .required = true},
	{.name = "port", .about = "The port that it listens on."},
	{0},
};

static const struct prompt prompts[] = {
	{
		.name = "diagnose",
		.about = "Find out why a service fails, and fix it.",
		.params = diagnose_params,
		.call = CALL_PROMPT_DIAGNOSE,
	},
	{
		.name = "add-service",
		.about = "Add a service to atlas.yaml.",
		.params = add_service_params,
		.call = CALL_PROMPT_ADD_SERVICE,
	},
	{
		.name = "status",
		.about = "Sum up the state of the dev stack.",
		.call = CALL_PROMPT_STATUS,
	},
	{0},
};

static bool
match_template(const struct resource *resource, const char *uri,
               struct buf *args)
{
	size_t fixed = strcspn(resource->uri, "{"), len;

	if (strncmp(uri, resource->uri, fixed) != 0)
		return false;

	auto_free char *service =
		xcheck(evhttp_uridecode(uri + fixed, 0, &len));
	if (len == 0 || len > STACK_TEXT_MAX || strlen(service) != len)
		return false;
	buf_printf(args, "{\"lines\":%d,\"service\":", resource->lines);
	json_write_string(args, span_of(service));
	buf_putc(args, '}');
	return true;
}

const struct resource *
resource_find(const char *uri, struct buf *args)
{
	for (const struct resource *row = resources; row->uri != NULL; row++) {
		if (row->lines > 0 && match_template(row, uri, args))
			return row;
		if (row->lines == 0 && strcmp(uri, row->uri) == 0) {
			buf_puts(args, "{}");
			return row;
		}
	}
	return NULL;
}

const struct prompt *
prompt_find(const char *name)
{
	for (const struct prompt *row = prompts; row->name != NULL; row++)
		if (strcmp(name, row->name) == 0)
			return row;
	return NULL;
}

json_t *
resources_describe(bool templates)
{
	json_t *list = json_array();

	for (const struct resource *row = resources; row->uri != NULL; row++)
		if ((row->lines > 0) == templates)
			json_array_append_new(
				list,
				json_pack("{s:s, s:s, s:s, s:s}",
			                  templates ? "uriTemplate" : "uri",
			                  row->uri, "name", row->name,
			                  "description", row->about, "mimeType",
			                  row->mime_type));
	return list;
}

static json_t *
describe_arguments(const struct param *param)
{
	json_t *list = json_array();

	for (; param != NULL && param->name != NULL; param++)
		json_array_append_new(
			list, json_pack("{s:s, s:s, s:b}", "name", param->name,
		                        "description", param->about, "required",
		                        param->required));
	return list;
}

json_t *
prompts_describe(void)
{
	json_t *list = json_array();

	for (const struct prompt *row = prompts; row->name != NULL; row++)
		json_array_append_new(
			list, json_pack("{s:s, s:s, s:o}", "name", row->name,
		                        "description", row->about, "arguments",
		                        describe_arguments(row->params)));
	return list;
}
