/* The entries for atlas in JSON settings: as a server, and as a hook. */
#include "atlas/base/alloc.h"
#include "atlas/base/rawjson.h"
#include "atlas/setup/setup_entry.h"
#include "setup/json_edit.h"

#define SAFE_BYTES \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+"
#define QUOTED_QUOTE "'\\''"

/* Longer than atlas hook waits. */
#define HOOK_TIMEOUT_S 30

static const char *const hook_path[] = {"hooks", "PostToolUse", NULL};

#define PATH_OF(format)                \
	((format)->hook_client != NULL \
	         ? hook_path           \
	         : (const char *[]){(format)->section, NULL})

static struct span
first_item(struct span array)
{
	struct span items = rawjson_items(array), item = SPAN("");

	return span_starts(array, "[") && rawjson_next(&items, &item)
	               ? item
	               : SPAN("");
}

static void
read_server(const struct entry_format *format, const struct json_document *doc,
            struct span value, struct server_entry *entry)
{
	struct span command = rawjson_member(value, "command");
	struct span type = rawjson_member(value, "type");
	struct span list =
		format->one_list ? command : rawjson_member(value, "args");
	struct span items = rawjson_items(list), argument = SPAN("");

	if (format->one_list)
		command = first_item(list);
	while (span_starts(list, "[") && rawjson_next(&items, &argument))
		continue;
	entry->plain =
		json_value_count(list) == 1U + format->one_list &&
		json_value_says(argument, "mcp") &&
		(type.len == 0 ||
	         json_value_says(type, format->one_list ? "local" : "stdio")) &&
		json_value_count(rawjson_member(
			value, format->one_list ? "environment" : "env")) ==
			0 &&
		rawjson_member(value, "url").len == 0;
	if (rawjson_string(command, &entry->command))
		entry->command_literal = json_document_original(doc, command);
}

static json_t *
make_server(const struct entry_format *format, const char *command)
{
	if (format->one_list)
		return json_pack("{ss s[os]}", "type", format->type, "command",
		                 json_from_text(command), "mcp");
	return json_pack("{ss* so s[s] so*}", "type", format->type, "command",
	                 json_from_text(command), "args", "mcp", "env",
	                 format->with_env ? json_object() : NULL);
}

/* A hook's command is run by a shell. */
static json_t *
make_hook(const struct entry_format *format, const char *command)
{
	const char *quote =
		command[strspn(command, SAFE_BYTES)] != '\0' ? "'" : "";
	auto_buf struct buf line = {0};

	buf_puts(&line, quote);
	for (const char *at = command; *at != '\0'; at++)
		buf_add(&line, *at == '\'' ? SPAN(QUOTED_QUOTE)
		                           : (struct span){at, 1});
	buf_printf(&line, "%s hook %s", quote, format->hook_client);
	return json_pack("{ss s[{ss so si}]}", "matcher",
	                 "Edit|Write|MultiEdit|NotebookEdit|apply_patch",
	                 "hooks", "type", "command", "command",
	                 json_from_bytes(buf_span(&line)), "timeout",
	                 HOOK_TIMEOUT_S);
}

/* Whether a group's one hook is "PROGRAM hook CLIENT", and with what program.
 */
static bool
read_hook(const struct entry_format *format, struct span group,
          struct buf *program)
{
	struct span hooks = rawjson_member(group, "hooks");
	auto_free char *ending = xasprintf(" hook %s", format->hook_client);
	auto_buf struct buf line = {0};
	bool quoted = false;

	if (json_value_count(hooks) != 1 ||
	    !rawjson_string(rawjson_member(first_item(hooks), "command"),
	                    &line) ||
	    !span_ends(buf_span(&line), ending))
		return false;
	program->len = 0;
	for (size_t i = 0; i < line.len - strlen(ending); i++)
		if (line.data[i] == '\'')
			quoted = !quoted;
		else
			buf_putc(program, line.data[i += !quoted &&
			                                 line.data[i] == '\\']);
	return true;
}

/* Opens the text, and sets *value to our entry in it, or to nothing. */
static bool
locate(const struct entry_format *format, struct span text,
       struct json_document *doc, struct span *value,
       struct server_entry *entry, struct error *err)
{
	bool is_hook = format->hook_client != NULL;
	struct span container;

	*value = SPAN("");
	if (!json_document_open(doc, text, format->comments, err) ||
	    !json_document_find(doc, PATH_OF(format), is_hook ? '[' : '{',
	                        &container, err))
		return false;
	if (!is_hook) {
		*value = rawjson_member(container, ENTRY_NAME);
		read_server(format, doc, *value, entry);
	}
	for (struct span items = rawjson_items(container), group;
	     is_hook && !entry->plain && rawjson_next(&items, &group);)
		if (read_hook(format, group, &entry->command)) {
			*value = group;
			entry->plain = true;
		}
	entry->present = value->len > 0;
	return true;
}

static bool
find(const struct entry_format *format, struct span text,
     struct server_entry *entry, struct error *err)
{
	auto_json_document struct json_document doc = {0};
	struct span value;

	return locate(format, text, &doc, &value, entry, err);
}

/* Without a command, drops the entry. */
static bool
edit(const struct entry_format *format, struct span text, const char *command,
     struct buf *out)
{
	auto_json_document struct json_document doc = {0};
	auto_entry struct server_entry entry = {0};
	auto_error struct error err = {0};
	bool is_hook = format->hook_client != NULL;
	struct span old;

	locate(format, text, &doc, &old, &entry, &err);
	if (command == NULL)
		return json_document_drop(&doc, PATH_OF(format), old, out);

	json_auto_t *item =
		(is_hook ? make_hook : make_server)(format, command);

	json_document_put(&doc, PATH_OF(format), is_hook ? NULL : ENTRY_NAME,
	                  old, item, out);
	return true;
}

static void
put(const struct entry_format *format, struct span text, const char *command,
    struct buf *out)
{
	edit(format, text, command, out);
}

static bool
drop(const struct entry_format *format, struct span text, struct buf *out)
{
	return edit(format, text, NULL, out);
}

#define JSON_FORMAT(...)                                            \
	{                                                           \
		.find = find, .put = put, .drop = drop, __VA_ARGS__ \
	}

const struct entry_format format_claude =
	JSON_FORMAT(.section = "mcpServers", .type = "stdio", .with_env = true);
const struct entry_format format_cursor =
	JSON_FORMAT(.section = "mcpServers", .comments = true);
const struct entry_format format_omp =
	JSON_FORMAT(.section = "mcpServers", .type = "stdio");
const struct entry_format format_opencode =
	JSON_FORMAT(.section = "mcp", .type = "local", .comments = true,
                    .one_list = true);
const struct entry_format format_vscode =
	JSON_FORMAT(.section = "servers", .type = "stdio", .comments = true);
const struct entry_format format_zed =
	JSON_FORMAT(.section = "context_servers", .comments = true,
                    .with_env = true);
const struct entry_format format_claude_hook =
	JSON_FORMAT(.hook_client = "claude-code");
const struct entry_format format_codex_hook =
	JSON_FORMAT(.hook_client = "codex");
