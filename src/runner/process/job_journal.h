/* Tells a job's journal why its program starts and stops, and how it ends. */
#ifndef ATLAS_RUNNER_JOB_JOURNAL_H
#define ATLAS_RUNNER_JOB_JOURNAL_H

#include "atlas/base/json.h"
#include "atlas/log/journal.h"

struct job;

struct job_journal {
	bool has_runs; /* job_note_start() is called for each copy */
	bool open;     /* the log's latest run is that of the last copy */
	bool stopping;
	struct journal_event next; /* the cause of its next stop and start */
	enum journal_cause stop_cause; /* of the stop in progress */
	uint32_t restarts; /* automatic ones that led to this copy */
	int64_t started_ms;
	struct journal_event exit;       /* time_us is 0 until this copy's */
	struct journal_event last_crash; /* if its crashed is set */
};

/* Says why it is next stopped or started. detail may be NULL. */
void job_set_cause(struct job *job, enum journal_cause cause,
                   const char *detail);

/* Begins a new run in its log. */
void job_note_start(struct job *job);

/* What it prints from now on is no error. It may be said more than once. */
void job_note_stop(struct job *job);

void job_note(struct job *job, enum journal_type type);

/* Journals the exit that its owner was last told of. */
void job_note_exit(struct job *job, bool crashed);

/* Its program has died under a watcher. wait_status is 0 if it is not known. */
void job_note_watched_crash(struct job *job, int wait_status);

/* The status's last_crash, or NULL if there has been none. */
json_t *job_last_crash(const struct job *job);

/* For job.c. The last is called for each copy at least once. */
void job_journal_spawned(struct job *job);
void job_journal_exited(struct job *job, int wait_status);

#endif
