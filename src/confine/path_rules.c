#include "confine/path_rules.h"
#include "atlas/base/alloc.h"
#include "atlas/base/buf.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

void
path_rules_free(struct path_rules *rules)
{
	free(rules->items);
	arena_free(&rules->arena);
	*rules = (struct path_rules){0};
}

void
path_rules_set(struct path_rules *rules, struct path_rule rule)
{
	rule.path = arena_text(&rules->arena, span_of(rule.path));
	if (rule.detail != NULL)
		rule.detail = arena_text(&rules->arena, span_of(rule.detail));
	for (size_t i = 0; i < rules->count; i++)
		if (strcmp(rules->items[i].path, rule.path) == 0) {
			rules->items[i] = rule;
			return;
		}
	*array_push(rules->items, rules->count) = rule;
}

static const struct path_rule *
deepest(const struct path_rules *rules, const char *path,
        const struct path_rule *except)
{
	const struct path_rule *found = rules->items;

	for (size_t i = 1; i < rules->count; i++) {
		const struct path_rule *rule = &rules->items[i];

		if (rule != except && path_within(path, rule->path) &&
		    path_within(rule->path, found->path))
			found = rule;
	}
	return found;
}

const struct path_rule *
path_rules_find(const struct path_rules *rules, const char *path)
{
	return deepest(rules, path, NULL);
}

const struct path_rule *
path_rules_above(const struct path_rules *rules, const struct path_rule *rule)
{
	return rule != rules->items ? deepest(rules, rule->path, rule) : NULL;
}

bool
path_rules_pass_writable(const struct path_rules *rules, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		auto_free char *given = xstrndup(path, (size_t)(slash - path));
		auto_free char *dir = path_resolve("/", given);

		if (path_rule_on_host(path_rules_find(rules, dir)) ==
		    GRANT_WRITE)
			return true;
	}
	return false;
}

static int
compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct path_rule *)a)->path,
	              ((const struct path_rule *)b)->path);
}

void
path_rules_sort(struct path_rules *rules)
{
	qsort(rules->items, rules->count, sizeof(*rules->items), compare_paths);
}

enum path_grant
path_rule_on_host(const struct path_rule *rule)
{
	return rule->form == FORM_HOST ? rule->grant : GRANT_HIDDEN;
}

char *
path_resolve(const char *base, const char *path)
{
	auto_free char *whole =
		path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", base, path);
	size_t known = strlen(whole);
	auto_free char *real = realpath(whole, NULL);

	while (real == NULL) {
		while (known > 0 && whole[--known] != '/')
			continue;

		auto_free char *start = xstrndup(whole, known);
		real = known > 0 ? realpath(start, NULL) : xstrdup("/");
	}

	struct buf out = {0};
	buf_puts(&out, strcmp(real, "/") != 0 ? real : "");
	for (struct span name, rest = span_of(whole + known);
	     span_split(&rest, '/', &name);)
		if (span_is(name, ".."))
			while (out.len > 0 && out.data[--out.len] != '/')
				continue;
		else if (name.len > 0 && !span_is(name, "."))
			buf_printf(&out, "/%.*s", SPAN_ARGS(name));
	if (out.len == 0)
		buf_putc(&out, '/');
	return buf_take(&out);
}

int
path_open_exactly(const char *path)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC,
	                       .resolve = RESOLVE_NO_SYMLINKS};

	return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
}
