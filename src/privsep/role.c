#include "atlas/privsep/role.h"
#include "atlas/base/alloc.h"
#include "atlas/project/names.h"

#include <libgen.h>
#include <sys/stat.h>
#include <time.h>

/* Where a name in the project links to. NULL if it is no link. */
static char *
link_target(const struct project *project, const char *name)
{
	auto_free char *path = xasprintf("%s/%s", project->root, name);
	struct stat link;

	return lstat(path, &link) == 0 && S_ISLNK(link.st_mode)
	               ? realpath(path, NULL)
	               : NULL;
}

/*
 * Rules bind to inodes, so one for .logs or atlas.yaml would lapse when that is
 * made anew. Hence the whole root.
 */
void
role_reach_project(const struct role *role, struct reach *reach,
                   uint64_t access)
{
	auto_free char *logs = link_target(role->project, NAME_LOGS);

	reach_path(reach, role->project->root, access);
	if (logs != NULL)
		reach_path(reach, logs, access);
}

static void
reach_config(const struct role *role, struct reach *reach)
{
	static const char *const names[] = {NAME_CONFIG, NAME_LOCAL_CONFIG};

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		auto_free char *target = link_target(role->project, names[i]);

		/* The directory, as editors replace the file. */
		if (target != NULL && (span_ends(span_of(target), ".yaml") ||
		                       span_ends(span_of(target), ".yml")))
			reach_path(reach, dirname(target), ACCESS_READ);
	}
}

void
reach_time_zone(struct reach *reach)
{
	const char *zones = getenv("TZDIR"), *zone = getenv("TZ");

	/*
	 * With TZ unset, mktime() reads the zone file again each time, and
	 * turns to UTC once it cannot.
	 */
	if (zone == NULL)
		zone = ":/etc/localtime";
	setenv("TZ", zone, 0);
	reach_file(reach, zone + (zone[0] == ':'));
	reach_path(reach, zones != NULL ? zones : "/usr/share/zoneinfo",
	           ACCESS_READ);
}

void
role_reach_reading(const struct role *role, struct reach *reach)
{
	reach_time_zone(reach);
	role_reach_project(role, reach, ACCESS_READ | ACCESS_LIST);
	reach_config(role, reach);
	reach_path(reach, "/proc", ACCESS_READ);
}

bool
viewer_confine(const struct project *project, struct error *err)
{
	static bool confined;
	auto_reach struct reach reach = {0};

	if (confined)
		return true;
	role_reach_reading(&(struct role){.project = project}, &reach);
	reach_path(&reach, "/usr/lib/locale", ACCESS_READ);
	tzset();
	return confined = sandbox_enter(&viewer_policy, &reach, err);
}
