/* Watches one service for its reaction machine, and carries out the decisions.
 */
#ifndef ATLAS_RUNNER_TRACKER_H
#define ATLAS_RUNNER_TRACKER_H

#include "runner/edits/lazy_fetch.h"
#include "runner/edits/reaction.h"
#include "runner/edits/recent_files.h"
#include "runner/health/prober.h"
#include "runner/lifecycle.h"

#include <sys/stat.h>

struct tracker_owner {
	void *context;
	struct job *job;
	struct prober *prober;
	const struct lifecycle *life;
	void (*tell)(void *context, struct life_event event);
};

struct tracker {
	struct runtime *runtime;
	struct tracker_owner owner;
	struct reaction_state state;
	struct activity activity;
	struct activity_change seen; /* since the last step */
	struct {
		uint64_t bytes;
		int64_t from_ms, to_ms;
	} last_write; /* the last look that found any */
	struct callback timer;
	bool following; /* a copy of the service is wanted, and runs */
	bool stepping;  /* it is counted in runtime->stepping */
	bool uses_inotify;
	unsigned published; /* what the status last said of it */
	int64_t idle_ms;    /* the last call of tracker_tick() */

	struct recent_files unloaded; /* edits that it has not reacted to */
	struct recent_files loaded;   /* that it has reloaded for */
	char *cause;                  /* the file that it last reloaded for */
	char *code_edit; /* the last file of its own code to change */
	char *stale; /* an edit that it will not see without a restart, or NULL
	              */
	char *ignored; /* the last file to which it did not react */
	char *dir;     /* where its last copy ran, or NULL */
	int64_t reloaded_us;
	int64_t mended_us; /* the same, but not for a first start or an
	                      automatic one */
	unsigned
		unasked_restarts; /* by its watcher, with no edit before them */
	bool watches_logs;
	int64_t parted_ms, parted_us; /* one moment, on both clocks */

	struct lazy_fetch fetch;
	bool probe_ended;
	enum check_result result;
};

struct file_edit {
	const char *path; /* absolute */
	struct stat file; /* all 0 if it has gone */
	ino_t dir_inode;
	bool is_entry_point; /* some service's command names it */
	bool derived;        /* a service seems to have written it */
};

void tracker_init(struct tracker *tracker, struct runtime *runtime,
                  struct tracker_owner owner);
void tracker_free(struct tracker *tracker);

/* Call before a spawn, and when the copy is no longer wanted. */
void tracker_begin(struct tracker *tracker);
void tracker_end(struct tracker *tracker);

/* The service has printed something, or has become ready. */
void tracker_notice(struct tracker *tracker);

/* Takes the result of prober_recheck(). */
void tracker_probed(struct tracker *tracker, enum check_result result);

/* Call each second. */
void tracker_tick(struct tracker *tracker);

/* Call first when files change. */
void tracker_look(struct tracker *tracker);

/* Whether it wrote as much to a disk at the time that the file changed. */
bool tracker_has_written(const struct tracker *tracker,
                         const struct stat *file);

void tracker_edited(struct tracker *tracker, const struct file_edit *edits,
                    size_t count, int64_t at_ms);

/* Probes the service as soon as it is quiet. */
void tracker_recheck(struct tracker *tracker);

/* Whether the service's command names the file. */
bool tracker_names(const struct tracker *tracker, const char *path);

/* A path as users see it: from the project's root, if it lies there. */
const char *tracker_short_path(const struct runtime *runtime, const char *path);

#endif
