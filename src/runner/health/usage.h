/* The memory and CPU that a service's tree uses, and its memory limits. */
#ifndef ATLAS_RUNNER_USAGE_H
#define ATLAS_RUNNER_USAGE_H

#include "atlas/base/json.h"
#include "atlas/base/proc_tree.h"
#include "atlas/config/model.h"

#define USAGE_INTERVAL_S 5

enum memory_level {
	MEMORY_OK,
	MEMORY_WARN,
	MEMORY_OVER,
};

struct usage {
	struct usage_sample {
		uint32_t time;
		uint32_t rss_kib;
	} * samples; /* oldest first, across restarts */
	size_t count;
	size_t of_this_spawn; /* how many of the last ones */
	int64_t sampled_ms;
	int64_t cpu_ms;
	int cpu_percent;
	struct tree tree; /* as last read from /proc */
	int64_t tree_cpu_ns;
	int repeats; /* samples since then */
	enum memory_level level;
	enum memory_level last_reading;
};

void usage_free(struct usage *usage);

/* The tree has gone, or is about to. */
void usage_reset(struct usage *usage);

/* Measures a keeper's tree. True if that has just gone over a limit. */
bool usage_sample(struct usage *usage, pid_t keeper,
                  const struct service_config *config);

/* Whether the tree has not run at all, for two samples or longer. */
bool usage_is_asleep(const struct usage *usage);

/* Of the last sample; -1 if the present tree has had none. */
int64_t usage_mib(const struct usage *usage);

/* Adds the keys on memory that the status and the metrics share. */
void usage_describe(const struct usage *usage,
                    const struct service_config *config, json_t *row);

/* Appends a note if the service is over a limit. */
void usage_note(const struct usage *usage, const struct service_config *config,
                struct buf *out);

#endif
