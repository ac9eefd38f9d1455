/*
 * A program's output, as the runner sees it. The runner never reads the
 * streams. It holds them open so that they outlast any one logger.
 */
#ifndef ATLAS_RUNNER_OUTPUT_H
#define ATLAS_RUNNER_OUTPUT_H

#include "atlas/log/journal.h"
#include "runner/process/logger_client.h"

/* Where the output goes. {0} is nowhere. */
struct output_target {
	enum log_style style;
	const char *stem;
	const char *name; /* for subscribers; NULL for the stem */
};

/* It must not move. */
struct output {
	struct logger_client *logger;
	enum log_style style;
	char *stem;
	char *name;
	callback_fn *changed; /* or NULL: there is a new report */
	void *context;
	uint32_t id;                 /* 0 until the logger is told of it */
	int streams[OUTPUT_STREAMS]; /* the ends to read from, or -1 */
	int *files;                  /* that are followed; -1 in a free place */
	size_t file_count;
	char *ready_log;
	struct output_report report;
	bool has_news;
};

void output_init(struct output *output, struct logger_client *logger,
                 struct output_target target);
void output_free(struct output *output);

/*
 * Takes the streams of a new program, or -1 for each that it lacks. ready_log,
 * unless NULL, is what sets report.matched.
 */
void output_open(struct output *output, const char *ready_log,
                 const int streams[OUTPUT_STREAMS]);
bool output_is_open(const struct output *output);

/*
 * Takes a file, which is logged from its offset on until it is dropped, through
 * any number of runs. Dropping logs the rest, and returns the offset then.
 */
uint32_t output_add_file(struct output *output, int fd);
off_t output_drop_file(struct output *output, uint32_t number);

/* Call when one of those files may have grown. */
void output_read_files(struct output *output);

/* Logs what has been written so far, but cuts no line of a flood in two. */
void output_drain(struct output *output);

/* Logs all of it, when the program has ended. */
void output_flush(struct output *output);

/* The same, and closes the streams. */
void output_close(struct output *output);

/* Logs a line of the runner's own. The audit log takes it as it is. */
void output_say(struct output *output, const char *format, ...) PRINTF_LIKE(2);

/* Flushes, and adds to the journal. JOURNAL_START begins a new run. */
void output_note(struct output *output, struct journal_event event);

/* Tells subscribers that a new copy of the program follows. */
void output_tell_restart(struct output *output);

/* Appends the text of at most so many of the log's last lines. */
void output_tail(const struct output *output, uint32_t lines, struct buf *out);

/* For logger_client.c. loss is what became of the last logger, or NULL. */
void output_restore(struct output *output, const char *loss);
void output_tell_news(struct output *output);

#endif
