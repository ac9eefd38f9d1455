/* The files that the runner reads only once, and whether they have changed. */
#ifndef ATLAS_RUNNER_CONFIG_WATCH_H
#define ATLAS_RUNNER_CONFIG_WATCH_H

#include "atlas/base/buf.h"
#include "atlas/config/model.h"

struct sources {
	struct source {
		const char *path; /* from the working directory */
		int64_t modified_ns;
	} * items;
	size_t count;
};

/* The config must outlast the result. */
struct sources sources_of(const struct config *config);
void sources_free(struct sources *sources);

/* Adds a sentence to a list of problems, if one of them has changed. */
void sources_problem(const struct sources *sources, struct buf *out);

#endif
