/* Hands the edits of a project, and requests for a check, to its services. */
#ifndef ATLAS_RUNNER_EDITS_H
#define ATLAS_RUNNER_EDITS_H

#include "runner/edits/edit_watch.h"

struct runner;

struct edits {
	struct edit_watch *watch; /* or NULL */
	/* The last request for a check, or -1 if none can come. */
	int64_t checked_us;
	/* The latest series of edits: when it began, and its last file. */
	int64_t begun_us;
	int64_t last_ms;
	char *file;
	uint64_t outputs[64]; /* hashes of paths that builds have written */
};

void edits_begin(struct runner *runner);

/* Watches the directories of the present definitions too. */
void edits_cover(struct runner *runner);
void edits_free(struct edits *edits);

/* Call each second. */
void edits_tick(struct runner *runner);

#endif
