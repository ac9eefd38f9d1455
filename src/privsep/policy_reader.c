#include "atlas/privsep/policy.h"

#include <sys/mman.h>

static const struct rule reader[] = {
	ALLOW(pread64),
	ALLOW(sysinfo),           /* qsort() asks how much memory there is */
	ALLOW(sched_getaffinity), /* how many threads a scan may use */
	ALLOW(getdents64),        /* the names in .logs */
	ALLOW_IF(mmap, ARG_WITH(3, MAP_ANONYMOUS)), /* PCRE2's JIT */
	ALLOW_IF(mmap2, ARG_WITH(3, MAP_ANONYMOUS)),
};

static const struct rules reader_rules = RULES(reader);

const struct policy reader_policy = {
	.sets = {&worker_rules, &thread_rules, &reader_rules},
};

static const struct rule reader_broker[] = {
	ALLOW(flock),         /* whether the runner lives */
	ALLOW(inotify_init1), /* for waits */
	ALLOW(inotify_add_watch),
};

static const struct rules reader_broker_rules = RULES(reader_broker);

const struct policy reader_broker_policy = {
	.sets = {&broker_rules, &loader_rules, &reader_broker_rules},
	.worker = &reader_policy,
};
