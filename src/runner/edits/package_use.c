#include "runner/edits/package_use.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "atlas/base/path.h"

#include <fcntl.h>

#define MANIFEST_MAX (256 << 10)
#define SIBLINGS_MAX 200

static const char *const manifests[] = {
	"package.json", "pyproject.toml", "requirements.txt", "go.mod",
	"Cargo.toml",   "Gemfile",        "composer.json",    "mix.exs",
	"pom.xml",      "build.gradle",   "build.gradle.kts",
};

struct package_manifest {
	struct buf manifest;
	char *name; /* npm's, or else its directory's; NULL with no manifest */
};

static void
package_free(struct package_manifest *package)
{
	buf_free(&package->manifest);
	free(package->name);
}

#define auto_package CLEANUP(package_free)

static bool
package_read(struct package_manifest *package, const char *dir)
{
	for (size_t i = 0; i < ARRAY_LEN(manifests); i++) {
		auto_free char *path = xasprintf("%s/%s", dir, manifests[i]);
		auto_close int fd = open(path, O_RDONLY | O_NOFOLLOW |
		                                       O_NONBLOCK | O_CLOEXEC);

		if (fd >= 0)
			io_read_all(fd, MANIFEST_MAX, &package->manifest);
	}
	if (package->manifest.len == 0)
		return false;

	json_auto_t *json = json_loads(buf_string(&package->manifest),
	                               JSON_DISABLE_EOF_CHECK, NULL);
	const char *name = json_get_text(json, "name");

	package->name = xstrdup(name[0] != '\0' ? name : path_name(dir));
	return true;
}

static bool
mentions(struct package_manifest *package, const char *name)
{
	return ascii_mentions(buf_string(&package->manifest), name);
}

/* Whether the service uses a package in dir that in turn uses this one. */
static bool
uses_through(struct package_manifest *service, const char *dir,
             const char *name)
{
	auto_dir DIR *listing = opendir(dir);
	size_t count = 0;

	DIR_FOREACH(entry, listing) {
		auto_free char *path = xasprintf("%s/%s", dir, entry->d_name);
		auto_package struct package_manifest sibling = {0};

		if (count++ == SIBLINGS_MAX ||
		    (package_read(&sibling, path) &&
		     mentions(service, sibling.name) &&
		     mentions(&sibling, name)))
			return true;
	}
	return false;
}

enum package_use
package_use_of(const char *root, const char *service_dir, const char *file)
{
	auto_package struct package_manifest service = {0}, edited = {0};
	auto_free char *dir = xstrdup(file);

	if (!package_read(&service, service_dir))
		return PACKAGE_MAYBE_USED;
	do {
		*strrchr(dir, '/') = '\0';
		if (dir[0] == '\0' || path_within(root, dir) ||
		    path_within(service_dir, dir))
			return PACKAGE_MAYBE_USED;
	} while (!package_read(&edited, dir));
	*strrchr(dir, '/') = '\0';
	return mentions(&service, edited.name) ||
	                       uses_through(&service, dir, edited.name)
	               ? PACKAGE_USED
	               : PACKAGE_UNUSED;
}
