#include "config/import/draft.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/shell.h"
#include "atlas/base/utf8.h"
#include "atlas/config/config.h"
#include "atlas/project/names.h"
#include "config/import/text_search.h"

#define NAME_MAX_BYTES 64
#define ACTIONS_MAX 24
#define REMARK_MAX_CHARS 300
#define REMARKS_MAX_BYTES 8192 /* of each kind */

struct draft
draft_make(const struct project *project)
{
	return (struct draft){.project = project,
	                      .top = json_object(),
	                      .packages = json_object(),
	                      .inputs = json_object(),
	                      .kept = json_array()};
}

void
draft_free(struct draft *draft)
{
	for (size_t i = 0; i < ARRAY_LEN(draft->remarks); i++)
		buf_free(&draft->remarks[i]);
	buf_free(&draft->installs);
	free(draft->services);
	free(draft->actions);
	json_decref(draft->top);
	json_decref(draft->packages);
	json_decref(draft->inputs);
	json_decref(draft->kept);
	error_clear(&draft->failure);
	arena_free(&draft->arena);
}

const char *
draft_text(struct draft *draft, struct span text)
{
	return arena_text(&draft->arena, text);
}

const char *
draft_quote(struct draft *draft, const char *word)
{
	auto_buf struct buf quoted = {0};

	shell_quote(&quoted, word);
	return draft_text(draft, buf_span(&quoted));
}

json_t *
draft_keep(struct draft *draft, json_t *value)
{
	json_array_append_new(draft->kept, value);
	return value;
}

const char *
draft_path(struct draft *draft, const char *dir, const char *name)
{
	auto_free char *whole = xasprintf("%s/%s", dir, name);
	auto_buf struct buf path = {0};
	size_t depth = 0;

	if (name[0] == '/')
		return name;
	for (struct span step, rest = span_of(whole);
	     span_split(&rest, '/', &step);) {
		if (step.len == 0 || span_is(step, "."))
			continue;
		if (span_is(step, "..") && depth > 0) {
			while (path.len > 0 && path.data[--path.len] != '/')
				continue;
			depth--;
			continue;
		}
		buf_printf(&path, "%s%.*s",
		           path.len > 0 || dir[0] == '/' ? "/" : "",
		           SPAN_ARGS(step));
		depth += !span_is(step, "..");
	}
	return draft_text(draft, buf_span(&path));
}

const char *
draft_command_in(struct draft *draft, const char *dir, const char *command)
{
	if (dir[0] == '\0')
		return command;
	return draft_printf(draft, "cd %s%s && %s", dir[0] == '-' ? "./" : "",
	                    draft_quote(draft, dir), command);
}

/* A remark is also a comment in YAML, so nothing in it may end the line. */
void
draft_remark(struct draft *draft, enum remark_kind kind, const char *format,
             ...)
{
	struct buf *out = &draft->remarks[kind];
	auto_buf struct buf text = {0};

	if (out->len > REMARKS_MAX_BYTES)
		return;
	buf_add_formatted(&text, format);

	struct span whole = buf_span(&text);
	struct span shown = utf8_prefix(whole, REMARK_MAX_CHARS);

	for (size_t i = 0; i < shown.len; i++) {
		char c = shown.data[i];

		buf_putc(out, (char)(c >= ' ' && c <= '~' ? c : '?'));
	}
	buf_puts(out, shown.len < whole.len ? "...\n" : "\n");
	if (out->len > REMARKS_MAX_BYTES)
		buf_puts(out, "and more\n");
}

void
draft_fail(struct draft *draft, const char *path, const char *why)
{
	auto_buf struct buf shown = {0};

	utf8_printable(&shown, span_of(path));
	if (draft->failure.text == NULL)
		error_set(&draft->failure, "%s: %s", buf_string(&shown), why);
}

static bool
is_taken(const struct draft *draft, const char *name)
{
	for (size_t i = 0; i < draft->service_count; i++)
		if (strcmp(draft->services[i]->name, name) == 0)
			return true;
	return ascii_listed(span_of(name), STEM_AUDIT
	                    " " STEM_RUNNER " " STEM_SETUP " " STEM_TUNNEL " ");
}

static const char *
unique_name(struct draft *draft, const char *wanted)
{
	char *base = draft_printf(draft, "%.*s", NAME_MAX_BYTES,
	                          wanted[0] != '\0' ? wanted : "service");
	const char *name = base;

	for (char *at = base; *at != '\0'; at++)
		if (!ascii_is(*at, ASCII_IDENT))
			*at = at == base ? '_' : '-';
	if (is_taken(draft, name))
		name = draft_printf(draft, "%s-2", base);
	if (is_taken(draft, name))
		name = draft_printf(draft, "%s.%zu", base,
		                    draft->service_count + 1);
	return name;
}

struct draft_service *
draft_add(struct draft *draft, struct draft_service service)
{
	struct draft_service *added =
		arena_alloc(&draft->arena, 1, sizeof(*added));

	*added = service;
	added->origin = service.name;
	added->dir = service.dir != NULL ? service.dir : "";
	added->runs = service.runs != NULL ? service.runs : service.command;
	added->more = draft_keep(draft, json_object());
	if (draft->service_count == CONFIG_MAX_ENTRIES) {
		draft_fail(draft, "this project", "it has too many services");
		return added;
	}
	added->name = unique_name(draft, service.name);
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): of pointers. */
	*array_push(draft->services, draft->service_count) = added;
	return added;
}

const char *
draft_part_name(const char *dir, const char *in_root)
{
	return dir[0] == '\0' || strcmp(dir, "src") == 0 ? in_root
	                                                 : basename(dir);
}

struct draft_service *
draft_find(const struct draft *draft, const char *origin)
{
	for (size_t i = 0; i < draft->service_count; i++)
		if (strcmp(draft->services[i]->origin, origin) == 0)
			return draft->services[i];
	return NULL;
}

size_t
draft_started(const struct draft *draft)
{
	size_t count = 0;

	for (size_t i = 0; i < draft->service_count; i++)
		count += draft->services[i]->command != NULL &&
		         !draft->services[i]->lazy;
	return count;
}

bool
draft_runs(const struct draft *draft, const char *pattern)
{
	for (size_t i = 0; i < draft->service_count; i++)
		if (!draft->services[i]->lazy &&
		    text_has(draft->services[i]->runs, pattern))
			return true;
	return false;
}

void
draft_set(struct draft_service *service, const char *key, json_t *value)
{
	json_object_set_new(service->more, key, value);
}

void
draft_set_in(struct draft_service *service, const char *map, const char *key,
             json_t *value)
{
	if (json_object_get(service->more, map) == NULL)
		draft_set(service, map, json_object());
	json_object_set_new(json_object_get(service->more, map), key, value);
}

json_t *
draft_literal(const char *text)
{
	auto_buf struct buf value = {0};

	for (; *text != '\0'; text++) {
		if (*text == '$' &&
		    (text[1] == '{' ||
		     ascii_is(text[1], ASCII_LETTER | ASCII_UNDERSCORE)))
			buf_putc(&value, '\\');
		buf_putc(&value, *text);
	}
	return json_from_bytes(buf_span(&value));
}

void
draft_add_action(struct draft *draft, struct draft_action action)
{
	const char *part = draft_part_name(action.dir, NULL);

	if (part != NULL)
		action.label = draft_printf(draft, "%s %s", part, action.label);
	if (!text_has(action.label, "^\\w[\\w :.-]{0,60}\\z"))
		return;

	auto_free char *stem = names_action_stem(action.label);

	for (size_t i = 0; i < draft->action_count; i++) {
		auto_free char *other =
			names_action_stem(draft->actions[i].label);

		if (strcmp(stem, other) == 0)
			return;
	}
	if (draft->action_count == ACTIONS_MAX) {
		draft_remark(draft, REMARK_SKIPPED,
		             "%s: there are enough actions", action.label);
		return;
	}
	if (action.runs == NULL)
		action.runs = action.command;
	*array_push(draft->actions, draft->action_count) = action;
}
