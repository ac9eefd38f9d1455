#include "atlas/tools/tool.h"

const struct tool *
toolset_find(const struct toolset *toolset, const char *name)
{
	for (size_t i = 0; i < toolset->count; i++)
		if (strcmp(toolset->tools[i].name, name) == 0)
			return &toolset->tools[i];
	return NULL;
}

/*
 * Clients mishandle much of JSON Schema, so each argument has one type and its
 * limits are in its description: a "maximum" would make one client refuse a
 * value that we clamp.
 */
static const char *const schema_types[] = {
	[PARAM_STRING] = "\"string\"",
	[PARAM_INTEGER] = "\"integer\"",
	[PARAM_KEY] = "\"integer\"",
	[PARAM_BOOLEAN] = "\"boolean\"",
	[PARAM_OBJECT] = "\"object\"",
	[PARAM_STRINGS] = "\"array\",\"items\":{\"type\":\"string\"}",
	[PARAM_KEYS] = "\"array\",\"items\":{\"type\":\"integer\"}",
	[PARAM_OBJECTS] = "\"array\",\"items\":{\"type\":\"object\"}",
};

static void
describe_param(const struct param *param, struct buf *out)
{
	buf_printf(out, "\"%s\":{\"type\":%s,\"description\":", param->name,
	           schema_types[param->type]);
	json_write_string(out, span_of(param->about));
	if (param->choices != NULL) {
		buf_puts(out, ",\"enum\":[");
		for (size_t i = 0; param->choices[i] != NULL; i++)
			buf_printf(out, "%s\"%s\"", i > 0 ? "," : "",
			           param->choices[i]);
		buf_putc(out, ']');
	}
	buf_putc(out, '}');
}

static void
describe_params(const struct param *params, struct buf *out)
{
	auto_buf struct buf required = {0};

	buf_puts(out, "{\"type\":\"object\",\"properties\":{");
	for (const struct param *param = params; param && param->name;
	     param++) {
		if (param != params)
			buf_putc(out, ',');
		describe_param(param, out);
		if (param->required)
			buf_join(&required, "\",\"", param->name);
	}
	buf_putc(out, '}');
	if (required.len > 0)
		buf_printf(out, ",\"required\":[\"%s\"]",
		           buf_string(&required));
	buf_putc(out, '}');
}

static const char *
truth(bool value)
{
	return value ? "true" : "false";
}

void
tool_describe(const struct tool *tool, bool annotated, struct buf *out)
{
	buf_printf(out, "{\"name\":\"%s\",\"description\":", tool->name);
	json_write_string(out, span_of(tool->about));
	buf_puts(out, ",\"inputSchema\":");
	describe_params(tool->params, out);
	if (annotated)
		buf_printf(out,
		           ",\"annotations\":{\"readOnlyHint\":%s,"
		           "\"destructiveHint\":%s,\"openWorldHint\":%s}",
		           truth(tool->effect == EFFECT_READ),
		           truth(tool->effect == EFFECT_DESTRUCTIVE),
		           truth(tool->open_world));
	buf_putc(out, '}');
}
