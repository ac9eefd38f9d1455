/* News of the run, for subscribers and for the output of --headless. */
#ifndef ATLAS_RUNNER_EVENTS_H
#define ATLAS_RUNNER_EVENTS_H

#include "atlas/base/json.h"
#include "atlas/log/line.h"
#include "runner/server/stdout_queue.h"

struct action;
struct runner;
struct service;

struct feed {
	uint64_t sequence;
	char *history[50]; /* a ring of the last events other than logs */
	uint64_t events;
	uint64_t rows_hash;
	struct echo out;
	struct echo err;
};

void feed_init(struct runner *runner);
void feed_free(struct feed *feed);

/* Appends the members of a log event, without its type and its braces. */
void feed_add_log_members(struct feed *feed, const char *name, struct line line,
                          int64_t wall_ms, struct buf *out);

/* lines are as a log has them. action is the label, if they are an action's. */
void feed_output(struct runner *runner, const char *name, const char *action,
                 struct span lines);

void feed_respawn(const struct service *service);
void feed_state(const struct service *service);
void feed_alert(const struct service *service); /* if it is critical */
void feed_note(struct runner *runner, const char *name, const char *format, ...)
	PRINTF_LIKE(3);
void feed_tunnel(struct runner *runner, const char *state);
void feed_action_begun(const struct action *action);
void feed_action_done(const struct action *action);

/* Prints "warning: ...", on standard error in every mode. */
void feed_warning(struct runner *runner, const char *format, ...)
	PRINTF_LIKE(2);

/* An event with nothing but its type. */
void feed_signal(struct runner *runner, const char *type);

/* Call each second. */
void feed_rows(struct runner *runner);

#endif
