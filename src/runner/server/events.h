/* News of the run, for subscribers and for the output of --headless. */
#ifndef ATLAS_RUNNER_EVENTS_H
#define ATLAS_RUNNER_EVENTS_H

#include "atlas/base/json.h"
#include "atlas/log/line.h"
#include "atlas/base/stdout_queue.h"

struct notice;
struct runner;

struct feed {
	uint64_t sequence;
	char *history[50]; /* a ring of the last events other than logs */
	uint64_t events;
	uint64_t rows_hash;
	struct stdout_queue out;
	struct stdout_queue err;
};

void feed_init(struct runner *runner);
void feed_free(struct feed *feed);

/* Appends the members of a log event, without its type and its braces. */
void feed_add_log_members(struct feed *feed, const char *name, struct line line,
                          int64_t wall_ms, struct buf *out);

void feed_notice(struct runner *runner, const struct notice *notice);

/* Call each second. */
void feed_rows(struct runner *runner);

#endif
