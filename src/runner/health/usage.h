/* The memory and CPU that a service's tree uses, and its memory limits. */
#ifndef ATLAS_RUNNER_USAGE_H
#define ATLAS_RUNNER_USAGE_H

#include "atlas/base/json.h"

#define USAGE_INTERVAL_S 5

struct runner;
struct service;

enum budget {
	BUDGET_OK,
	BUDGET_WARN,
	BUDGET_OVER,
};

struct usage {
	struct sample {
		uint32_t time;
		uint32_t rss_kib;
	} * samples; /* oldest first, across restarts */
	size_t count;
	size_t of_this_spawn; /* how many of the last ones */
	int64_t sampled_ms;
	int64_t cpu_ms;
	int cpu_percent;
	enum budget budget;
	enum budget last_reading;
	uint32_t restarts; /* for max_memory */
};

/* The tree has gone, or is about to. */
void usage_reset(struct usage *usage);

/* Samples every service, applies the limits and writes the metrics file. */
void usage_sample(struct runner *runner);

/* Adds the keys of a status row. */
void usage_describe(const struct service *service, json_t *row);

/* Appends a note if the service is over a limit. */
void usage_note(const struct service *service, struct buf *out);

#endif
