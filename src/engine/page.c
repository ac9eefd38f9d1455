#include "engine/page.h"
#include "atlas/base/alloc.h"
#include "atlas/base/rawjson.h"

#include <inttypes.h>

/* A filter that the call gave and the engine may have ignored. */
struct row_test {
	const struct param *param;
	struct buf wanted;
};

struct row_tests {
	struct row_test *each;
	size_t count;
};

static void
text_of(struct span value, struct buf *out)
{
	if (!rawjson_string(value, out))
		buf_add(out, value);
}

static void
filters_free(struct row_tests *filters)
{
	for (size_t i = 0; i < filters->count; i++)
		buf_free(&filters->each[i].wanted);
	free(filters->each);
}

static struct row_tests
filters_of(const struct tool *tool, struct span args)
{
	struct row_tests filters = {0};

	for (const struct param *param = tool->params; param && param->name;
	     param++) {
		struct span value = rawjson_member(args, param->name);

		if (param->route.row_filter == ROW_FILTER_NONE ||
		    value.len == 0)
			continue;

		struct row_test *filter =
			array_push(filters.each, filters.count);
		filter->param = param;
		text_of(value, &filter->wanted);
	}
	return filters;
}

static bool
passes(struct span row, struct row_test *filter)
{
	const struct param_route *route = &filter->param->route;
	const char *wanted = buf_string(&filter->wanted);
	auto_buf struct buf field = {0};

	text_of(rawjson_member(row, route->field), &field);
	switch (route->row_filter) {
	case ROW_FILTER_NONE:
	case ROW_FILTER_UNSUPPORTED:
		break;
	case ROW_FILTER_EQUAL:
		return span_is(buf_span(&field), wanted);
	case ROW_FILTER_CONTAINS:
		return strcasestr(buf_string(&field), wanted) != NULL;
	case ROW_FILTER_STATE:
		return strcmp(wanted, "all") == 0 ||
		       span_is(buf_span(&field), "active") ==
		               (strcmp(wanted, "active") == 0);
	}
	return true;
}

static void
filter_rows(struct span rows, const struct row_tests *filters, struct buf *out)
{
	struct span items = rawjson_items(rows), row;
	size_t kept = 0;

	if (filters->count == 0) {
		buf_add(out, rows);
		return;
	}
	buf_putc(out, '[');
	while (rawjson_next(&items, &row)) {
		size_t i = 0;

		while (i < filters->count && passes(row, &filters->each[i]))
			i++;
		if (i < filters->count)
			continue;
		if (kept++ > 0)
			buf_putc(out, ',');
		buf_add(out, row);
	}
	buf_putc(out, ']');
}

static bool
check_supported(struct span rows, const struct row_tests *filters,
                struct error *err)
{
	for (size_t i = 0; i < filters->count; i++)
		if (filters->each[i].param->route.row_filter ==
		            ROW_FILTER_UNSUPPORTED &&
		    span_trim(rawjson_items(rows)).len > 0)
			return error_set(err,
			                 "this engine is too old to filter by "
			                 "'%s'; call again without it",
			                 filters->each[i].param->name);
	return true;
}

/*
 * An older engine sends a bare array, or an object that holds nothing else.
 * Returns that array, or nothing for any other body.
 */
static struct span
older_rows(struct span body, const char *member)
{
	struct span items = rawjson_items(body), key, rows = body;
	auto_buf struct buf name = {0};

	if (span_starts(body, "{") &&
	    (member == NULL || !rawjson_next(&items, &key) ||
	     !rawjson_string(key, &name) || !span_is(buf_span(&name), member) ||
	     !rawjson_next(&items, &rows) || span_trim(items).len > 0))
		return SPAN("");
	return span_starts(rows, "[") && span_ends(rows, "]") ? rows : SPAN("");
}

bool
page_render(const struct engine_response *response, const struct tool *tool,
            struct span args, struct buf *out, struct error *err)
{
	enum reply_shape shape = tool->route.reply;

	if (shape != REPLY_ROWS && shape != REPLY_PAGE)
		return true;

	CLEANUP(filters_free) struct row_tests filters = filters_of(tool, args);
	struct span rows = older_rows(span_trim(buf_span(&response->body)),
	                              tool->route.rows);
	if (rows.len == 0)
		return true;
	if (!check_supported(rows, &filters, err))
		return false;
	if (shape == REPLY_ROWS) {
		filter_rows(rows, &filters, out);
		return true;
	}
	buf_printf(out, "{\"%s\":", tool->route.rows);
	filter_rows(rows, &filters, out);
	buf_printf(out, ",\"truncated\":%s",
	           response->truncated ? "true" : "false");
	if (response->next_cursor > 0)
		buf_printf(out, ",\"nextCursor\":%" PRIu64,
		           response->next_cursor);
	buf_putc(out, '}');
	return true;
}
