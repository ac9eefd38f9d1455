#include "atlas/base/glob.h"
#include "atlas/base/alloc.h"
#include "atlas/base/buf.h"

#include <fnmatch.h>

#define PATTERNS_MAX 1024
#define PATTERN_MAX_BYTES 1024

/* Without "." components, doubled slashes or a slash at the end. */
static void
add_plain(struct globs *globs, const char *pattern)
{
	struct buf plain = {0};
	struct span rest = span_of(pattern), part;

	buf_puts(&plain, pattern[0] == '/' ? "/" : "");
	while (span_split(&rest, '/', &part)) {
		if (part.len == 0 || span_is(part, "."))
			continue;
		if (plain.len > 0 && !span_ends(buf_span(&plain), "/"))
			buf_putc(&plain, '/');
		buf_add(&plain, part);
	}
	if (plain.len == 0)
		buf_puts(&plain, "**");
	*array_push(globs->patterns, globs->count) = buf_take(&plain);
}

/* Expands the innermost braces, and calls itself for the others. */
bool
globs_add(struct globs *globs, const char *pattern)
{
	const char *close = strchr(pattern, '}');
	const char *open =
		close != NULL ? memrchr(pattern, '{', (size_t)(close - pattern))
			      : NULL;

	if (globs->count >= PATTERNS_MAX || strlen(pattern) > PATTERN_MAX_BYTES)
		return false;
	if (open == NULL) {
		add_plain(globs, pattern);
		return true;
	}
	for (const char *choice = open + 1; choice <= close;) {
		size_t len = strcspn(choice, ",}");
		auto_free char *expanded =
			xasprintf("%.*s%.*s%s", (int)(open - pattern), pattern,
		                  (int)len, choice, close + 1);

		if (!globs_add(globs, expanded))
			return false;
		choice += len + 1;
	}
	return true;
}

void
globs_free(struct globs *globs)
{
	for (size_t i = 0; i < globs->count; i++)
		free(globs->patterns[i]);
	free(globs->patterns);
	*globs = (struct globs){0};
}

/* What tools write in: only a pattern that names these goes into them. */
static bool
is_incidental(struct span name)
{
	return span_starts(name, ".") || span_is(name, "node_modules") ||
	       span_is(name, "__pycache__") || span_ends(name, "~") ||
	       (span_starts(name, "#") && span_ends(name, "#"));
}

static bool
part_matches(struct span glob, struct span name)
{
	auto_free char *pattern = xstrndup(glob.data, glob.len);
	auto_free char *text = xstrndup(name.data, name.len);

	if (span_is(glob, "*") && is_incidental(name))
		return false;
	return fnmatch(pattern, text, FNM_PERIOD) == 0;
}

/*
 * Follows every way through the pattern at once: at[i] says that its first i
 * parts can match the path so far. A pattern goes on as if it ended in "**".
 */
static void
follow(const struct span *parts, size_t count, struct span path, bool *at)
{
	struct span name;

	at[0] = true;
	for (;;) {
		for (size_t i = 0; i < count; i++)
			at[i + 1] |= at[i] && span_is(parts[i], "**");
		if (!span_split(&path, '/', &name))
			return;
		for (size_t i = count + 1; i-- > 0;) {
			bool deep = i == count || span_is(parts[i], "**");

			if (at[i] && !deep && part_matches(parts[i], name))
				at[i + 1] = true;
			at[i] &= deep && !is_incidental(name);
		}
	}
}

static bool
matches(const char *pattern, const char *path, bool partly)
{
	auto_free struct span *parts = NULL;
	struct span rest = span_of(pattern), part;
	size_t count = 0;

	if ((pattern[0] == '/') != (path[0] == '/'))
		return false;
	while (span_split(&rest, '/', &part))
		*array_push(parts, count) = part;

	auto_free bool *at = xcalloc(count + 1, sizeof(bool));

	follow(parts, count, span_of(path), at);
	return partly ? memchr(at, true, count + 1) != NULL : at[count];
}

static bool
any_matches(const struct globs *globs, const char *path, bool partly)
{
	for (size_t i = 0; i < globs->count; i++)
		if (matches(globs->patterns[i], path, partly))
			return true;
	return false;
}

bool
globs_match(const struct globs *globs, const char *path)
{
	return any_matches(globs, path, false);
}

bool
globs_reach(const struct globs *globs, const char *dir)
{
	return any_matches(globs, dir, true);
}

bool
globs_spell(const struct globs *globs, const char *dir)
{
	size_t len = strlen(dir);

	for (size_t i = 0; i < globs->count; i++)
		if (strncmp(globs->patterns[i], dir, len) == 0 &&
		    strchr("/", globs->patterns[i][len]) != NULL)
			return true;
	return false;
}
