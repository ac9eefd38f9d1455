/* An atlas.yaml worked out from a project's other files. See atlas-init(1). */
#ifndef ATLAS_CONFIG_IMPORT_H
#define ATLAS_CONFIG_IMPORT_H

#include "atlas/base/json.h"
#include "atlas/project/project.h"

struct import {
	struct buf yaml;    /* a valid configuration */
	struct buf account; /* lines on what was found, skipped and guessed */
	char *doubt;        /* why it must not run unread; or NULL */
	json_t *inputs;     /* as keys, the paths whose change may change it */
};

#define auto_import CLEANUP(import_free)

void import_free(struct import *import);

/* It opens files itself, and runs nothing. To find nothing is no failure. */
bool import_project(const struct project *project, struct import *import,
                    struct error *err);

/* The Compose files that it may choose from. NULL ends them. */
extern const char *const import_compose_files[];

#endif
