/* Carries a program's standard output and error to its log. */
#ifndef ATLAS_RUNNER_CAPTURE_H
#define ATLAS_RUNNER_CAPTURE_H

#include "atlas/base/callback.h"
#include "atlas/log/assemble.h"
#include "runner/process/logfile.h"

/* Gets one or more whole lines, as the log has them. */
typedef void capture_fn(void *context, struct span lines);

struct capture {
	struct logfile *log; /* or NULL */
	const struct secret_set *secrets;
	capture_fn *seen; /* or NULL */
	void *context;
	struct buf last_line; /* the start of the last that was not blank */
	struct capture_pipe {
		struct capture *capture;
		enum stream stream;
		int fd;
		bool widened;
		struct assembler *assembler;
		struct callback readable;
		struct callback idle;
	} pipes[2];
};

/* The caller sets the first four fields. */
void capture_init(struct capture *capture, struct event_base *loop);
void capture_free(struct capture *capture);

/* Makes the pipes, and gives their write ends for the caller to close. */
bool capture_open(struct capture *capture, int *out, int *err);

/* Logs all that has been written so far, unfinished lines too. */
void capture_flush(struct capture *capture);

/* The same, and closes the pipes. */
void capture_close(struct capture *capture);

/* Logs a line of the runner's own. */
void capture_say(struct capture *capture, const char *format, ...)
	PRINTF_LIKE(2);

#endif
