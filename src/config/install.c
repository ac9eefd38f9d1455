/*
 * The automatic install must leave a project no worse off if it fails. So it
 * uses only commands that update node_modules in place and write no lockfile.
 */
#include "atlas/config/install.h"
#include "atlas/base/invisible.h"
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "atlas/project/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MANIFEST "package.json"
#define MANIFEST_MAX_BYTES (4 << 20)
#define MODULES "node_modules"
#define MARKER ".atlas-installed"
#define NPM_UPDATE "npm install --no-save --no-audit --no-fund"

static const struct package_manager {
	const char *name;
	const char *lockfiles[3];
	const char *receipts[3]; /* what it leaves after an install */
	const char *with_lockfile, *without;
} managers[] = {
	{
		.name = "bun",
		.lockfiles = {"bun.lock", "bun.lockb"},
		.with_lockfile = "bun install --no-save",
		.without = "bun install --no-save",
	},
	{
		.name = "pnpm",
		.lockfiles = {"pnpm-lock.yaml"},
		.receipts = {MODULES "/.modules.yaml"},
		.with_lockfile = "pnpm install --frozen-lockfile",
		.without = "pnpm install --no-lockfile",
	},
	{
		.name = "yarn",
		.lockfiles = {"yarn.lock"},
		.receipts = {MODULES "/.yarn-integrity",
                             ".yarn/install-state.gz"},
		.with_lockfile = "yarn install --frozen-lockfile",
		.without = "yarn install",
	},
	{
		.name = "npm",
		.lockfiles = {"package-lock.json", "npm-shrinkwrap.json"},
		.receipts = {MODULES "/.package-lock.json"},
		.with_lockfile = NPM_UPDATE,
		.without = NPM_UPDATE,
	},
};
#define MANAGERS_END (managers + ARRAY_LEN(managers))
#define NPM (MANAGERS_END - 1)

/* The directory whose lockfile and node_modules serve a package. */
struct install_site {
	int dir;
	bool above; /* it is the root of a workspace that holds the package */
	const struct package_manager *manager;
};

static void
site_free(struct install_site *site)
{
	cleanup_close(&site->dir);
}

/* When the newest of some files was modified; -1 if none exists. */
static int64_t
newest(int dir, const char *const *names)
{
	int64_t latest = -1;

	for (struct stat stat; *names != NULL; names++)
		if (fstatat(dir, *names, &stat, 0) == 0) {
			int64_t ns = stat.st_mtim.tv_sec * 1000000000 +
			             stat.st_mtim.tv_nsec;

			latest = ns > latest ? ns : latest;
		}
	return latest;
}

static bool
exists(int dir, const char *name)
{
	return faccessat(dir, name, F_OK, 0) == 0;
}

static json_t *
read_manifest(int dir)
{
	auto_buf struct buf bytes = {0};

	if (!io_read_file(dir, MANIFEST, MANIFEST_MAX_BYTES, &bytes))
		return NULL;

	struct span text = without_bom(buf_span(&bytes));

	return json_loadb(text.data, text.len, 0, NULL);
}

static const struct package_manager *
last_used(int dir)
{
	const struct package_manager *found = NULL;
	int64_t latest = -1;

	for (const struct package_manager *m = managers; m < MANAGERS_END; m++)
		if (newest(dir, m->receipts) > latest) {
			latest = newest(dir, m->receipts);
			found = m;
		}
	return found;
}

/* By packageManager, else by the lockfile; of several, by the last install. */
static const struct package_manager *
named_in(int dir, const json_t *manifest)
{
	struct span declared =
		span_of(json_get_text(manifest, "packageManager"));
	const struct package_manager *m, *used = last_used(dir);

	for (m = managers; m < MANAGERS_END; m++)
		if (span_starts(declared, m->name))
			return m;
	if (used != NULL && newest(dir, used->lockfiles) >= 0)
		return used;
	for (m = managers; m < MANAGERS_END; m++)
		if (newest(dir, m->lockfiles) >= 0)
			return m;
	return exists(dir, "pnpm-workspace.yaml") ? &managers[1] : NULL;
}

/* -1 at the top of the repository, or of what the user and root own. */
static int
open_parent(int dir)
{
	auto_close int parent =
		openat(dir, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat here, there;

	if (exists(dir, ".git") || fstat(dir, &here) < 0 ||
	    fstat(parent, &there) < 0 ||
	    (here.st_ino == there.st_ino && here.st_dev == there.st_dev) ||
	    !files_trusted_owner(there.st_uid) || (there.st_mode & S_IWOTH))
		return -1;
	return steal_fd(&parent);
}

static struct install_site
find_site(int package)
{
	struct install_site site = {.dir = fcntl(package, F_DUPFD_CLOEXEC, 0)};
	auto_close int dir = fcntl(package, F_DUPFD_CLOEXEC, 0);

	for (bool above = false; dir >= 0; above = true) {
		json_auto_t *manifest = read_manifest(dir);
		const struct package_manager *manager = named_in(dir, manifest);
		bool is_workspace =
			json_object_get(manifest, "workspaces") != NULL ||
			exists(dir, "pnpm-workspace.yaml");

		if (site.manager == NULL && manifest != NULL)
			site.manager = manager;
		if (is_workspace) {
			cleanup_close(&site.dir);
			site.dir = steal_fd(&dir);
			site.above = above;
			site.manager = manager != NULL ? manager : site.manager;
			break;
		}
		if (site.manager != NULL &&
		    newest(dir, site.manager->lockfiles) >= 0)
			break;

		int parent = open_parent(dir);

		cleanup_close(&dir);
		dir = parent;
	}
	if (site.manager == NULL)
		site.manager = last_used(site.dir);
	if (site.manager == NULL)
		site.manager = NPM;
	return site;
}

const char *
install_manager(int dir)
{
	CLEANUP(site_free) struct install_site site = find_site(dir);

	return site.manager->name;
}

const char *
install_in_place(int dir)
{
	CLEANUP(site_free) struct install_site site = find_site(dir);

	return newest(site.dir, site.manager->lockfiles) >= 0
	               ? site.manager->with_lockfile
	               : site.manager->without;
}

static bool
has_modules(int dir)
{
	auto_dir DIR *modules = dir_open_at(dir, MODULES);

	DIR_FOREACH(entry, modules)
		if (entry->d_name[0] != '.')
			return true;
	return false;
}

/* A failed install may touch node_modules, so its own time comes last. */
static bool
is_stale(const struct install_site *site)
{
	int64_t installed =
		newest(site->dir, (const char *[]){MODULES "/" MARKER, NULL});
	int64_t receipt = newest(site->dir, site->manager->receipts);

	if (!exists(site->dir, MODULES) && !exists(site->dir, ".pnp.cjs"))
		return true;
	if (receipt > installed)
		installed = receipt;
	if (installed < 0 && has_modules(site->dir))
		installed = newest(site->dir, (const char *[]){MODULES, NULL});
	return installed < 0 ||
	       newest(site->dir, site->manager->lockfiles) > installed;
}

static bool
names_packages(const json_t *manifest)
{
	return json_object_size(json_object_get(manifest, "dependencies")) >
	               0 ||
	       json_object_size(json_object_get(manifest, "devDependencies")) >
	               0 ||
	       json_object_get(manifest, "workspaces") != NULL;
}

static const char *
detect(const struct install_site *site, int root)
{
	const struct package_manager *manager = site->manager;
	const struct package_manager *used = last_used(site->dir);
	bool empty = !has_modules(site->dir);
	json_auto_t *manifest = read_manifest(root);

	/* One manager throws away what another has installed. */
	if (!exists(root, MANIFEST) ||
	    (!empty && used != NULL && used != manager &&
	     manager->receipts[0] != NULL))
		return NULL;
	if (newest(site->dir, manager->lockfiles) < 0)
		return names_packages(manifest) ||
		                       exists(root, "pnpm-workspace.yaml")
		               ? manager->without
		               : NULL;
	/* This one begins by emptying node_modules. */
	if (manager == NPM && empty && !site->above)
		return "npm ci";
	return manager->with_lockfile;
}

const char *
install_command(const struct config *config, int root, bool *mark)
{
	CLEANUP(site_free) struct install_site site = find_site(root);
	const char *command = config->pre_command != NULL ? config->pre_command
	                                                  : detect(&site, root);

	*mark = config->pre_command == NULL ||
	        config->pre_command_when == PRE_COMMAND_LOCKFILE;
	if (command == NULL || command[0] == '\0' ||
	    (*mark && !is_stale(&site)))
		return NULL;
	return command;
}

void
install_mark(int root)
{
	CLEANUP(site_free) struct install_site site = find_site(root);
	auto_close int modules =
		openat(site.dir, MODULES,
	               O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	auto_close int fd = openat(
		modules, MARKER,
		O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);

	if (fd >= 0)
		futimens(fd, NULL);
}
