#include "atlas/tools/tool.h"
#include "atlas/base/ascii.h"

#define TOOL_PREFIX "atlas_"

const struct tool *
toolset_at(const struct toolset *toolset, size_t index)
{
	for (const struct tool_table *const *table = toolset->tables;
	     *table != NULL; table++) {
		if (index < (*table)->count)
			return &(*table)->tools[index];
		index -= (*table)->count;
	}
	return NULL;
}

const struct tool *
toolset_lookup(const struct toolset *toolset, struct span name, size_t *index)
{
	size_t passed = 0;

	for (const struct tool_table *const *table = toolset->tables;
	     *table != NULL; table++) {
		for (size_t i = 0; i < (*table)->count; i++, passed++) {
			if (!span_is(name, (*table)->tools[i].name))
				continue;
			if (index != NULL)
				*index = passed;
			return &(*table)->tools[i];
		}
	}
	return NULL;
}

const struct tool *
toolset_find(const struct toolset *toolset, const char *name)
{
	return toolset_lookup(toolset, span_of(name), NULL);
}

bool
tool_offer_has(struct tool_offer offer, size_t index)
{
	return ascii_at(offer.flags, index) == '1';
}

static bool
names_absent_tool(struct tool_offer offer, struct span text)
{
	const char *at;
	size_t index;

	while ((at = ascii_find(text, TOOL_PREFIX)) != NULL) {
		struct span name = ascii_take(span_between(at, span_end(text)),
		                              ASCII_IDENT);

		if (toolset_lookup(offer.toolset, name, &index) != NULL &&
		    !tool_offer_has(offer, index))
			return true;
		text = span_between(span_end(name), span_end(text));
	}
	return false;
}

void
tool_offer_write_text(struct tool_offer offer, const char *text,
                      struct buf *out)
{
	const char *end = strchr(text, '\n') != NULL ? "\n" : ". ";
	auto_buf struct buf kept = {0};

	while (*text != '\0') {
		const char *next = strstr(text, end);

		next = next != NULL ? next + strlen(end) : strchr(text, '\0');
		if (!names_absent_tool(offer, span_between(text, next)))
			buf_add(&kept, span_between(text, next));
		text = next;
	}
	json_write_string(out, span_trim(buf_span(&kept)));
}

/*
 * Clients mishandle much of JSON Schema, so each argument has one type. Only a
 * bound that we enforce is in the schema: any other would make one client
 * refuse a value that we clamp.
 */
static const struct {
	const char *type;
	const char *items;
	bool bounded;
} schemas[] = {
	[PARAM_STRING] = {.type = "string"},
	[PARAM_INTEGER] = {.type = "integer"},
	[PARAM_KEY] = {.type = "integer", .bounded = true},
	[PARAM_OPAQUE] = {.type = "string"},
	[PARAM_OPAQUE_NUMBER] = {.type = "integer", .bounded = true},
	[PARAM_BOOLEAN] = {.type = "boolean"},
	[PARAM_OBJECT] = {.type = "object"},
	[PARAM_STRINGS] = {.type = "array", .items = "\"string\""},
	[PARAM_KEYS] = {.type = "array",
                        .items = "\"integer\"",
                        .bounded = true},
	[PARAM_OBJECTS] = {.type = "array", .items = "\"object\""},
	[PARAM_PAIRS] = {.type = "array",
                         .items =
                                 "\"object\",\"properties\":{\"from\":{"
                                 "\"type\":\"string\"},\"to\":{\"type\":"
                                 "\"string\"}},\"required\":[\"from\",\"to\"]"},
};

static void
describe_param(struct tool_offer offer, const struct param *param,
               struct buf *out)
{
	const char *items = schemas[param->type].items;

	buf_printf(out, "\"%s\":{\"type\":\"%s\"", param->name,
	           schemas[param->type].type);
	if (items != NULL)
		buf_printf(out, ",\"items\":{\"type\":%s", items);
	if (schemas[param->type].bounded)
		buf_printf(out, ",\"minimum\":%u", param->min);
	if (items != NULL)
		buf_putc(out, '}');
	buf_puts(out, ",\"description\":");
	tool_offer_write_text(offer, param->about, out);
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
describe_params(struct tool_offer offer, const struct param *params,
                struct buf *out)
{
	auto_buf struct buf required = {0};

	buf_puts(out, "{\"type\":\"object\",\"properties\":{");
	PARAM_FOREACH(param, params) {
		if (param != params)
			buf_putc(out, ',');
		describe_param(offer, param, out);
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

static void
describe_tool(struct tool_offer offer, const struct tool *tool, bool annotated,
              struct buf *out)
{
	buf_printf(out, "{\"name\":\"%s\",\"description\":", tool->name);
	tool_offer_write_text(offer, tool->about, out);
	buf_puts(out, ",\"inputSchema\":");
	describe_params(offer, tool->params, out);
	if (annotated)
		buf_printf(out,
		           ",\"annotations\":{\"readOnlyHint\":%s,"
		           "\"destructiveHint\":%s,\"openWorldHint\":%s}",
		           truth(tool->effect == EFFECT_READ),
		           truth(tool->effect == EFFECT_DESTRUCTIVE),
		           truth(tool->open_world));
	buf_putc(out, '}');
}

void
tool_offer_describe(struct tool_offer offer, bool annotated, struct buf *out)
{
	const struct tool *tool;
	size_t listed = 0;

	buf_putc(out, '[');
	for (size_t i = 0; (tool = toolset_at(offer.toolset, i)) != NULL; i++) {
		if (!tool_offer_has(offer, i))
			continue;
		if (listed++ > 0)
			buf_putc(out, ',');
		describe_tool(offer, tool, annotated, out);
	}
	buf_putc(out, ']');
}
