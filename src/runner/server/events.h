/* News of the run, for subscribers and for the output of --headless. */
#ifndef ATLAS_RUNNER_EVENTS_H
#define ATLAS_RUNNER_EVENTS_H

#include "atlas/base/buf.h"
#include "atlas/base/json.h"
#include "atlas/base/write_queue.h"

struct notice;
struct runner;

struct feed {
	char *history[50]; /* a ring of the last events other than logs */
	uint64_t events;
	uint64_t rows_hash;
	struct stdout_queue err;
};

void feed_init(struct runner *runner);
void feed_free(struct feed *feed);

void feed_notice(struct runner *runner, const struct notice *notice);

/* Call each second. */
void feed_rows(struct runner *runner);

/* What a new subscriber gets first, up to the logs, which the logger adds. */
void snapshot_write(struct runner *runner, struct buf *out);

#endif
