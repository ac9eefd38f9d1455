#include "setup/json_edit.h"
#include "atlas/base/invisible.h"
#include "atlas/base/rawjson.h"
#include "atlas/setup/setup_entry.h"

#define SPACE " \t\r\n"

/* An item of an object or an array. */
struct member {
	struct span key; /* in an array, the value; empty if there is no item */
	struct span value;
	const char *after_previous; /* the value before it, or the bracket */
};

void
json_document_free(struct json_document *doc)
{
	buf_free(&doc->bare);
	buf_free(&doc->strict);
}

static void
blank(struct json_document *doc, size_t at, size_t len)
{
	for (size_t i = at; i < at + len; i++)
		if (doc->bare.data[i] != '\n')
			doc->bare.data[i] = doc->strict.data[i] = ' ';
}

/*
 * Returns the offset of the closing quote. JavaScript writes half a surrogate
 * pair when it cuts a string short, and jansson refuses that.
 */
static size_t
pass_string(char *text, size_t at)
{
	while (text[++at] != '"' && text[at] != '\0') {
		if (text[at] != '\\' || text[at + 1] == '\0')
			continue;
		if (text[++at] == 'u' && (text[at + 1] | 0x20) == 'd')
			text[at + 1] = 'a';
	}
	return at;
}

static size_t
comment_length(const char *text)
{
	if (text[0] != '/')
		return 0;
	if (text[1] == '/')
		return strcspn(text, "\r\n");

	const char *end = text[1] == '*' ? strstr(text + 2, "*/") : NULL;
	return end != NULL ? (size_t)(end - text) + 2 : 0;
}

static void
copy_text(struct json_document *doc, struct span text, bool comments)
{
	size_t trailing = 0; /* a comma that follows a value */
	char last = '\0';

	doc->text = text;
	buf_add(&doc->bare, text);
	buf_add(&doc->strict, text);
	buf_string(&doc->strict);
	blank(doc, 0, text.len - without_bom(text).len);

	char *strict = doc->strict.data;
	for (size_t at = 0, len; at < text.len; at++) {
		if (comments && (len = comment_length(strict + at)) > 0)
			blank(doc, at, len);

		char c = strict[at];
		if (strchr(SPACE, c) != NULL)
			continue;
		if (comments && trailing > 0 && (c == '}' || c == ']'))
			strict[trailing] = ' ';
		trailing = c == ',' && strchr("{[,:", last) == NULL ? at : 0;
		last = c;
		if (c == '"')
			at = pass_string(strict, at);
		/* Each further "/" of an open comment would search again. */
		if (c == '/')
			break;
	}
	doc->root = span_trim(buf_span(&doc->bare));
}

/* The same bytes in the text. */
static struct span
original(const struct json_document *doc, const char *start, const char *end)
{
	return (struct span){doc->text.data + (start - doc->bare.data),
	                     (size_t)(end - start)};
}

/* Not span_trim(), which would take a form feed off the end of a comment. */
static struct span
trim_end(struct span text)
{
	while (text.len > 0 && strchr(SPACE, text.data[text.len - 1]) != NULL)
		text.len--;
	return text;
}

bool
json_value_says(struct span value, const char *text)
{
	auto_buf struct buf decoded = {0};

	return rawjson_string(value, &decoded) &&
	       span_is(buf_span(&decoded), text);
}

/* The item whose value starts there; for NULL, the last. */
static struct member
find_member(struct span container, const char *value)
{
	struct member found = {SPAN(""), SPAN(""), ""};
	struct span items = rawjson_items(container);
	struct member next = {.after_previous = items.data};

	while (rawjson_next(&items, &next.key)) {
		next.value = next.key;
		if (span_starts(container, "{"))
			rawjson_next(&items, &next.value);
		if (value == NULL || next.value.data == value)
			found = next;
		next.after_previous = span_end(next.value);
	}
	return found;
}

size_t
json_value_count(struct span container)
{
	struct span items = rawjson_items(container), item;
	size_t count = 0;

	while (rawjson_next(&items, &item))
		count++;
	return count;
}

struct span
json_document_original(const struct json_document *doc, struct span part)
{
	return original(doc, part.data, span_end(part));
}

bool
json_document_open(struct json_document *doc, struct span text, bool comments,
                   struct error *err)
{
	json_error_t problem;

	/* jansson passes over one that follows a number. */
	if (memchr(text.data, '\0', text.len) != NULL)
		return error_set(err, "invalid JSON: it holds a NUL byte");
	copy_text(doc,
	          span_trim(without_bom(text)).len > 0 ? text : SPAN("{}\n"),
	          comments);

	json_auto_t *root = json_loadb(doc->strict.data, doc->strict.len,
	                               JSON_DECODE_INT_AS_REAL |
	                                       JSON_ALLOW_NUL | JSON_DECODE_ANY,
	                               &problem);
	if (root == NULL)
		return error_set(err, "invalid JSON at line %d, column %d",
		                 problem.line, problem.column);
	return json_is_object(root) || error_set(err, "not a JSON object");
}

bool
json_document_find(const struct json_document *doc, const char *const *path,
                   char opening, struct span *value, struct error *err)
{
	for (*value = doc->root; *path != NULL; path++) {
		bool array = path[1] == NULL && opening == '[';

		*value = rawjson_member(*value, *path);
		if (value->len > 0 && !span_starts(*value, array ? "[" : "{"))
			return error_set(err, "%s is not a JSON %s", *path,
			                 array ? "array" : "object");
	}
	return true;
}

/* How the text around a new value is laid out. */
struct layout {
	const char *newline; /* "" if it is all on one line */
	struct span unit;    /* one level of indentation */
	const char *colon;
};

static struct layout
layout_of(const struct json_document *doc)
{
	struct layout layout = {text_newline(doc->text), SPAN("  "), ": "};
	struct member last = find_member(doc->root, NULL);

	if (last.key.len == 0)
		return layout;

	struct span gap = span_between(last.after_previous, last.key.data);
	const char *newline = memrchr(gap.data, '\n', gap.len);
	if (newline != NULL) {
		layout.unit = original(doc, newline + 1, last.key.data);
		layout.unit.len = strspn(layout.unit.data, " \t");
	} else {
		layout.newline = "";
	}
	if (last.value.data[-1] == ':')
		layout.colon = ":";
	return layout;
}

static void
add_break(struct buf *out, struct layout layout, int depth)
{
	buf_puts(out, layout.newline);
	while (layout.newline[0] != '\0' && depth-- > 0)
		buf_add(out, layout.unit);
}

static void add_value(struct buf *out, struct layout layout, int depth,
                      json_t *value);

static void
add_item(struct buf *out, struct layout layout, int depth, const char *key,
         json_t *value)
{
	add_break(out, layout, depth);
	if (key != NULL)
		buf_printf(out, "\"%s\"%s", key, layout.colon);
	add_value(out, layout, depth, value);
}

/* A list of words stays on one line. */
static void
add_value(struct buf *out, struct layout layout, int depth, json_t *value)
{
	const char *key, *separator = "{";
	json_t *item;

	if (json_is_object(json_array_get(value, 0))) {
		buf_putc(out, '[');
		add_item(out, layout, depth + 1, NULL,
		         json_array_get(value, 0));
		add_break(out, layout, depth);
		buf_putc(out, ']');
	} else if (json_object_size(value) > 0) {
		json_object_foreach(value, key, item) {
			buf_puts(out, separator);
			add_item(out, layout, depth + 1, key, item);
			separator = ",";
		}
		add_break(out, layout, depth);
		buf_putc(out, '}');
	} else {
		json_write(out, value, 0);
	}
}

/*
 * Makes member the last of a container at that depth. It goes after any
 * comment, which so stays beside what it was written about.
 */
static void
append_member(struct buf *out, const struct json_document *doc,
              struct span container, int depth, struct span member)
{
	struct member last = find_member(container, NULL);
	const char *from =
		last.key.len > 0 ? span_end(last.value) : container.data + 1;
	struct span gap = original(doc, from, span_end(container) - 1);
	struct span comments = trim_end(gap);
	bool comma = memchr(from, ',', gap.len) != NULL;
	struct layout layout = layout_of(doc);
	auto_buf struct buf with = {0};
	struct span closing = span_skip(gap, comments.len);
	bool broken = memchr(closing.data, '\n', closing.len) != NULL;

	if (last.key.len > 0 && !comma)
		buf_putc(&with, ',');
	buf_add(&with, comments);
	if (comments.len > 0 && layout.newline[0] == '\0')
		buf_add(&with, closing);
	buf_add(&with, member);
	if (comma)
		buf_putc(&with, ',');
	if (last.key.len == 0 && !broken)
		add_break(&with, layout, depth);
	else
		buf_add(&with, closing);
	text_splice(out, doc->text, gap, buf_span(&with));
}

/* The item inside new containers, one for each key of the path. */
static json_t *
wrap(const char *const *path, const char *key, json_t *item)
{
	if (*path != NULL)
		return json_pack("{so}", *path, wrap(path + 1, key, item));
	return key != NULL ? json_pack("{sO}", key, item)
	                   : json_pack("[O]", item);
}

void
json_document_put(const struct json_document *doc, const char *const *path,
                  const char *key, struct span old, json_t *item,
                  struct buf *out)
{
	struct layout layout = layout_of(doc);
	struct span container = doc->root;
	auto_buf struct buf text = {0};
	int depth = 0;

	for (; *path != NULL && rawjson_member(container, *path).len > 0;
	     depth++)
		container = rawjson_member(container, *path++);
	if (old.len > 0) {
		add_value(&text, layout, depth + 1, item);
		text_splice(out, doc->text, json_document_original(doc, old),
		            buf_span(&text));
		return;
	}

	json_auto_t *value =
		*path != NULL ? wrap(path + 1, key, item) : json_incref(item);

	add_item(&text, layout, depth + 1, *path != NULL ? *path : key, value);
	append_member(out, doc, container, depth, buf_span(&text));
}

/* Takes out a member, one comma, and its line if it had that to itself. */
static void
remove_member(struct buf *out, const struct json_document *doc,
              struct member member)
{
	const char *end = span_end(member.value);
	const char *comma = end + strspn(end, SPACE);
	struct span cut = original(doc, member.key.data, end);

	if (*comma != ',')
		comma = memchr(
			member.after_previous, ',',
			(size_t)(member.key.data - member.after_previous));
	if (comma == end) {
		cut.len++;
		comma = NULL;
	}

	struct span before = span_between(doc->text.data, cut.data);
	struct span rest = span_between(span_end(cut), span_end(doc->text));
	if (span_starts(rest, "\n") || span_starts(rest, "\r\n"))
		cut = span_between(span_end(trim_end(before)), span_end(cut));

	const char *stray =
		comma != NULL ? original(doc, comma, comma).data : NULL;
	for (const char *at = doc->text.data; at < span_end(doc->text); at++)
		if (at != stray && (at < cut.data || at >= span_end(cut)))
			buf_putc(out, *at);
}

static bool
has_comment(const struct json_document *doc, struct span part)
{
	return memcmp(original(doc, part.data, part.data).data, part.data,
	              part.len) != 0;
}

static bool
holds_more(const struct json_document *doc, struct span container)
{
	return json_value_count(container) >
	               (span_starts(container, "{") ? 2 : 1) ||
	       has_comment(doc, container);
}

bool
json_document_drop(const struct json_document *doc, const char *const *path,
                   struct span old, struct buf *out)
{
	struct span holder = doc->root;
	struct span doomed = rawjson_member(holder, *path);

	for (struct span container = doomed; *path != NULL; path++) {
		struct span inner = path[1] != NULL
		                            ? rawjson_member(container, path[1])
		                            : old;

		if (holds_more(doc, container)) {
			holder = container;
			doomed = inner;
		}
		container = inner;
	}
	remove_member(out, doc, find_member(holder, doomed.data));

	size_t needless = 1 + (rawjson_member(doc->root, "$schema").len > 0);

	return holder.data != doc->root.data ||
	       json_value_count(doc->root) > 2 * needless ||
	       span_trim(without_bom(doc->text)).len != doc->root.len ||
	       has_comment(doc, doc->root);
}
