/*
 * A program's standard streams: making them, typing at it, and telling when it
 * waits for that.
 */
#ifndef ATLAS_RUNNER_TERMINAL_H
#define ATLAS_RUNNER_TERMINAL_H

#include "atlas/config/model.h"
#include "runner/process/input_wait.h"
#include "runner/process/output.h"

/* A line must fit one write to a pipe, and a terminal's line editor. */
#define TERMINAL_LINE_MAX 4000

enum terminal_kind {
	TERMINAL_NONE,  /* /dev/null, and two pipes */
	TERMINAL_PIPES, /* three pipes */
	TERMINAL_DUMB,  /* the same, but standard output is a terminal */
	TERMINAL_FULL,  /* one controlling terminal for all three */
};

/* What a service or an action gets. lasting is for a service that stays up. */
enum terminal_kind terminal_kind_of(enum choice tty, bool lasting);

/* It must not move. */
struct terminal {
	struct output *output;
	callback_fn *changed; /* called when waits has changed */
	void *context;
	enum terminal_kind kind;
	int input; /* the end to type at, or -1 */
	struct input_source source;
	pid_t keeper;
	bool waits;
	bool asked;       /* by the last report */
	bool typed;       /* since the last look */
	int64_t pause_ms; /* until the next look */
	struct callback look;
};

void terminal_init(struct terminal *terminal, struct output *output,
                   callback_fn *changed, void *context);
void terminal_free(struct terminal *terminal);

/*
 * Makes the streams, and begins the output with them. The caller closes the
 * program's ends, also on failure; -1 for its input stands for /dev/null.
 */
bool terminal_open(struct terminal *terminal, enum terminal_kind kind,
                   const char *ready_log, int ends[3]);
void terminal_close(struct terminal *terminal);

/* Call once the program runs under that keeper, and after each report. */
void terminal_watch(struct terminal *terminal, pid_t keeper);

/* Fails unless a program runs that has an input. name is for the error. */
bool terminal_takes_input(const struct terminal *terminal, const char *name,
                          struct error *err);

/* Types the text, and Enter. */
bool terminal_type(struct terminal *terminal, const char *name,
                   const char *text, struct error *err);

#endif
