#include "confine/places.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "atlas/base/path.h"
#include "atlas/base/sha256.h"
#include "atlas/project/files.h"
#include "confine/path_table.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <pwd.h>
#include <sys/stat.h>

#define MANIFEST_MAX_BYTES (1 << 20)
#define NAME_CHARS \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* What tools take a variable to be if it is not set. */
static const struct {
	const char *name, *value;
} defaults[] = {
	{"XDG_CACHE_HOME", "~/.cache"},
	{"XDG_CONFIG_HOME", "~/.config"},
	{"XDG_DATA_HOME", "~/.local/share"},
	{"XDG_STATE_HOME", "~/.local/state"},
	{"npm_config_cache", "$NPM_CONFIG_CACHE"},
	{"NPM_CONFIG_CACHE", "~/.npm"},
	{"PNPM_HOME", "$XDG_DATA_HOME/pnpm"},
	{"BUN_INSTALL", "~/.bun"},
	{"GOPATH", "~/go"},
	{"CARGO_HOME", "~/.cargo"},
	{"GRADLE_USER_HOME", "~/.gradle"},
};

const char *
place_home(void)
{
	static char *home, *given;
	char *now = home_path(".");

	if (given == NULL || strcmp(given, now) != 0) {
		free(home);
		home = path_resolve("/", now);
	}
	free(given);
	given = now;
	return home;
}

const char *
place_login_home(void)
{
	static char *home;

	if (home == NULL) {
		const struct passwd *user = getpwuid(geteuid());

		home = path_resolve("/", user != NULL ? user->pw_dir : "/");
	}
	return strcmp(home, "/") != 0 && strcmp(home, place_home()) != 0 ? home
	                                                                 : NULL;
}

/* It may be "unix://PATH" or "unix:path=PATH,...", or a list of paths. */
static char *
path_in_variable(const char *name)
{
	const char *value = getenv(name);

	if (value != NULL && span_starts(span_of(value), "unix://"))
		value += strlen("unix://");
	else if (value != NULL && span_starts(span_of(value), "unix:path="))
		value += strlen("unix:path=");
	if (value != NULL && value[0] == '/')
		return xstrndup(value, strcspn(value, ":,"));
	for (size_t i = 0; i < ARRAY_LEN(defaults); i++)
		if (strcmp(defaults[i].name, name) == 0)
			return place_expand(defaults[i].value);
	return NULL;
}

char *
place_expand(const char *path)
{
	if (path[0] == '~' && (path[1] == '/' || path[1] == '\0'))
		return xasprintf("%s%s", place_home(), path + 1);
	if (path[0] != '$')
		return xstrdup(path);

	bool braced = path[1] == '{';
	const char *start = path + 1 + braced;
	const char *end = start + strspn(start, NAME_CHARS);
	auto_free char *name = xstrndup(start, (size_t)(end - start));
	auto_free char *value = path_in_variable(name);

	return value != NULL
	               ? xasprintf("%s%s", value, end + (braced && *end == '}'))
	               : NULL;
}

static void
add_matches(const char ***items, size_t *count, const char *path,
            struct arena **arena)
{
	const char *pattern = strrchr(path, '/') + 1;
	const char *parent = arena_text(arena, span_between(path, pattern));
	auto_dir DIR *dir = opendir(parent);

	DIR_FOREACH(entry, dir)
		if (fnmatch(pattern, entry->d_name, FNM_EXTMATCH) == 0)
			*array_push(*items, *count) = arena_printf(
				arena, "%s%s", parent, entry->d_name);
}

struct text_list
places_of(const char *list, struct arena **arena)
{
	auto_free const char **items = NULL;
	size_t count = 0;

	for (struct span word, rest = span_of(list);
	     span_split(&rest, ' ', &word);) {
		auto_free char *path = place_expand(arena_text(arena, word));

		if (path != NULL && memchr(word.data, '*', word.len) != NULL)
			add_matches(&items, &count, path, arena);
		else if (path != NULL)
			*array_push(items, count) =
				arena_text(arena, span_of(path));
	}

	struct text_list places = {arena_alloc(arena, count, sizeof(*items)),
	                           count};
	for (size_t i = 0; i < count; i++)
		places.items[i] = items[i];
	return places;
}

static bool
marks_workspace(int dir)
{
	for (const struct workspace_row *row = workspace_rows; row->name;
	     row++) {
		auto_close int fd = openat(dir, row->name,
		                           O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		auto_buf struct buf text = {0};

		if (fd >= 0 && io_read_all(fd, MANIFEST_MAX_BYTES, &text) &&
		    strstr(buf_string(&text), row->holding) != NULL)
			return true;
	}
	return false;
}

/* A home directory under git is no monorepo, and neither is /tmp. */
char *
place_workspace(const char *root)
{
	auto_free char *walk = xstrdup(root);
	char *found = xstrdup(root);

	for (char *dir = walk; !path_within(place_home(), dir);
	     dir = dirname(dir)) {
		auto_close int fd = open(dir, O_PATH | O_CLOEXEC);
		struct stat stat;

		if (fstat(fd, &stat) < 0 || (stat.st_mode & S_ISVTX) != 0 ||
		    (geteuid() != 0 && stat.st_uid != geteuid()))
			break;

		bool checkout = faccessat(fd, ".git", F_OK, 0) == 0;
		if (checkout || marks_workspace(fd)) {
			free(found);
			found = xstrdup(dir);
		}
		if (checkout)
			break;
	}
	return found;
}

struct project_id
place_id(const char *root)
{
	struct project_id id = {0};

	memcpy(id.text, sha256_hex(span_of(root)).text, sizeof(id.text) - 1);
	return id;
}

void
place_write(struct buf *out, const char *root, const char *path)
{
	const char *home = place_home();
	auto_free char *text = NULL;

	if (strcmp(path, root) == 0)
		text = xstrdup(".");
	else if (path_within(path, root) && path[strlen(root)] == '/')
		text = xstrdup(path + strlen(root) + 1);
	else if (strcmp(home, "/") != 0 && path_within(path, home))
		text = xasprintf("~%s", strcmp(path, home) != 0
		                                ? path + strlen(home)
		                                : "/");
	else
		text = xstrdup(path);
	if (text[strspn(text, NAME_CHARS "/.~+-")] == '\0')
		buf_puts(out, text);
	else
		json_write_string(out, span_of(text));
}
