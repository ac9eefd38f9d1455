/* Has a server that compiles on demand compile what was edited, before a probe.
 */
#ifndef ATLAS_RUNNER_LAZY_FETCH_H
#define ATLAS_RUNNER_LAZY_FETCH_H

#include "runner/edits/recent_files.h"
#include "runner/health/prober.h"

struct lazy_fetch {
	struct prober *prober;
	struct job *job; /* the service's */
	struct recent_files urls;
	/* Those that the server passes on unread, until they are seen to parse.
	 */
	struct recent_files scripts;
	bool parse_due; /* errors have been cleared since they were parsed */
	bool parsing;
	bool unparsed; /* the last attempt could not tell */

	struct check check;
	size_t fetched;   /* how many of the URLs, in the present probe */
	int64_t began_us; /* that probe */
	char *text;       /* the check's URL or command */
};

void lazy_fetch_init(struct lazy_fetch *fetch, struct jobs *jobs,
                     struct prober *prober, struct job *job);
void lazy_fetch_free(struct lazy_fetch *fetch);

/* Notes the path of a URL whose file has changed, or has gone. */
void lazy_fetch_note(struct lazy_fetch *fetch, const char *path, bool gone,
                     bool unread);

/* Fetches them all, and then calls prober_recheck(). */
void lazy_fetch_run(struct lazy_fetch *fetch);
void lazy_fetch_cancel(struct lazy_fetch *fetch);

#endif
