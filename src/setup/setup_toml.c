/*
 * Enough of TOML to know where each statement starts and ends, and which key
 * it sets: text inside a string can look just like a table's header.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/invisible.h"
#include "atlas/base/json.h"
#include "atlas/base/rawjson.h"
#include "atlas/setup/setup_entry.h"

#define SERVERS "mcp_servers"
#define MAX_DEPTH 64
#define BARE_KEY \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* Where a key leads, as far as that matters here. */
enum path {
	PATH_ROOT,
	PATH_SERVERS,
	PATH_ELSEWHERE,
	PATH_ENTRY, /* this one and those below lie within the entry */
	PATH_COMMAND,
	PATH_ARGS,
	PATH_URL,
	PATH_TUNING,
};

static const struct step {
	const char *key;
	enum path from, to;
} steps[] = {
	{.from = PATH_ROOT, .key = SERVERS, .to = PATH_SERVERS},
	{.from = PATH_SERVERS, .key = ENTRY_NAME, .to = PATH_ENTRY},
	{.from = PATH_ENTRY, .key = "command", .to = PATH_COMMAND},
	{.from = PATH_ENTRY, .key = "args", .to = PATH_ARGS},
	{.from = PATH_ENTRY, .key = "url", .to = PATH_URL},
};

struct toml_reader {
	struct buf text; /* a copy that ends in NUL */
	const char *at;
	struct buf others; /* the text without the entry's lines */
	struct span command;
	size_t args, mcp_args;
	bool present, has_url;
	bool closed; /* SERVERS is a value, to which no table can be added */
};

#define auto_scan CLEANUP(scan_free)

static void
scan_free(struct toml_reader *s)
{
	buf_free(&s->text);
	buf_free(&s->others);
}

static bool
take(struct toml_reader *s, const char *token)
{
	bool found = strncmp(s->at, token, strlen(token)) == 0;

	s->at += found ? strlen(token) : 0;
	return found;
}

static void
skip_blanks(struct toml_reader *s)
{
	s->at += strspn(s->at, " \t");
}

/* Blanks, any comment, and the line's end if that follows. */
static bool
take_line_end(struct toml_reader *s)
{
	skip_blanks(s);
	if (*s->at == '#')
		s->at += strcspn(s->at, "\r\n");
	return take(s, "\n") || take(s, "\r\n");
}

static void
skip_space(struct toml_reader *s)
{
	while (take_line_end(s))
		continue;
}

static bool
take_string(struct toml_reader *s)
{
	const char quote[] = {*s->at, '\0'};
	const char three[] = {*s->at, *s->at, *s->at, '\0'};
	const char *fence = take(s, three) ? three : quote;

	s->at += fence == quote;
	for (; !take(s, fence); s->at++) {
		s->at += *quote == '"' && *s->at == '\\';
		if (*s->at == '\0' || (*s->at == '\n' && fence == quote))
			return false;
	}
	/* Up to two quotes before the closing three are part of the string. */
	if (fence == three && take(s, quote))
		take(s, quote);
	return true;
}

static bool
at_string(const struct toml_reader *s)
{
	return *s->at == '"' || *s->at == '\'';
}

/* Of a bare key or a string of one line, whose escapes are JSON's. */
static void
decode(struct buf *out, struct span token)
{
	if (span_starts(token, "'"))
		buf_add(out, (struct span){token.data + 1, token.len - 2});
	else if (!rawjson_string(token, out))
		buf_add(out, token);
}

static bool
says(struct span token, const char *text)
{
	auto_buf struct buf decoded = {0};

	decode(&decoded, token);
	return span_is(buf_span(&decoded), text);
}

static enum path
follow(enum path path, struct span key)
{
	for (size_t i = 0; i < ARRAY_LEN(steps); i++)
		if (steps[i].from == path && says(key, steps[i].key))
			return steps[i].to;
	return path >= PATH_ENTRY ? PATH_TUNING : PATH_ELSEWHERE;
}

static bool
take_key(struct toml_reader *s, enum path *path)
{
	do {
		skip_blanks(s);

		const char *start = s->at;
		if (!at_string(s))
			s->at += strspn(s->at, BARE_KEY);
		else if (!take_string(s))
			return false;
		if (s->at == start)
			return false;
		*path = follow(*path, span_between(start, s->at));
		s->present |= *path == PATH_ENTRY;
		s->has_url |= *path == PATH_URL;
		skip_blanks(s);
	} while (take(s, "."));
	return true;
}

/* A boolean, a number, or a date, which a space may part from its time. */
static bool
take_word(struct toml_reader *s)
{
	if (take(s, "true") || take(s, "false"))
		return true;
	if (!take(s, "+"))
		take(s, "-");
	if (take(s, "inf") || take(s, "nan"))
		return true;
	if (*s->at < '0' || *s->at > '9')
		return false;

	size_t len = strspn(s->at, BARE_KEY "+.:");
	s->at += len;
	if (len == strlen("2000-01-01") && s->at[0] == ' ' && s->at[1] >= '0' &&
	    s->at[1] <= '2')
		s->at += 1 + strspn(s->at + 1, BARE_KEY "+.:");
	return true;
}

static bool take_value(struct toml_reader *s, enum path path, int depth);

static bool
take_pair(struct toml_reader *s, enum path *path, int depth)
{
	if (!take_key(s, path) || !take(s, "="))
		return false;
	skip_blanks(s);
	s->closed |= *path == PATH_SERVERS;
	return take_value(s, *path, depth);
}

static bool
take_element(struct toml_reader *s, enum path path, int depth)
{
	const char *start = s->at;

	if (!take_value(s, PATH_ELSEWHERE, depth))
		return false;
	if (path == PATH_ARGS) {
		s->args++;
		s->mcp_args += says(span_between(start, s->at), "mcp");
	}
	return true;
}

static bool
take_items(struct toml_reader *s, enum path path, const char *close, int depth)
{
	do {
		enum path inner = path;

		skip_space(s);
		if (take(s, close))
			return true;
		if (!(*close == '}' ? take_pair(s, &inner, depth)
		                    : take_element(s, path, depth)))
			return false;
		skip_space(s);
	} while (take(s, ","));
	return take(s, close);
}

static bool
take_value(struct toml_reader *s, enum path path, int depth)
{
	const char *start = s->at;

	if (depth == MAX_DEPTH)
		return false;
	if (take(s, "["))
		return take_items(s, path, "]", depth + 1);
	if (take(s, "{"))
		return take_items(s, path, "}", depth + 1);
	if (!at_string(s))
		return take_word(s);
	if (!take_string(s))
		return false;
	if (path == PATH_COMMAND)
		s->command = span_between(start, s->at);
	return true;
}

static bool
take_header(struct toml_reader *s, enum path *table)
{
	bool array = take(s, "[");

	*table = PATH_ROOT;
	if (!take_key(s, table))
		return false;
	s->closed |= array && *table == PATH_SERVERS;
	return take(s, array ? "]]" : "]");
}

/* The empty line above the entry's header goes with it. */
static void
drop_empty_line(struct buf *text)
{
	if (span_ends(buf_span(text), "\n\r\n"))
		text->len -= 2;
	else if (span_ends(buf_span(text), "\n\n"))
		text->len -= 1;
}

static bool
take_statement(struct toml_reader *s, enum path *table)
{
	const char *start = s->at;
	enum path path = PATH_ELSEWHERE;

	skip_blanks(s);
	if (take(s, "[")) {
		if (!take_header(s, table))
			return false;
		if ((path = *table) >= PATH_ENTRY)
			drop_empty_line(&s->others);
	} else if (strchr("#\r\n", *s->at) == NULL) {
		path = *table;
		if (!take_pair(s, &path, 0))
			return false;
	}
	if (!take_line_end(s) && s->at < span_end(buf_span(&s->text)))
		return false;
	if (path < PATH_ENTRY)
		buf_add(&s->others, span_between(start, s->at));
	return true;
}

static bool
scan(struct toml_reader *s, struct span text)
{
	enum path table = PATH_ROOT;

	buf_add(&s->text, text);
	s->at = buf_string(&s->text) + (text.len - without_bom(text).len);
	buf_add(&s->others, span_between(s->text.data, s->at));
	while (s->at < s->text.data + text.len)
		if (!take_statement(s, &table))
			return false;
	return true;
}

static bool
find(const struct entry_format *format, struct span text,
     struct server_entry *entry, struct error *err)
{
	auto_scan struct toml_reader s = {0};
	size_t line = 1;

	(void)format;
	if (!scan(&s, text)) {
		for (const char *at = s.text.data; at < s.at; at++)
			line += *at == '\n';
		return error_set(err, "invalid TOML at line %zu", line);
	}
	if (s.closed)
		return error_set(err, SERVERS
		                 " is written inline or as an array; "
		                 "give each server a [" SERVERS ".NAME] table");
	entry->present = s.present;
	entry->plain = s.args == 1 && s.mcp_args == 1 && !s.has_url;
	if (s.command.len > 0) {
		decode(&entry->command, s.command);
		entry->command_literal = (struct span){
			text.data + (s.command.data - s.text.data),
			s.command.len};
	}
	return true;
}

static bool
drop(const struct entry_format *format, struct span text, struct buf *out)
{
	auto_scan struct toml_reader s = {0};

	(void)format;
	scan(&s, text);
	buf_add(out, buf_span(&s.others));
	return span_trim(without_bom(buf_span(&s.others))).len > 0;
}

static void
put(const struct entry_format *format, struct span text, const char *command,
    struct buf *out)
{
	const char *newline = text_newline(text);

	if (drop(format, text, out)) {
		if (!span_ends(buf_span(out), "\n"))
			buf_puts(out, newline);
		buf_puts(out, newline);
	}
	buf_printf(out, "[" SERVERS "." ENTRY_NAME "]%scommand = ", newline);
	json_write_string(out, span_of(command));
	buf_printf(out, "%sargs = [\"mcp\"]%s", newline, newline);
}

const struct entry_format format_codex = {
	.find = find, .put = put, .drop = drop};
