#include "engine/page.h"
#include "atlas/base/alloc.h"
#include "atlas/base/rawjson.h"
#include "engine/caseless.h"

/* A filter that the call gave and the engine may have ignored. */
struct row_test {
	const struct param_route *route;
	struct buf wanted;
	struct caseless part;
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
tests_free(struct row_tests *tests)
{
	for (size_t i = 0; i < tests->count; i++) {
		buf_free(&tests->each[i].wanted);
		caseless_free(&tests->each[i].part);
	}
	free(tests->each);
}

static struct row_tests
tests_of(const struct tool *tool, struct span args)
{
	struct row_tests tests = {0};

	PARAM_FOREACH(param, tool->params) {
		struct span value = rawjson_member(args, param->name);

		if (param->route.row_filter == ROW_FILTER_NONE ||
		    param->route.row_filter == ROW_FILTER_UNSUPPORTED ||
		    value.len == 0)
			continue;

		struct row_test *test = array_push(tests.each, tests.count);
		test->route = &param->route;
		text_of(value, &test->wanted);
		if (param->route.row_filter == ROW_FILTER_CONTAINS)
			test->part =
				caseless_new(buf_span(&test->wanted), false);
	}
	return tests;
}

static bool
passes(struct span row, struct row_test *test)
{
	const char *wanted = buf_string(&test->wanted);
	auto_buf struct buf field = {0};

	text_of(rawjson_member(row, test->route->field), &field);
	switch (test->route->row_filter) {
	case ROW_FILTER_NONE:
	case ROW_FILTER_UNSUPPORTED:
		break;
	case ROW_FILTER_EQUAL:
		return span_is(buf_span(&field), wanted);
	case ROW_FILTER_CONTAINS:
		return caseless_matches(&test->part, buf_span(&field));
	case ROW_FILTER_STATE:
		return strcmp(wanted, "all") == 0 ||
		       span_is(buf_span(&field), "active") ==
		               (strcmp(wanted, "active") == 0);
	}
	return true;
}

/* Returns how many rows it removed. */
static size_t
filter_rows(struct span rows, const struct row_tests *tests, struct buf *out)
{
	struct span items = rawjson_items(rows), row;
	size_t kept = 0, removed = 0;

	if (tests->count == 0) {
		buf_add(out, rows);
		return 0;
	}
	buf_putc(out, '[');
	while (rawjson_next(&items, &row)) {
		size_t i = 0;

		while (i < tests->count && passes(row, &tests->each[i]))
			i++;
		removed += i < tests->count;
		if (i < tests->count)
			continue;
		if (kept++ > 0)
			buf_putc(out, ',');
		buf_add(out, row);
	}
	buf_putc(out, ']');
	return removed;
}

const char *
page_newer_argument(const struct tool *tool, struct span args)
{
	PARAM_FOREACH(param, tool->params)
		if (param->route.row_filter == ROW_FILTER_UNSUPPORTED &&
		    rawjson_member(args, param->name).len > 0)
			return param->name;
	return NULL;
}

/* An older engine sends a bare array, or an object that holds nothing else. */
struct span
page_older_rows(const struct engine_response *response, const struct tool *tool)
{
	struct span rows = span_trim(buf_span(&response->body));
	struct span items = rawjson_items(rows), key;
	auto_buf struct buf name = {0};

	if (span_starts(rows, "{") &&
	    (tool->route.rows == NULL || !rawjson_next(&items, &key) ||
	     !rawjson_string(key, &name) ||
	     !span_is(buf_span(&name), tool->route.rows) ||
	     !rawjson_next(&items, &rows) || span_trim(items).len > 0))
		return SPAN("");
	return span_starts(rows, "[") && span_ends(rows, "]") ? rows : SPAN("");
}

static bool
has_rows(struct span rows, size_t count)
{
	struct span items = rawjson_items(rows), row;

	while (count > 0 && rawjson_next(&items, &row))
		count--;
	return count == 0;
}

/* A cursor is opaque, but goes out in the type that its argument asks for. */
static void
write_cursor(struct span cursor, const struct tool *tool, struct buf *out)
{
	bool as_number = false;
	uint64_t number;

	PARAM_FOREACH(param, tool->params)
		as_number |= param->type == PARAM_OPAQUE_NUMBER;
	buf_puts(out, ",\"nextCursor\":");
	if (as_number && !span_starts(cursor, "0") &&
	    span_to_u64(cursor, &number))
		buf_add(out, cursor);
	else
		json_write_string(out, cursor);
}

static void
end_page(const struct engine_response *response, const struct tool *tool,
         struct buf *out)
{
	buf_printf(out, ",\"truncated\":%s",
	           response->truncated ? "true" : "false");
	if (response->cursor.len > 0)
		write_cursor(buf_span(&response->cursor), tool, out);
	buf_putc(out, '}');
}

/* An object in any other shape, if only a header says that it is cut. */
static void
mark_object(struct engine_response *response, const struct tool *tool)
{
	struct span body = span_trim(buf_span(&response->body));

	if (!response->truncated || !span_starts(body, "{") ||
	    !span_ends(body, "}") || span_trim(rawjson_items(body)).len == 0 ||
	    rawjson_member(body, "truncated").len > 0)
		return;
	response->body.len = (size_t)(span_end(body) - 1 - response->body.data);
	end_page(response, tool, &response->body);
}

size_t
page_rewrite(struct engine_response *response, const struct tool *tool,
             struct span args)
{
	enum reply_shape shape = tool->route.reply;

	if (shape != REPLY_PAGE && shape != REPLY_MATCHES &&
	    !response->truncated)
		return 0;

	struct span rows = page_older_rows(response, tool);
	if (rows.len == 0) {
		mark_object(response, tool);
		return 0;
	}
	response->truncated |=
		response->cursor.len > 0 ||
		(shape == REPLY_MATCHES && has_rows(rows, PAGE_MATCHES_MAX));

	CLEANUP(tests_free) struct row_tests tests = tests_of(tool, args);
	bool wrapped = shape == REPLY_PAGE || response->truncated;
	struct buf page = {0};
	if (wrapped)
		buf_printf(&page, "{\"%s\":",
		           tool->route.rows != NULL ? tool->route.rows
		                                    : "items");

	size_t removed = filter_rows(rows, &tests, &page);
	if (wrapped)
		end_page(response, tool, &page);
	buf_free(&response->body);
	response->body = page;
	return removed;
}
