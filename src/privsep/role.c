#include "atlas/privsep/role.h"
#include "atlas/base/alloc.h"
#include "atlas/project/names.h"

#include <libgen.h>
#include <sys/stat.h>

void
role_reach_project(const struct role *role, struct reach *reach,
                   uint64_t access)
{
	static const char *const linkable[] = {NAME_LOGS, NAME_CONFIG,
	                                       NAME_LOCAL_CONFIG};
	const struct project *project = role->project;

	reach_path(reach, project->root, access);
	for (size_t i = 0; i < ARRAY_LEN(linkable); i++) {
		auto_free char *path =
			xasprintf("%s/%s", project->root, linkable[i]);
		struct stat link;

		if (lstat(path, &link) < 0 || !S_ISLNK(link.st_mode))
			continue;

		/* Rules bind to inodes, and the target may be made anew. */
		auto_free char *target = realpath(path, NULL);
		if (target != NULL)
			reach_path(reach, dirname(target), access);
	}
}
