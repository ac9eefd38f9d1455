#include "atlas/project/project.h"
#include "atlas/base/alloc.h"
#include "atlas/base/path.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "atlas/project/owner_trust.h"
#include "atlas/project/worktree.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

static char *
path_in(const char *dir, const char *name)
{
	return xasprintf("%s/%s", strcmp(dir, "/") == 0 ? "" : dir, name);
}

static bool
holds(const char *dir, const char *name)
{
	auto_free char *path = path_in(dir, name);
	struct stat unused;

	return lstat(path, &unused) == 0;
}

static bool
holds_config(const char *dir)
{
	return holds(dir, NAME_CONFIG);
}

/* The file, if there is one, and what it links to. */
static bool
check_owner(const char *dir, const char *name, struct error *err)
{
	auto_free char *path = path_in(dir, name);
	struct stat link, target;

	if (lstat(path, &link) < 0)
		return true;
	if (stat(path, &target) < 0)
		target = link;
	if (trust_covers(dir, link.st_uid) && trust_covers(dir, target.st_uid))
		return true;
	error_of_kind(err, ERROR_FOREIGN,
	              "%s belongs to another user; if you trust it, name its "
	              "directory with --dir%s",
	              path,
	              geteuid() == 0 ? ", or run '" PROGRAM " setup' there"
	                             : "");
	err->subject = xstrdup(dir);
	return false;
}

/* What makes dir a project's root, or NULL. */
static const char *
root_mark(const char *dir)
{
	return holds_config(dir)                         ? NAME_CONFIG
	       : holds(dir, NAME_LOGS "/" NAME_INFERRED) ? NAME_LOGS
	                                                 : NULL;
}

/* A file from which a stack might be inferred, or NULL. */
static const char *
manifest_in(const char *dir)
{
	static const char *const names[] = {
		"package.json",   "Procfile",
		"Procfile.dev",   "process-compose.yaml",
		"mprocs.yaml",    "manage.py",
		"pyproject.toml", "Gemfile",
		"artisan",        "go.mod",
		"Cargo.toml",
	};

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (holds(dir, names[i]))
			return names[i];
	return NULL;
}

/* The nearest of start and its ancestors, up to top, that has a mark. */
static char *
find_upwards(const char *start, const char *top,
             const char *(*mark_of)(const char *dir))
{
	auto_free char *walk = xstrdup(start);

	for (char *dir = walk;; dir = dirname(dir)) {
		if (mark_of(dir) != NULL)
			return xstrdup(dir);
		if (strcmp(dir, top) == 0 || strcmp(dir, "/") == 0)
			return NULL;
	}
}

/* A linked worktree is a project of its own, also inside another checkout. */
static char *
discover(const char *start, struct error *err)
{
	auto_worktree struct worktree checkout = worktree_find(start);
	auto_free char *dir = find_upwards(
		start, checkout.common_dir != NULL ? checkout.top : "/",
		root_mark);

	/* A stack without a file does not claim the repositories below it. */
	if (dir != NULL && !holds_config(dir) && checkout.top != NULL &&
	    strlen(dir) < strlen(checkout.top))
		free(steal(&dir));
	if (dir == NULL && checkout.top != NULL && !holds(start, NAME_LOGS))
		dir = find_upwards(start, checkout.top, manifest_in);
	if (dir == NULL)
		dir = xstrdup(start);

	const char *mark = root_mark(dir);

	if (mark == NULL)
		mark = manifest_in(dir);
	if (mark != NULL && (!check_owner(dir, mark, err) ||
	                     !check_owner(dir, NAME_LOCAL_CONFIG, err)))
		return NULL;
	return steal(&dir);
}

struct project *
project_find(const char *dir, struct error *err)
{
	auto_free char *start = realpath(dir != NULL ? dir : ".", NULL);
	if (start == NULL) {
		error_sys(err, "cannot find the project directory %s",
		          dir != NULL ? dir : ".");
		return NULL;
	}

	auto_free char *root =
		dir != NULL ? steal(&start) : discover(start, err);
	if (root == NULL)
		return NULL;

	int fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0) {
		error_sys(err, "cannot open the project directory %s", root);
		return NULL;
	}

	struct project *project = xmalloc(sizeof(*project));
	*project = (struct project){
		.root = steal(&root), .fd = fd, .open = files_open};
	return project;
}

bool
project_is_nowhere(const struct project *project)
{
	auto_free char *named = home_path("");
	auto_free char *home = realpath(named, NULL);

	return root_mark(project->root) == NULL &&
	       (strcmp(project->root, "/") == 0 ||
	        (home != NULL && strcmp(project->root, home) == 0));
}

struct project *
project_among(struct span dirs, struct error *err)
{
	auto_project struct project *first = NULL;

	for (struct span dir; span_split(&dirs, '\0', &dir);) {
		auto_free char *path = xstrndup(dir.data, dir.len);

		if (chdir(path) < 0)
			continue;

		auto_project struct project *project = project_find(NULL, err);

		if (project == NULL || root_mark(project->root) != NULL)
			return steal(&project);
		if (first == NULL)
			first = steal(&project);
	}
	return steal(&first);
}

void
project_free(struct project **project)
{
	if (*project == NULL)
		return;
	cleanup_close(&(*project)->fd);
	free((*project)->root);
	free(steal(project));
}

/* Those up to fetched have been opened. One that is used loses its name. */
static __thread struct {
	struct opening *items;
	size_t count, fetched;
} expected;

void
project_expect(const struct project *project, enum project_file file,
               char *name)
{
	if (project->open_many == NULL ||
	    expected.count - expected.fetched == PROJECT_EXPECTED_MAX)
		free(name);
	else
		*array_push(expected.items, expected.count) = (struct opening){
			.file = file,
			.name = name != NULL ? name : xstrdup(""),
			.fd = -1};
}

size_t
project_expect_begin(void)
{
	return expected.count;
}

void
project_expect_end(const size_t *begun)
{
	while (expected.count > *begun) {
		struct opening *opening = &expected.items[--expected.count];

		free(opening->name);
		cleanup_close(&opening->fd);
	}
	if (expected.fetched > expected.count)
		expected.fetched = expected.count;
	if (expected.count == 0)
		free(steal(&expected.items));
}

static struct opening *
take_expected(const struct project *project, enum project_file file,
              const char *name)
{
	for (size_t i = expected.count; i-- > 0;) {
		struct opening *opening = &expected.items[i];

		if (opening->name == NULL || opening->file != file ||
		    strcmp(opening->name, name) != 0)
			continue;
		if (i >= expected.fetched) {
			project->open_many(expected.items + expected.fetched,
			                   expected.count - expected.fetched);
			expected.fetched = expected.count;
		}
		free(steal(&opening->name));
		return opening;
	}
	return NULL;
}

int
project_open(const struct project *project, enum project_file file,
             const char *name, struct file_info *info, struct error *err)
{
	struct file_info unused;

	name = name != NULL ? name : "";
	info = info != NULL ? info : &unused;

	struct opening *opening = take_expected(project, file, name);

	/* Asking again gives the reason for any other failure. */
	if (opening == NULL || (opening->fd < 0 && opening->err.code != ENOENT))
		return project->open(project, file, name, info, err);
	*info = opening->info;
	if (opening->fd < 0)
		error_format(err, ENOENT, "cannot open %s", name);
	return steal_fd(&opening->fd);
}
