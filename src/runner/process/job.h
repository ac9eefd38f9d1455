/* A program run under a keeper, as the runner sees it. One tree at a time. */
#ifndef ATLAS_RUNNER_JOB_H
#define ATLAS_RUNNER_JOB_H

#include "atlas/base/json.h"
#include "atlas/base/proc_tree.h"
#include "atlas/confine/confine.h"
#include "atlas/log/mask_by_value.h"
#include "atlas/runner/keeper.h"
#include "runner/process/job_journal.h"
#include "runner/process/oom.h"
#include "runner/process/terminal.h"

#include <sys/queue.h>

/* What all of a runner's jobs share. */
struct jobs {
	struct event_base *loop;
	struct logger_client *logger;
	const struct secret_set *secrets;
	const struct confine_layers *layers;
	char *keeper_path;
	uint64_t open_files;
	struct oom_counter oom;
	struct tree inherited; /* children of the runner's that are no job's */
	LIST_HEAD(, job) live;
	bool leaving; /* the runner waits for nothing that it cannot stop */
	bool hurried; /* nothing gets time to stop */
	callback_fn *gone; /* called whenever a tree has ended */
	void *context;
};

struct job_owner {
	void *context;
	/*
	 * The program has ended by itself, and its output is logged. What it
	 * started may live on. Never called from within job_start().
	 */
	void (*exited)(void *context, int wait_status);
	bool judges_exits; /* it calls job_note_exit(); else any but 0 is a
	                      crash */
	callback_fn
		*ending; /* or NULL: comes before its last output is logged */
	callback_fn *output;  /* or NULL: output.report has changed */
	callback_fn *changed; /* or NULL: of leader, live or terminal.waits */
};

struct job_order {
	const char *label; /* names the keeper in ps(1) */
	const char *const *argv;
	/*
	 * Whose sandbox it runs in; argv is then a shell's, with -c. NULL only
	 * for atlas's own helpers, never for anything of the project's.
	 */
	const struct confine_subject *subject;
	json_t *environment;
	const char *dir;          /* NULL for the root */
	struct keeper_stop stop;  /* {0} for SIGTERM and the usual time */
	const char *stop_command; /* for when the runner has died; or NULL */
	bool release; /* what it leaves running is none of the runner's */
	const char *ready_log; /* or NULL */
	enum terminal_kind terminal;
};

#define JOB_IMMUNE "no permission to stop pid %d"

#define JOB_SHELL(command) ((const char *[]){"/bin/sh", "-c", (command), NULL})

/* The same with an array of strings, or NULL, as "$@". The caller frees it. */
const char **job_shell_with(const char *command, const json_t *args);

struct job {
	struct jobs *jobs;
	struct job_owner owner;
	struct output output;
	struct terminal terminal;
	struct job_journal journal;
	bool live;     /* something of its tree may be left */
	bool awaited;  /* owner.exited() is still to come */
	bool stopping; /* by job_stop() */
	bool killed;   /* the last stop came to SIGKILL */
	bool release;
	bool unstarted; /* the runner could not start a keeper */
	pid_t keeper;   /* 0 while live means that the keeper was killed */
	pid_t leader;   /* the program, while it runs */
	pid_t immune;   /* one that is being waited for, as no signal reaches it
	                 */
	struct keeper_stop stop;
	struct confinement *confinement; /* of the last start; or NULL */
	struct {
		char *text; /* what the sandbox seems to have withheld; or NULL
		             */
		uint32_t clues; /* the output's counts, when last looked at */
		uint64_t errors;
		int64_t logged_ms;
		struct callback pause;
	} refusal;
	int channel;
	struct callback report;
	struct callback deadline;
	LIST_ENTRY(job) link;
};

/* The caller sets loop, logger, secrets, gone and context. */
bool jobs_init(struct jobs *jobs, const struct project *project,
               struct error *err);
void jobs_free(struct jobs *jobs);

/* Call on SIGCHLD. */
void jobs_reap(struct jobs *jobs);

void job_init(struct job *job, struct jobs *jobs, struct output_target log,
              struct job_owner owner);
void job_free(struct job *job);

/* The job must not be live. Failure is logged, and counts as exit 127. */
void job_start(struct job *job, const struct job_order *order);

/* Begins to stop the tree, if need be. True once nothing is left of it. */
bool job_stop(struct job *job);
bool job_stop_by(struct job *job, struct keeper_stop rule);

/* Kills what is stopping now, and whatever is stopped later. */
void jobs_hurry(struct jobs *jobs);

/* The last line of its output, or "". */
const char *job_last_line(struct job *job);

/* The code in a wait status; -1 after a signal. */
int job_exit_code(int wait_status);

/* "exit 3: LAST LINE", or "killed by SIGKILL". The caller frees it. */
char *job_outcome(struct job *job, int wait_status);

#endif
