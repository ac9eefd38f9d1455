#include "engine/openapi.h"
#include "atlas/base/ascii.h"
#include "atlas/base/rawjson.h"
#include "engine/engine_request.h"

/* An engine without its catalogue may still list the routes of these. */
#define CATALOGUE_GROUPS "catalog content shop "

/* The names of {parameters} do not count, nor does a query. */
static bool
is_same_path(struct span theirs, const char *ours)
{
	size_t at = 0;

	while (*ours != '\0' && *ours != '?' && *ours == ascii_at(theirs, at)) {
		if (*ours == '{') {
			ours = strchr(ours, '}');
			at += ascii_before(span_skip(theirs, at), "}").len;
		} else {
			ours++;
			at++;
		}
	}
	return (*ours == '\0' || *ours == '?') && at == theirs.len;
}

static bool
has_method(struct span operations, const char *method)
{
	char lower[sizeof("OPTIONS")] = {0};

	for (size_t i = 0; method[i] != '\0'; i++)
		lower[i] = ascii_lower(method[i]);
	return rawjson_member(operations, lower).len > 0;
}

static void
mark_tools(struct span key, struct span operations, char *flags)
{
	auto_buf struct buf decoded = {0};
	const struct tool *tool;

	rawjson_string(key, &decoded);

	struct span path = buf_span(&decoded);
	if (span_starts(path, ENGINE_API_PREFIX))
		path = span_skip(path, strlen(ENGINE_API_PREFIX));
	for (size_t i = 0; (tool = toolset_at(&engine_toolset, i)) != NULL; i++)
		if (is_same_path(path, tool->route.path) &&
		    has_method(operations, tool->route.method))
			flags[i] = '1';
}

void
openapi_offer(struct span document, bool has_catalogue, struct buf *flags)
{
	struct span paths = rawjson_items(rawjson_member(document, "paths"));
	struct span key, operations;
	const struct tool *tool;

	flags->len = 0;
	while (toolset_at(&engine_toolset, flags->len) != NULL)
		buf_putc(flags, '0');
	while (rawjson_next(&paths, &key) && rawjson_next(&paths, &operations))
		mark_tools(key, operations, flags->data);

	bool is_usable = strchr(buf_string(flags), '1') != NULL;
	for (size_t i = 0; (tool = toolset_at(&engine_toolset, i)) != NULL;
	     i++) {
		if (!is_usable && !tool->route.is_later)
			flags->data[i] = '1';
		if (!has_catalogue &&
		    ascii_listed(span_of(tool->group), CATALOGUE_GROUPS))
			flags->data[i] = '0';
	}
}
