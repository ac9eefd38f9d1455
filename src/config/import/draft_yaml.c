/* Writing a draft as atlas.yaml. */
#include "atlas/base/ascii.h"
#include "atlas/base/utf8.h"
#include "atlas/config/config.h"
#include "atlas/config/needs.h"
#include "config/import/importers.h"

static const char example[] =
	"  # web:\n"
	"  #   command: python3 -m http.server $PORT -b 127.0.0.1\n"
	"  #   port: 8000\n";

/* Whether YAML would refuse a character, or take it for the end of a line. */
static bool
needs_escape(uint32_t point)
{
	return point < ' ' || (point >= 0x7f && point < 0xa0) ||
	       point == 0x2028 || point == 0x2029 || point == 0xfeff ||
	       point == 0xfffe || point == 0xffff;
}

/* in_flow is within [] or {}. Other readers take some words for booleans. */
static bool
may_be_plain(const char *text, bool in_flow)
{
	for (const char *at = text; *at != '\0'; at++)
		if (*at < ' ' || *at > '~' || *at == '#' ||
		    (in_flow && ascii_among(*at, ",[]{}:?")) ||
		    (ascii_among(*at, ": ") && (at[1] == ' ' || at[1] == '\0')))
			return false;
	return ascii_is(text[text[0] == '.'],
	                ASCII_LETTER | ASCII_PLUS_SLASH) &&
	       text[0] != '+' &&
	       !ascii_listed(span_of(text),
	                     "null true false yes no on off y n .inf .nan ");
}

static void
add_text(struct buf *out, const char *text, bool in_flow)
{
	if (may_be_plain(text, in_flow)) {
		buf_puts(out, text);
		return;
	}
	buf_putc(out, '"');
	for (struct span rest = span_of(text); rest.len > 0;) {
		uint32_t point;
		size_t len = utf8_decode(rest, &point);

		if (len == 0)
			buf_puts(out, UTF8_REPLACEMENT);
		else if (point == '\n')
			buf_puts(out, "\\n");
		else if (needs_escape(point))
			buf_printf(out, "\\u%04x", point);
		else
			buf_printf(out, "%s%.*s",
			           point == '"' || point == '\\' ? "\\" : "",
			           (int)len, rest.data);
		rest = span_skip(rest, len > 0 ? len : 1);
	}
	buf_putc(out, '"');
}

static void
add_value(struct buf *out, json_t *value, bool in_flow)
{
	const char *key;
	json_t *item;
	size_t index = 0;

	if (json_is_string(value)) {
		add_text(out, json_string_value(value), in_flow);
	} else if (json_is_array(value)) {
		buf_putc(out, '[');
		json_array_foreach(value, index, item) {
			buf_puts(out, index > 0 ? ", " : "");
			add_value(out, item, true);
		}
		buf_putc(out, ']');
	} else if (json_is_object(value)) {
		buf_putc(out, '{');
		json_object_foreach(value, key, item) {
			buf_puts(out, index++ > 0 ? ", " : "");
			add_text(out, key, true);
			buf_puts(out, ": ");
			add_value(out, item, true);
		}
		buf_putc(out, '}');
	} else {
		json_write(out, value, 0);
	}
}

/* The first line has a margin of its own, for the dash of a list. */
static void
add_keys(struct buf *out, json_t *keys, const char *first, const char *margin)
{
	const char *key;
	json_t *value;

	json_object_foreach(keys, key, value) {
		buf_printf(out, "%s%s: ", first, key);
		add_value(out, value, false);
		buf_putc(out, '\n');
		first = margin;
	}
}

static void
add_sandbox(struct buf *out, const char *runs)
{
	auto_free char *value =
		runs != NULL ? needs_sandbox_value(needs_of_command(runs))
			     : NULL;

	if (value != NULL)
		buf_printf(out, "    sandbox: %s\n", value);
}

static json_t *
flag(bool set, bool value)
{
	return set ? json_boolean(value) : NULL;
}

static void
add_service(struct buf *out, const struct draft_service *service)
{
	json_t *port = service->auto_port   ? json_string("auto")
	               : service->port != 0 ? json_integer(service->port)
	                                    : NULL;
	json_auto_t *keys = json_pack(
		"{s:o*, s:o*, s:o*, s:o*, s:o*, s:o*}", "command",
		service->command != NULL ? json_from_text(service->command)
					 : NULL,
		"dir",
		service->dir[0] != '\0' ? json_from_text(service->dir) : NULL,
		"port", port, "listens",
		flag(service->listens && port == NULL && !service->oneshot,
	             true),
		"oneshot", flag(service->oneshot, true), "autostart",
		flag(service->lazy, false));

	json_object_update(keys, service->more);
	buf_puts(out, "  ");
	add_text(out, service->name, false);
	buf_puts(out, ":\n");
	add_keys(out, keys, "    ", "    ");
	add_sandbox(out, service->runs);
}

/* A letter of the label if one is free, capitals first. */
static char
choose_key(const char *label, struct buf *taken)
{
	auto_buf struct buf wanted = {0};

	for (const char *c = label; *c != '\0'; c++)
		if (ascii_is(*c, ASCII_LETTER))
			buf_printf(&wanted, "%c%c", *c & ~0x20,
			           ascii_lower(*c));
	buf_puts(&wanted,
	         "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");

	const char *keys = buf_string(&wanted);
	char key = keys[strspn(keys, buf_string(taken))];

	buf_putc(taken, key);
	return key;
}

static void
add_action(struct draft *draft, const struct draft_action *action,
           struct buf *taken, struct buf *out)
{
	const char key[] = {choose_key(action->label, taken), '\0'};
	bool has_env = json_object_get(draft->top, "env_files") != NULL;
	json_auto_t *keys = json_pack(
		"{s:s, s:s, s:o, s:o*, s:o*, s:s*}", "key", key, "label",
		action->label, "command",
		json_from_text(
			draft_command_in(draft, action->dir, action->command)),
		"args", flag(action->traits & ACTION_TAKES_ARGS, true),
		"env_files",
		flag(has_env && (action->traits & ACTION_TESTS), false),
		"confirm",
		action->traits & ACTION_DESTROYS
			? draft_printf(draft,
	                               "%s may change or delete data. Run it?",
	                               action->label)
			: NULL);

	add_keys(out, keys, "  - ", "    ");
	add_sandbox(out, action->runs);
}

void
draft_write_yaml(struct draft *draft, struct span account, struct buf *out)
{
	const char *name = basename(draft->project->root);
	auto_buf struct buf taken = {0};

	buf_puts(out, "# Written by " PROGRAM " init. See atlas.yaml(5).\n");
	for (struct span line; span_split(&account, '\n', &line);)
		buf_printf(out, "# %.*s\n", SPAN_ARGS(line));
	buf_puts(out, "name: ");
	add_text(out, name[0] != '\0' ? name : "project", false);
	buf_putc(out, '\n');
	add_keys(out, draft->top, "", "");
	buf_puts(out, "\nservices:\n");
	for (size_t i = 0; i < draft->service_count; i++)
		add_service(out, draft->services[i]);
	if (draft->service_count == 0)
		buf_puts(out, example);
	if (draft->action_count > 0)
		buf_puts(out, "\nactions:\n");
	buf_puts(&taken, CONFIG_DASHBOARD_KEYS);
	for (size_t i = 0; i < draft->action_count; i++)
		add_action(draft, &draft->actions[i], &taken, out);
}
