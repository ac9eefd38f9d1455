/* What atlas init finds in a project that has no atlas.yaml. */
#ifndef ATLAS_CONFIG_DETECT_H
#define ATLAS_CONFIG_DETECT_H

#include "atlas/base/error.h"
#include "atlas/base/span.h"
#include "atlas/config/model.h"

/* Of each service, only name, command, port, autostart and oneshot are set. */
struct draft {
	const char *source; /* the file that it came from; NULL if none */
	bool uses_dotenv;
	struct service_config *services;
	size_t count;
	struct arena *arena;
};

#define auto_draft CLEANUP(draft_free)

void draft_free(struct draft *draft);

/* From the Procfile or package.json in a directory. To find neither is fine. */
bool draft_detect(struct draft *draft, int dir, struct error *err);

#endif
