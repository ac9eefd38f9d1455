#include "atlas/privsep/viewer.h"
#include "atlas/privsep/role.h"

#include <time.h>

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
