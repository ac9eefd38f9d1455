/* The input is a client's settings, in any of the formats, or a hook's event.
 */
#include "atlas/base/json.h"
#include "atlas/setup/hook.h"
#include "atlas/setup/setup_entry.h"
#include "fuzz.h"

#define COMMAND "/opt/my \"tool's\"/atlas"

/* All that plain JSON says but our entry; NULL for any other text. */
static json_t *
others(const struct entry_format *format, struct span text)
{
	json_t *root =
		json_loadb(text.data, text.len, JSON_REJECT_DUPLICATES, NULL);
	const char *section = format->hook_client != NULL ? "hooks"
	                      : format->section != NULL   ? format->section
	                                                  : "";
	json_t *servers = json_object_get(root, section);

	json_object_del(servers, format->hook_client != NULL ? "PostToolUse"
	                                                     : ENTRY_NAME);
	if (json_object_size(servers) == 0)
		json_object_del(root, section);
	return root;
}

static void
check_edit(const struct entry_format *format, struct span before,
           struct span after, bool present)
{
	auto_entry struct server_entry entry = {0};
	auto_error struct error err = {0};
	json_auto_t *old = others(format, before), *new = others(format, after);

	REQUIRE(format->find(format, after, &entry, &err));
	REQUIRE(!present || (server_entry_is_ours(&entry) &&
	                     span_is(buf_span(&entry.command), COMMAND)));
	REQUIRE(!json_is_object(old) || json_equal(old, new));
	REQUIRE(present || !json_is_object(old) || !entry.present ||
	        format->hook_client != NULL);
}

static void
check_format(const struct entry_format *format, struct span text)
{
	auto_entry struct server_entry entry = {0};
	auto_error struct error err = {0};
	auto_buf struct buf with = {0}, without = {0};

	if (!format->find(format, text, &entry, &err))
		return;
	format->put(format, text, COMMAND, &with);
	check_edit(format, text, buf_span(&with), true);
	if (entry.present)
		format->drop(format, text, &without);
	else
		format->drop(format, buf_span(&with), &without);
	check_edit(format, text, buf_span(&without), false);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = {(const char *)data, size};

	check_format(&format_claude, text);
	check_format(&format_codex, text);
	check_format(&format_cursor, text);
	check_format(&format_opencode, text);
	check_format(&format_claude_hook, text);
	free(hook_edited_dir(text));
	return 0;
}
