/* A pass over many blocks of logs at once, on several processors. */
#ifndef ATLAS_LOG_SCAN_PARALLEL_H
#define ATLAS_LOG_SCAN_PARALLEL_H

#include "log/index/index_file.h"
#include "log/search/filter_run.h"

/* The lines that start in a range, which lies within one chunk. */
struct scan_task {
	struct log_file *log;
	const struct index_file *index; /* may be NULL */
	struct block
		*summaries; /* to fill in for the blocks read; may be NULL */
	size_t from, to;    /* to moves back over what has been scanned */
	size_t floor;       /* as in struct filter_input */
	size_t enough;      /* findings, after which it stops */
	struct findings found;
};

/* Without a filter the tasks only fill in summaries, and cannot fail. */
bool scan_parallel(struct scan_task *tasks, size_t count,
                   const struct filter *filter, struct error *err);

#endif
