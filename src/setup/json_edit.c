#include "atlas/base/invisible.h"
#include "atlas/base/json.h"
#include "atlas/base/rawjson.h"
#include "atlas/setup/setup_entry.h"

#define SERVERS "mcpServers"
#define SPACE " \t\r\n"

/* The copies have the text's length, so a place in one is a place in all. */
struct document {
	struct span text;
	struct buf bare;   /* with comments blanked, for rawjson */
	struct buf strict; /* also without what only jansson would refuse */
	struct span root;  /* within bare, as are all spans below */
};

struct member {
	struct span key; /* empty if there is no such member */
	struct span value;
	const char *after_previous; /* the value before it, or the brace */
};

#define auto_document CLEANUP(document_free)

static void
document_free(struct document *doc)
{
	buf_free(&doc->bare);
	buf_free(&doc->strict);
}

static void
blank(struct document *doc, size_t at, size_t len)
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
document_open(struct document *doc, struct span text, bool comments)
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
original(const struct document *doc, const char *start, const char *end)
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

static bool
says(struct span value, const char *text)
{
	auto_buf struct buf decoded = {0};

	return rawjson_string(value, &decoded) &&
	       span_is(buf_span(&decoded), text);
}

/* The last of that name, as clients take it; for NULL, the last of all. */
static struct member
find_member(struct span object, const char *name)
{
	struct member found = {SPAN(""), SPAN(""), ""};
	struct span items = rawjson_items(object);
	struct member next = {.after_previous = items.data};

	while (rawjson_next(&items, &next.key) &&
	       rawjson_next(&items, &next.value)) {
		if (name == NULL || says(next.key, name))
			found = next;
		next.after_previous = span_end(next.value);
	}
	return found;
}

static size_t
count_items(struct span container)
{
	struct span items = rawjson_items(container), item;
	size_t count = 0;

	while (rawjson_next(&items, &item))
		count++;
	return count;
}

static bool
is_plain(struct span entry)
{
	struct span args = rawjson_member(entry, "args");
	struct span type = rawjson_member(entry, "type");
	struct span items = rawjson_items(args), first;

	return span_starts(args, "[") && count_items(args) == 1 &&
	       rawjson_next(&items, &first) && says(first, "mcp") &&
	       (type.len == 0 || says(type, "stdio")) &&
	       count_items(rawjson_member(entry, "env")) == 0 &&
	       rawjson_member(entry, "url").len == 0;
}

static bool
find(const struct entry_format *format, struct span text,
     struct server_entry *entry, struct error *err)
{
	auto_document struct document doc = {0};
	json_error_t problem;

	/* jansson passes over one that follows a number. */
	if (memchr(text.data, '\0', text.len) != NULL)
		return error_set(err, "invalid JSON: it holds a NUL byte");
	document_open(&doc, text, format->comments);
	if (span_trim(without_bom(text)).len == 0)
		return true;

	json_auto_t *root = json_loadb(doc.strict.data, doc.strict.len,
	                               JSON_DECODE_INT_AS_REAL |
	                                       JSON_ALLOW_NUL | JSON_DECODE_ANY,
	                               &problem);
	if (root == NULL)
		return error_set(err, "invalid JSON at line %d, column %d",
		                 problem.line, problem.column);
	if (!json_is_object(root))
		return error_set(err, "not a JSON object");

	struct span servers = rawjson_member(doc.root, SERVERS);
	if (servers.len > 0 && !span_starts(servers, "{"))
		return error_set(err, SERVERS " is not a JSON object");

	struct span value = rawjson_member(servers, ENTRY_NAME);
	struct span command = rawjson_member(value, "command");
	entry->present = value.len > 0;
	entry->plain = is_plain(value);
	if (rawjson_string(command, &entry->command))
		entry->command_literal =
			original(&doc, command.data, span_end(command));
	return true;
}

/* How the text around a new value is laid out. */
struct layout {
	const char *newline; /* "" if it is all on one line */
	struct span unit;    /* one level of indentation */
	const char *colon;
};

static struct layout
layout_of(const struct document *doc)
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

static void
add_key(struct buf *out, struct layout layout, int depth, const char *key)
{
	add_break(out, layout, depth);
	buf_printf(out, "\"%s\"%s", key, layout.colon);
}

static void
add_entry(struct buf *out, const struct entry_format *format,
          struct layout layout, const char *command)
{
	buf_putc(out, '{');
	if (format->with_type) {
		add_key(out, layout, 3, "type");
		buf_puts(out, "\"stdio\",");
	}
	add_key(out, layout, 3, "command");
	json_write_string(out, span_of(command));
	buf_putc(out, ',');
	add_key(out, layout, 3, "args");
	buf_puts(out, "[\"mcp\"]");
	if (format->with_env) {
		buf_putc(out, ',');
		add_key(out, layout, 3, "env");
		buf_puts(out, "{}");
	}
	add_break(out, layout, 2);
	buf_putc(out, '}');
}

/*
 * Makes member the last of an object at that depth. It goes after any comment,
 * which so stays beside what it was written about.
 */
static void
append_member(struct buf *out, const struct document *doc, struct span object,
              int depth, struct span member)
{
	struct member last = find_member(object, NULL);
	const char *from =
		last.key.len > 0 ? span_end(last.value) : object.data + 1;
	struct span gap = original(doc, from, span_end(object) - 1);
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

static void
put(const struct entry_format *format, struct span text, const char *command,
    struct buf *out)
{
	auto_document struct document doc = {0};
	auto_buf struct buf member = {0};

	if (span_trim(without_bom(text)).len == 0)
		text = SPAN("{}\n");
	document_open(&doc, text, format->comments);

	struct layout layout = layout_of(&doc);
	struct span servers = rawjson_member(doc.root, SERVERS);
	struct span old = rawjson_member(servers, ENTRY_NAME);
	if (servers.len == 0) {
		add_key(&member, layout, 1, SERVERS);
		buf_putc(&member, '{');
	}
	if (old.len == 0)
		add_key(&member, layout, 2, ENTRY_NAME);
	add_entry(&member, format, layout, command);

	if (old.len > 0) {
		text_splice(out, text, original(&doc, old.data, span_end(old)),
		            buf_span(&member));
	} else if (servers.len > 0) {
		append_member(out, &doc, servers, 1, buf_span(&member));
	} else {
		add_break(&member, layout, 1);
		buf_putc(&member, '}');
		append_member(out, &doc, doc.root, 0, buf_span(&member));
	}
}

/* Takes out a member, one comma, and its line if it had that to itself. */
static void
remove_member(struct buf *out, const struct document *doc, struct member member)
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
has_comment(const struct document *doc, struct span part)
{
	return span_trim(without_bom(doc->text)).len != doc->root.len ||
	       memcmp(original(doc, part.data, part.data).data, part.data,
	              part.len) != 0;
}

static bool
drop(const struct entry_format *format, struct span text, struct buf *out)
{
	auto_document struct document doc = {0};

	document_open(&doc, text, format->comments);

	struct member servers = find_member(doc.root, SERVERS);
	if (count_items(servers.value) > 2 ||
	    has_comment(&doc, servers.value)) {
		remove_member(out, &doc,
		              find_member(servers.value, ENTRY_NAME));
		return true;
	}
	remove_member(out, &doc, servers);

	size_t needless = 1 + (rawjson_member(doc.root, "$schema").len > 0);
	return count_items(doc.root) > 2 * needless ||
	       has_comment(&doc, doc.root);
}

#define JSON_FORMAT .find = find, .put = put, .drop = drop

const struct entry_format format_claude = {JSON_FORMAT, .with_type = true,
                                           .with_env = true};
const struct entry_format format_cursor = {JSON_FORMAT, .comments = true};
const struct entry_format format_omp = {JSON_FORMAT, .with_type = true};
