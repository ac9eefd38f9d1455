#include "engine/variable_search.h"
#include "atlas/base/rawjson.h"
#include "engine/caseless.h"

/* "name=part of its value", or a part of any name or value. */
struct variable_query {
	bool is_named;
	struct caseless name;
	struct caseless part;
};

static bool
member_matches(const struct caseless *wanted, struct span variable,
               const char *member)
{
	auto_buf struct buf text = {0};

	rawjson_string(rawjson_member(variable, member), &text);
	return caseless_matches(wanted, buf_span(&text));
}

static bool
matches(const struct variable_query *query, struct span variable)
{
	if (query->is_named)
		return member_matches(&query->name, variable, "name") &&
		       member_matches(&query->part, variable, "value");
	return member_matches(&query->part, variable, "name") ||
	       member_matches(&query->part, variable, "value");
}

static bool
add_if_matching(const struct variable_query *query, struct span instance,
                struct buf *found)
{
	struct span variables = rawjson_member(instance, "variables");
	struct span items = rawjson_items(variables), variable;
	auto_buf struct buf hits = {0};

	if (!span_starts(variables, "["))
		return false;
	while (rawjson_next(&items, &variable)) {
		if (!matches(query, variable))
			continue;
		buf_putc(&hits, hits.len > 0 ? ',' : '[');
		buf_add(&hits, variable);
	}
	if (hits.len == 0)
		return true;
	if (found->len > 0)
		buf_putc(found, ',');
	buf_add(found, span_between(instance.data, variables.data));
	buf_add(found, buf_span(&hits));
	buf_putc(found, ']');
	buf_add(found, span_between(span_end(variables), span_end(instance)));
	return true;
}

bool
variable_search(struct span instances, struct span text, struct buf *out)
{
	const char *equals = memchr(text.data, '=', text.len);
	struct span name = equals != NULL
	                           ? span_trim(span_between(text.data, equals))
	                           : SPAN("");
	struct span part =
		name.len > 0 ? span_between(equals + 1, span_end(text)) : text;
	struct variable_query query = {
		.is_named = name.len > 0,
		.name = caseless_new(name, true),
		.part = caseless_new(span_trim(part), false)};
	struct span items = rawjson_items(instances), instance;
	auto_buf struct buf found = {0};
	bool usable = true;

	while (usable && rawjson_next(&items, &instance))
		usable = add_if_matching(&query, instance, &found);
	caseless_free(&query.name);
	caseless_free(&query.part);
	buf_putc(out, '[');
	buf_add(out, buf_span(&found));
	buf_putc(out, ']');
	return usable;
}
