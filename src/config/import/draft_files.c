#include "config/import/draft_files.h"
#include "atlas/base/alloc.h"
#include "atlas/base/glob.h"
#include "atlas/base/invisible.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "atlas/base/utf8.h"
#include "atlas/config/config.h"
#include "atlas/config/dotenv.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "config/document.h"

#include <fcntl.h>
#include <sys/stat.h>

#define LISTED_MAX 2000 /* in one directory */
#define WALKED_MAX 5000 /* directories, in search of members */
#define NOT_THE_PROJECTS \
	" node_modules vendor venv env target dist build __pycache__ tmp "

static bool
is_inside(const struct draft *draft, int fd)
{
	auto_free char *real = realpath(io_fd_path(fd).text, NULL);
	const char *root = draft->project->root;

	if (real == NULL || !path_within(real, root))
		return false;

	const char *inside = path_inside(root, real);

	return inside == NULL || !span_starts(span_of(inside), NAME_LOGS "/");
}

/* Returns -1 with errno set; *why is set if it is we who refuse. */
static int
open_inside(const struct draft *draft, const char *path, mode_t type,
            const char **why)
{
	auto_close int node =
		openat(draft->project->fd, path[0] != '\0' ? path : ".",
	               O_PATH | O_CLOEXEC);
	struct stat file, root;

	*why = NULL;
	if (node < 0 || fstat(node, &file) < 0 ||
	    fstat(draft->project->fd, &root) < 0)
		return -1;
	if ((file.st_mode & S_IFMT) != type)
		*why = "it is not a regular file";
	else if (!is_inside(draft, node))
		*why = "it links to a file outside the project";
	else if (!files_trusted_owner(file.st_uid) &&
	         file.st_uid != root.st_uid && (root.st_mode & S_IWOTH))
		*why = "it belongs to another user";
	return *why == NULL ? open(io_fd_path(node).text, O_RDONLY | O_CLOEXEC)
	                    : -1;
}

/* NULL with *why NULL if there is no such file. */
static const char *
read_text(struct draft *draft, const char *path, const char **why)
{
	auto_close int fd = open_inside(draft, path, S_IFREG, why);
	auto_buf struct buf bytes = {0};

	if (fd < 0 || !io_read_all(fd, CONFIG_MAX_BYTES, &bytes)) {
		if (*why == NULL && errno != ENOENT && errno != ENOTDIR)
			*why = strerror(errno);
		return NULL;
	}

	struct span text = without_bom(buf_span(&bytes));

	if (memchr(text.data, '\0', text.len) == NULL)
		return draft_text(draft, text);
	*why = "save it as UTF-8 text";
	return NULL;
}

bool
draft_exists(struct draft *draft, const char *dir, const char *name)
{
	return faccessat(draft->project->fd, draft_path(draft, dir, name), F_OK,
	                 0) == 0;
}

const char *
draft_first(struct draft *draft, const char *dir, const char *names)
{
	for (struct span name, rest = span_of(names);
	     span_split(&rest, ' ', &name);)
		if (draft_exists(draft, dir, draft_text(draft, name)))
			return draft_text(draft, name);
	return NULL;
}

const char *
draft_peek(struct draft *draft, const char *dir, const char *name)
{
	const char *why;

	return read_text(draft, draft_path(draft, dir, name), &why);
}

const char *
draft_read(struct draft *draft, const char *dir, const char *name)
{
	const char *path = draft_path(draft, dir, name), *why;
	const char *text = read_text(draft, path, &why);

	if (text != NULL && !utf8_is_valid(span_of(text)))
		why = "save it as UTF-8 text";
	if (text != NULL || why != NULL)
		json_object_set_new(draft->inputs, path, json_true());
	if (why != NULL)
		draft_fail(draft, path, why);
	return why == NULL ? text : NULL;
}

json_t *
draft_read_json(struct draft *draft, const char *dir, const char *name)
{
	const char *text = draft_read(draft, dir, name);
	json_error_t problem;

	if (text == NULL)
		return NULL;

	json_t *value = json_loads(text, JSON_DECODE_INT_AS_REAL, &problem);

	if (value == NULL)
		draft_fail(draft, draft_path(draft, dir, name),
		           draft_printf(draft, "invalid JSON at line %d",
		                        problem.line));
	return draft_keep(draft, value);
}

static json_t *
value_of(const struct node *node)
{
	if (node->kind == NODE_NULL)
		return json_null();
	if (node->kind == NODE_TEXT)
		return json_from_text(node->text);

	json_t *value = node->kind == NODE_MAP ? json_object() : json_array();

	for (size_t i = 0; i < node->count; i++) {
		const struct entry *entry = &node->entries[i];

		if (node->kind == NODE_MAP)
			json_object_set_new(value, entry->key,
			                    value_of(entry->value));
		else
			json_array_append_new(value, value_of(entry->value));
	}
	return value;
}

json_t *
draft_read_yaml(struct draft *draft, const char *dir, const char *name)
{
	const char *text = draft_read(draft, dir, name);
	auto_report struct report report = {0};

	if (text == NULL)
		return NULL;

	const struct node *root =
		document_parse(span_of(text), false, &draft->arena, &report);

	if (root != NULL)
		return draft_keep(draft, value_of(root));
	draft_fail(draft, draft_path(draft, dir, name),
	           draft_printf(draft, "invalid YAML at line %zu",
	                        report.errors.items[0].position.line));
	return NULL;
}

const char *
draft_dotenv(struct draft *draft, const char *path, const char *name)
{
	const char *text = draft_peek(draft, "", path);
	auto_error struct error err = {0};
	auto_dotenv struct dotenv env = {0};

	if (text == NULL || !dotenv_parse(&env, path, span_of(text), &err))
		return NULL;
	for (size_t i = env.count; i-- > 0;)
		if (strcmp(env.entries[i].name, name) == 0)
			return draft_text(draft, span_of(env.entries[i].value));
	return NULL;
}

struct path_listing {
	struct draft *draft;
	const char *dir;
	const char *suffix; /* NULL for directories */
	struct text_list found;
};

static bool
is_own_directory(struct draft *draft, const char *path)
{
	auto_free char *word = xasprintf(" %s ", basename(path));
	struct stat info;

	return strstr(NOT_THE_PROJECTS, word) == NULL &&
	       fstatat(draft->project->fd, path, &info, AT_SYMLINK_NOFOLLOW) ==
	               0 &&
	       S_ISDIR(info.st_mode) && !draft_exists(draft, path, ".git/HEAD");
}

static bool
list_entry(void *context, const char *name)
{
	struct path_listing *listing = context;
	const char *path = draft_path(listing->draft, listing->dir, name);

	if (name[0] != '.' && utf8_is_valid(span_of(name)) &&
	    (listing->suffix != NULL ? span_ends(span_of(name), listing->suffix)
	                             : is_own_directory(listing->draft, path)))
		*array_push(listing->found.items, listing->found.count) = path;
	return listing->found.count < LISTED_MAX;
}

/* Takes over paths. */
static struct text_list
keep_sorted(struct draft *draft, struct text_list paths)
{
	struct text_list kept = {
		arena_alloc(&draft->arena, paths.count, sizeof(*paths.items)),
		paths.count};

	for (size_t i = 0; i < paths.count; i++)
		kept.items[i] = paths.items[i];
	qsort(kept.items, kept.count, sizeof(*kept.items), compare_strings);
	free(paths.items);
	return kept;
}

struct text_list
draft_files(struct draft *draft, const char *dir, const char *suffix)
{
	struct path_listing listing = {draft, dir, suffix, {0}};
	const char *why;
	auto_close int fd = open_inside(draft, dir, S_IFDIR, &why);

	if (fd >= 0)
		io_list(fd, list_entry, &listing);
	return keep_sorted(draft, listing.found);
}

struct text_list
draft_directories(struct draft *draft, const char *dir)
{
	return draft_files(draft, dir, NULL);
}

struct text_list
draft_members(struct draft *draft, const char *dir, const json_t *patterns,
              const char *manifest)
{
	struct globs wanted = {0}, excluded = {0};
	struct text_list queue = {0}, members = {0};
	const json_t *item;
	size_t index;

	json_array_foreach(patterns, index, item) {
		const char *pattern = json_string_value(item);

		if (pattern != NULL && index < CONFIG_MAX_ENTRIES)
			globs_add(pattern[0] == '!' ? &excluded : &wanted,
			          draft_path(draft,
			                     draft_path(draft, dir,
			                                pattern + (pattern[0] ==
			                                           '!')),
			                     manifest));
	}
	*array_push(queue.items, queue.count) = dir;
	for (size_t i = 0; i < queue.count && i < WALKED_MAX; i++) {
		struct text_list below =
			draft_directories(draft, queue.items[i]);

		for (size_t j = 0; j < below.count; j++) {
			const char *sub = below.items[j];
			const char *path = draft_path(draft, sub, manifest);

			if (globs_match(&wanted, path) &&
			    !globs_match(&excluded, path) &&
			    draft_exists(draft, "", path))
				*array_push(members.items, members.count) = sub;
			if (globs_reach(&wanted, sub))
				*array_push(queue.items, queue.count) = sub;
		}
	}
	globs_free(&wanted);
	globs_free(&excluded);
	free(queue.items);
	return keep_sorted(draft, members);
}
