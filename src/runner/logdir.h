/* The runner's hold on .logs, which it regains if .logs is deleted. */
#ifndef ATLAS_RUNNER_LOGDIR_H
#define ATLAS_RUNNER_LOGDIR_H

#include "atlas/base/buf.h"
#include "atlas/runner/runner_entry.h"

#include <sys/types.h>

struct logdir {
	const struct project *project;
	int fd;
	int lock;
	int root_lock;
	/* What went wrong lately. Times are on clock_steady_ms(), or 0. */
	struct error failure;
	int64_t failed_ms;
	bool needs_no_config; /* its stack can be inferred */
	int64_t lost_ms;      /* since when it is missing */
	int64_t recreated_ms;
	int64_t logger_lost_ms;
	uint64_t lost_lines;
};

#define LOGDIR_CLOSED ((struct logdir){.fd = -1, .lock = -1, .root_lock = -1})

/* Takes the project's lock. If a runner has it, err->code is EWOULDBLOCK. */
bool logdir_open(struct logdir *dir, const struct project *project,
                 struct error *err);
void logdir_close(struct logdir *dir);

/* Whether atlas.yaml and .logs have both gone. */
bool logdir_project_deleted(const struct logdir *dir);

/* Makes and locks .logs again if need be. False if that cannot be done yet. */
bool logdir_recover(struct logdir *dir);

/* Whether the name still leads to this open file. */
bool logdir_names(const struct logdir *dir, const char *name, int fd);

/*
 * The first opens a file, and makes it if it is missing or not a plain one; the
 * second always makes a new one. -1 and a problem on failure.
 */
int logdir_file(struct logdir *dir, const char *name, int flags);

/* Replaces a file in one step. */
void logdir_save(struct logdir *dir, const char *name, struct span text);

/*
 * The same for JSON that must get out on a full disk too. *kept, at first -1,
 * is the last file saved: it has room to spare and is then overwritten.
 */
void logdir_save_surely(struct logdir *dir, const char *name, struct buf *json,
                        int *kept);

/* Records that a write to the file failed with errno. */
void logdir_failed(struct logdir *dir, const char *name);

/* Records a failure of the logger's, and how many more lines it has lost. */
void logdir_lost_lines(struct logdir *dir, const char *why, int code,
                       uint64_t lines);

/* Appends what has gone wrong lately, if anything has. */
void logdir_problem(const struct logdir *dir, struct buf *out);

#endif
