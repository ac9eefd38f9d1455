#include "runner/edits/source_file.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/buf.h"
#include "atlas/base/path.h"

#include <fnmatch.h>

static const struct {
	enum language language;
	const char *files;
	const char *programs;
} languages[] = {
	{LANGUAGE_JAVASCRIPT,
         "*.js *.mjs *.cjs *.jsx *.ts *.mts *.cts *.tsx *.vue *.svelte *.astro",
         "node nodejs bun* deno esbuild tsgo"},
	{LANGUAGE_PYTHON, "*.py", "python* pypy*"},
	{LANGUAGE_RUBY, "*.rb", "ruby*"},
	{LANGUAGE_PHP, "*.php", "php* frankenphp"},
	{LANGUAGE_JVM, "*.java *.kt *.scala *.clj *.groovy", "java"},
	{LANGUAGE_BEAM, "*.ex *.exs *.erl *.gleam", "beam*"},
	{LANGUAGE_DOTNET, "*.cs *.fs", "dotnet"},
	{LANGUAGE_NATIVE, "*.go *.rs *.c *.h *.cc *.cpp *.hpp *.zig *.swift",
         "go cargo air"},
};

/* patterns are separated by spaces. */
static bool
matches_any(const char *patterns, struct span name)
{
	auto_free char *text = xstrndup(name.data, name.len);
	auto_free char *copy = xstrdup(patterns);

	for (char *rest = copy, *pattern;
	     (pattern = strsep(&rest, " ")) != NULL;)
		if (fnmatch(pattern, text, 0) == 0)
			return true;
	return false;
}

/* Whether a directory on the path matches, before any that matches unless. */
static bool
lies_in(const char *patterns, const char *unless, const char *path)
{
	struct span dirs = span_between(path, path_name(path)), dir;

	while (span_split(&dirs, '/', &dir) && !matches_any(unless, dir))
		if (matches_any(patterns, dir))
			return true;
	return false;
}

unsigned
language_of_file(const char *path)
{
	for (size_t i = 0; i < ARRAY_LEN(languages); i++)
		if (matches_any(languages[i].files, span_of(path_name(path))))
			return languages[i].language;
	return 0;
}

unsigned
language_of_program(const char *path, const char *root)
{
	for (size_t i = 0; i < ARRAY_LEN(languages); i++)
		if (matches_any(languages[i].programs,
		                span_of(path_name(path))))
			return languages[i].language;

	bool in_project =
		span_starts(span_of(path), root) && path[strlen(root)] == '/';

	return in_project && !lies_in("node_modules", "/", path)
	               ? LANGUAGE_NATIVE
	               : 0;
}

bool
source_is_scratch(const char *name)
{
	if (name[0] == '.')
		return !matches_any(".env .env.*[!~] .*rc .*rc.js*",
		                    span_of(name)) ||
		       matches_any("*.sw? *.tmp*", span_of(name));
	return matches_any(
		"*~ #*# 4913 sed?????? *.sw? *.tmp *.tmp.* *.bak *.orig "
		"*___jb_* *.timestamp-* *.log *.log.* *.out *.pid "
		"*.lock *-lock.* *.sock *.db *.sqlite* *-journal *-wal *-shm "
		"*.rdb *.aof *.pyc *.o *.tsbuildinfo "
		"celerybeat-* atlas.yaml atlas.local.yaml",
		span_of(name));
}

bool
source_is_prose(const char *path)
{
	return matches_any("*.md *.rst README* LICENSE* CHANGELOG* NEWS",
	                   span_of(path_name(path)));
}

bool
source_is_for_tools(const char *path)
{
	return matches_any("test_* *_test.* *_spec.* *.test.* *.spec.* "
	                   "*.stories.* *.d.ts conftest.py",
	                   span_of(path_name(path))) ||
	       lies_in("test tests __tests__ spec e2e", "/", path);
}

bool
source_is_shared(const char *path)
{
	return matches_any("packages lib libs shared common core internal pkg "
	                   "crates modules src",
	                   ascii_before(span_of(path), "/"));
}

bool
source_is_output(const char *path)
{
	return lies_in("dist build _build out target tmp coverage log logs",
	               "src app lib", path);
}

enum lazy_server
source_server_of(struct span word)
{
	if (matches_any("*/vite */vite.js */react-router */remix", word))
		return SERVER_VITE;
	return matches_any("next-server* */next */nuxt */nuxi */astro "
	                   "*/nuxt.mjs */nuxi.mjs */astro.mjs */astro.js",
	                   word)
	               ? SERVER_PAGES
	               : SERVER_OTHER;
}

static bool
is_served(const char *inside)
{
	struct span name = span_of(path_name(inside));

	return !source_is_for_tools(inside) &&
	       !matches_any("*.config.* _*.s[ac]ss", name) &&
	       matches_any("*.js *.mjs *.ts *.jsx *.tsx *.vue *.svelte *.astro "
	                   "*.css *.scss *.less",
	                   name);
}

char *
source_module_url(const char *path, const char *inside)
{
	/* For a module of the back end, Vite would bundle its dependencies. */
	return is_served(inside) &&
	                       !matches_any("*server*",
	                                    span_of(path_name(inside))) &&
	                       !lies_in("server api public scripts", "src",
	                                inside)
	               ? xasprintf("/@fs%s", path)
	               : NULL;
}

/* The part of a file's path that gives its route, from the top folder on. */
static struct span
route_of(const char *inside)
{
	struct span rest = span_of(inside), name = span_of(path_name(inside));

	rest = span_skip(rest, span_starts(rest, "src/") ? strlen("src/") : 0);
	if (strpbrk(inside, "[@") != NULL)
		return SPAN("");
	if ((span_starts(rest, "app/") && matches_any("page.*", name)) ||
	    (span_starts(rest, "routes/") && matches_any("+page*", name)))
		return span_between(rest.data, name.data);
	rest = span_skip(rest, span_starts(rest, "app/") ? strlen("app/") : 0);
	if (!span_starts(rest, "pages/") || span_starts(rest, "pages/api/") ||
	    language_of_file(inside) == 0)
		return SPAN("");
	return span_between(rest.data, matches_any("index.* _*", name)
	                                       ? name.data
	                                       : strrchr(inside, '.'));
}

/* Only pages are fetched, since an API route may do something. */
char *
source_page_url(const char *inside)
{
	struct span rest = route_of(inside), part;
	struct buf url = {0};

	if (!is_served(inside) || span_starts(span_of(inside), "server/"))
		return NULL;
	for (span_split(&rest, '/', &part); span_split(&rest, '/', &part);)
		if (!span_starts(part, "("))
			buf_printf(&url, "/%.*s", SPAN_ARGS(part));
	buf_puts(&url, url.len == 0 ? "/" : "");
	return buf_take(&url);
}

/* fnmatch(3) has no "**", so in a pattern with one every star crosses slashes.
 */
static bool
rule_matches(struct span rule, const char *dir)
{
	rule.len -= span_ends(rule, "/");

	bool anywhere = span_starts(rule, "**/");

	rule = span_skip(rule, anywhere ? 3 : 0);

	bool has_slash = memchr(rule.data, '/', rule.len) != NULL;

	rule = span_skip(rule, span_starts(rule, "/"));

	auto_free char *pattern = xstrndup(rule.data, rule.len);
	int flags = strstr(pattern, "**") != NULL ? 0 : FNM_PATHNAME;

	if (!has_slash)
		return fnmatch(pattern, path_name(dir), 0) == 0;
	while (fnmatch(pattern, dir, flags) != 0) {
		if (!anywhere || (dir = strchr(dir, '/')) == NULL)
			return false;
		dir++;
	}
	return true;
}

void
source_apply_gitignore(struct span rules, const char *dir, bool *ignored)
{
	rules = span_skip(rules, span_starts(rules, "\xef\xbb\xbf") ? 3 : 0);
	for (struct span line; span_split(&rules, '\n', &line);) {
		bool negated = span_starts(line, "!");

		line = span_trim(span_skip(line, negated));
		if (line.len > 0 && line.data[0] != '#' &&
		    rule_matches(line, dir))
			*ignored = !negated;
	}
}
