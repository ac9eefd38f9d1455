/* A log in .logs: whole lines only, rotated, and reopened when it is lost. */
#ifndef ATLAS_RUNNER_LOGFILE_H
#define ATLAS_RUNNER_LOGFILE_H

#include "atlas/log/query.h"
#include "runner/logdir.h"

enum log_style {
	LOG_STAMPED,
	LOG_NO_BLANKS, /* stamped */
	LOG_RAW,
	LOG_RECORDS, /* JSON lines; smaller, and free of the runner's remarks */
};

struct logfile {
	struct logdir *dir;
	char *name;
	char *previous;
	enum log_style style;
	bool begun; /* in this run */
	int fd;
	off_t size;
	off_t checked_size; /* when its name last led to it */
	int64_t checked_ms; /* on clock_steady_ms() */
	uint64_t lost_lines;
};

struct logfile logfile_make(struct logdir *dir, const char *stem,
                            enum log_style style);
void logfile_free(struct logfile *log);

/* The present file becomes STEM.prev.log, and an empty one follows it. */
void logfile_rotate(struct logfile *log);

/* What goes before each line that is written now. It lives in space. */
struct span logfile_prefix(const struct logfile *log, enum stream stream,
                           char space[LINE_PREFIX_LEN]);

/* Lines that cannot be written are counted, and the log says so later. */
void logfile_write(struct logfile *log, struct span lines);

/* Call each second. */
void logfile_recover(struct logfile *log);

/* The last lines that this runner has written, within so many bytes. */
void logfile_tail(const struct logfile *log, size_t lines, size_t bytes,
                  struct log_records *records);

#endif
