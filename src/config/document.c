#include "config/document.h"
#include "atlas/base/alloc.h"
#include "atlas/base/invisible.h"
#include "atlas/config/config.h"

#include <yaml.h>

#define MAX_DEPTH 32

/* Both count an alias as a copy of what it names. */
#define MAX_VALUES 200000
#define MAX_TEXT_MIB 8

#define CORE_TAG "tag:yaml.org,2002:"
#define QUOTE_IT "; quote a value that starts with "

struct extent {
	size_t values;
	size_t bytes;
};

struct anchor {
	const struct node *node;
	struct extent extent;
};

struct builder {
	yaml_parser_t parser;
	yaml_event_t event;
	struct span bytes;
	bool local;
	struct extent extent;
	json_t *anchor_names; /* to indexes into anchors */
	struct anchor *anchors;
	size_t anchor_count;
	struct arena **texts;
	struct report *report;
};

#define fail(b, line, ...)                                                    \
	({                                                                    \
		report_error((b)->report,                                     \
		             &(struct place){.position = {(b)->local, line}}, \
		             __VA_ARGS__);                                    \
		false;                                                        \
	})

struct entry *
node_find(const struct node *map, const char *key)
{
	for (size_t i = 0; map->kind == NODE_MAP && i < map->count; i++)
		if (strcmp(map->entries[i].key, key) == 0)
			return &map->entries[i];
	return NULL;
}

static void
open_parser(yaml_parser_t *parser, struct span bytes)
{
	if (!yaml_parser_initialize(parser))
		fatal("out of memory");
	yaml_parser_set_input_string(parser, (const unsigned char *)bytes.data,
	                             bytes.len);
}

static int
nesting(yaml_token_type_t type)
{
	return (type == YAML_BLOCK_SEQUENCE_START_TOKEN ||
	        type == YAML_BLOCK_MAPPING_START_TOKEN ||
	        type == YAML_FLOW_SEQUENCE_START_TOKEN ||
	        type == YAML_FLOW_MAPPING_START_TOKEN) -
	       (type == YAML_BLOCK_END_TOKEN ||
	        type == YAML_FLOW_SEQUENCE_END_TOKEN ||
	        type == YAML_FLOW_MAPPING_END_TOKEN);
}

/*
 * libyaml takes quadratic time over deep nesting and over %TAG directives, and
 * reads all the directives before it yields an event. So its tokens are looked
 * at first. Syntax errors are left to the parser.
 */
static bool
screen_tokens(struct builder *b)
{
	yaml_parser_t scanner;
	yaml_token_t token;
	bool ok = true, more = true;

	open_parser(&scanner, b->bytes);
	for (int depth = 0; ok && more && yaml_parser_scan(&scanner, &token);) {
		size_t line = token.start_mark.line + 1;

		depth += nesting(token.type);
		more = depth >= 0 && token.type != YAML_STREAM_END_TOKEN;
		if (depth > MAX_DEPTH)
			ok = fail(b, line, "nested more than %d levels deep",
			          MAX_DEPTH);
		if (token.type == YAML_TAG_DIRECTIVE_TOKEN)
			ok = fail(b, line, "%%TAG is not supported");
		yaml_token_delete(&token);
	}
	yaml_parser_delete(&scanner);
	return ok;
}

static size_t
line_at(const struct builder *b, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset && i < b->bytes.len; i++)
		line += b->bytes.data[i] == '\n';
	return line;
}

/* The usual causes, which libyaml's own words do not name. */
static const char *
syntax_hint(struct builder *b)
{
	struct span rest = b->bytes, line = SPAN("");
	const char *space = memmem(rest.data, rest.len, NO_BREAK_SPACE,
	                           strlen(NO_BREAK_SPACE));

	for (size_t i = 0; i <= b->parser.problem_mark.line; i++)
		span_split(&rest, '\n', &line);
	while (span_starts(line, " "))
		line = span_skip(line, 1);
	if (span_starts(line, "\t"))
		return "; indent with spaces, not tabs";
	if (span_starts(line, "```"))
		return "; remove the Markdown fence";
	if (space != NULL && space < span_end(line))
		return arena_printf(
			&b->report->arena, "; line %zu has a no-break space",
			line_at(b, (size_t)(space - b->bytes.data)));
	if (span_starts(span_of(b->parser.problem), "mapping values"))
		return "; check the indentation, and quote a value that holds "
		       "': '";
	return "";
}

/* libyaml's sentences are constants: none quotes the input. */
static bool
fail_syntax(struct builder *b)
{
	const yaml_parser_t *parser = &b->parser;
	const char *context = "";

	if (parser->error == YAML_MEMORY_ERROR)
		fatal("out of memory");
	if (parser->error == YAML_READER_ERROR)
		return fail(b, line_at(b, parser->problem_offset),
		            "%s; save the file as UTF-8 text", parser->problem);
	if (parser->context != NULL &&
	    parser->context_mark.line != parser->problem_mark.line)
		context = arena_printf(&b->report->arena, " %s from line %zu",
		                       parser->context,
		                       parser->context_mark.line + 1);
	return fail(b, parser->problem_mark.line + 1,
	            "invalid YAML at column %zu: %s%s%s",
	            parser->problem_mark.column + 1, parser->problem, context,
	            syntax_hint(b));
}

static bool
advance(struct builder *b)
{
	yaml_event_delete(&b->event);
	return yaml_parser_parse(&b->parser, &b->event) || fail_syntax(b);
}

static size_t
event_line(const struct builder *b)
{
	return b->event.start_mark.line + 1;
}

static bool
spend(struct builder *b, struct extent extent)
{
	b->extent.values += extent.values;
	b->extent.bytes += extent.bytes;
	return (b->extent.values <= MAX_VALUES &&
	        b->extent.bytes <= MAX_TEXT_MIB << 20) ||
	       fail(b, event_line(b),
	            "more than %d values or %d MiB of text, with aliases "
	            "expanded",
	            MAX_VALUES, MAX_TEXT_MIB);
}

/* To ignore a tag would be to drop the "!word" that a value starts with. */
static void
check_tag(struct builder *b, const yaml_char_t *bytes)
{
	const char *tag = (const char *)bytes;

	if (tag != NULL &&
	    !(span_starts(span_of(tag), CORE_TAG) &&
	      span_listed(span_of(tag + strlen(CORE_TAG)),
	                  "str int float bool null seq map merge")))
		fail(b, event_line(b), "unknown tag" QUOTE_IT "'!'");
}

static bool
read_scalar(struct builder *b, struct node *node)
{
	const char *tag = (const char *)b->event.data.scalar.tag;
	struct span text = {(const char *)b->event.data.scalar.value,
	                    b->event.data.scalar.length};
	bool null = b->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	            (text.len == 0 ||
	             span_listed(span_of(text.data), "~ null Null NULL"));

	check_tag(b, b->event.data.scalar.tag);
	if (tag != NULL)
		null = strcmp(tag, YAML_NULL_TAG) == 0;
	if (strlen(text.data) != text.len)
		fail(b, event_line(b), "a value holds a NUL character");
	node->kind = null ? NODE_NULL : NODE_TEXT;
	node->text = arena_text(b->texts, text);
	return spend(b, (struct extent){.bytes = text.len});
}

static bool
add_entry(struct builder *b, struct node *node, struct entry entry)
{
	if (node->count == CONFIG_MAX_ENTRIES)
		return fail(b, node->position.line,
		            "more than %d entries in one list or map",
		            CONFIG_MAX_ENTRIES);
	*array_push(node->entries, node->count) = entry;
	return true;
}

static bool
inherit(struct builder *b, struct node *map, const struct node *from,
        size_t line)
{
	if (from->kind != NODE_MAP)
		return fail(b, line, "'<<' takes a map or a list of maps");
	for (size_t i = 0; i < from->count; i++)
		if (node_find(map, from->entries[i].key) == NULL &&
		    !add_entry(b, map, from->entries[i]))
			return false;
	return true;
}

/* A map's own keys win, then those of the earlier maps that it merges. */
static bool
resolve_merge(struct builder *b, struct node *map)
{
	struct entry *found = node_find(map, "<<");

	if (found == NULL)
		return true;

	const struct node *from = found->value;
	size_t line = found->position.line;
	memmove(found, found + 1,
	        (size_t)(map->entries + --map->count - found) * sizeof(*found));
	if (from->kind != NODE_LIST)
		return inherit(b, map, from, line);
	for (size_t i = 0; i < from->count; i++)
		if (!inherit(b, map, from->entries[i].value, line))
			return false;
	return true;
}

static const struct node *read_node(struct builder *b);

static bool
read_entry(struct builder *b, struct node *node)
{
	struct entry entry = {.position = {b->local, event_line(b)}};
	size_t line = entry.position.line;

	if (node->kind == NODE_MAP) {
		const struct node *key = read_node(b);

		if (key == NULL || !advance(b))
			return false;
		if (key->text == NULL)
			return fail(b, line,
			            "a key must be text" QUOTE_IT "'{' or '['");
		entry.key = key->text;
	}
	if ((entry.value = read_node(b)) == NULL)
		return false;

	const struct entry *first =
		entry.key != NULL ? node_find(node, entry.key) : NULL;
	if (first == NULL)
		return add_entry(b, node, entry);
	fail(b, line, "duplicate key '%s' (first on line %zu)",
	     strcmp(entry.key, "<<") == 0 ? "<<" : report_name(entry.key),
	     first->position.line);
	return true;
}

static bool
read_collection(struct builder *b, struct node *node, enum node_kind kind)
{
	struct node growing = {.kind = kind, .position = node->position};
	yaml_event_type_t end = kind == NODE_MAP ? YAML_MAPPING_END_EVENT
	                                         : YAML_SEQUENCE_END_EVENT;
	bool ok = advance(b);

	while (ok && b->event.type != end)
		ok = read_entry(b, &growing) && advance(b);
	ok = ok && resolve_merge(b, &growing);

	*node = growing;
	node->entries = arena_alloc(&b->report->arena, node->count,
	                            sizeof(*node->entries));
	if (growing.entries != NULL)
		memcpy(node->entries, growing.entries,
		       node->count * sizeof(*node->entries));
	free(growing.entries);
	return ok;
}

static const struct node *
read_alias(struct builder *b)
{
	const json_t *index = json_object_get(
		b->anchor_names, (const char *)b->event.data.alias.anchor);

	if (index == NULL) {
		fail(b, event_line(b),
		     "an alias names no earlier anchor" QUOTE_IT "'*'");
		return NULL;
	}

	const struct anchor *anchor = &b->anchors[json_integer_value(index)];
	return spend(b, anchor->extent) ? anchor->node : NULL;
}

/* An anchor counts only once its node is whole, so there are no cycles. */
static void
add_anchor(struct builder *b, const char *name, const struct node *node,
           struct extent before)
{
	json_object_set_new_nocheck(b->anchor_names, name,
	                            json_integer((json_int_t)b->anchor_count));
	*array_push(b->anchors, b->anchor_count) =
		(struct anchor){node,
	                        {b->extent.values - before.values,
	                         b->extent.bytes - before.bytes}};
}

/* Starts on a node's first event, and ends on its last. */
static const struct node *
read_node(struct builder *b)
{
	yaml_event_t *event = &b->event;

	if (event->type == YAML_ALIAS_EVENT)
		return read_alias(b);

	struct node *node = arena_alloc(&b->report->arena, 1, sizeof(*node));
	struct extent before = b->extent;
	auto_free yaml_char_t *anchor = NULL;
	bool ok = spend(b, (struct extent){.values = 1});

	node->position = (struct position){b->local, event_line(b)};
	if (event->type == YAML_SCALAR_EVENT) {
		anchor = steal(&event->data.scalar.anchor);
		ok = ok && read_scalar(b, node);
	} else if (event->type == YAML_SEQUENCE_START_EVENT) {
		anchor = steal(&event->data.sequence_start.anchor);
		check_tag(b, event->data.sequence_start.tag);
		ok = ok && read_collection(b, node, NODE_LIST);
	} else {
		anchor = steal(&event->data.mapping_start.anchor);
		check_tag(b, event->data.mapping_start.tag);
		ok = ok && read_collection(b, node, NODE_MAP);
	}
	if (ok && anchor != NULL)
		add_anchor(b, (const char *)anchor, node, before);
	return ok ? node : NULL;
}

/* Empty documents, such as a last "---" leaves, are passed over. */
static const struct node *
read_stream(struct builder *b)
{
	static const struct node empty = {.position.line = 1, .text = ""};
	const struct node *root = &empty, *node;

	if (!advance(b))
		return NULL;
	while (advance(b)) {
		if (b->event.type == YAML_STREAM_END_EVENT)
			return root;
		if (!advance(b) || (node = read_node(b)) == NULL || !advance(b))
			break;
		if (node->kind == NODE_NULL)
			continue;
		if (root != &empty) {
			fail(b, node->position.line,
			     "a second YAML document; remove the '---' line");
			break;
		}
		root = node;
	}
	return NULL;
}

const struct node *
document_parse(struct span bytes, bool local, struct arena **texts,
               struct report *report)
{
	json_auto_t *anchor_names = json_object();
	struct builder b = {
		.bytes = bytes.len > 0 ? bytes : SPAN(""),
		.local = local,
		.anchor_names = anchor_names,
		.texts = texts,
		.report = report,
	};

	if (!screen_tokens(&b))
		return NULL;
	open_parser(&b.parser, b.bytes);

	const struct node *root = read_stream(&b);
	yaml_event_delete(&b.event);
	yaml_parser_delete(&b.parser);
	free(b.anchors);
	return root;
}
