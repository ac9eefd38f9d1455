/*
 * Failures. Tools report one failure in several traces: a heading, the error,
 * its echo, and summaries. These are joined, and the failures ranked.
 */
#ifndef ATLAS_LOG_QUERY_FAILURES_H
#define ATLAS_LOG_QUERY_FAILURES_H

#include "log/level/condense.h"
#include "log/level/phrases.h"
#include "log/query/error_groups.h"

/* Lines that are further apart in time were not written for one reason. */
#define BURST_SECONDS 2

/* How much a trace tells, in rising order. */
enum trace_detail {
	DETAIL_SUMMARY,
	DETAIL_WORDS,  /* only its words suggest an error */
	DETAIL_STATED, /* it says that it is one */
	DETAIL_FRAMES, /* it has frames or a place, but none in the project */
	DETAIL_PLACE,
};

/* The newest trace of a group, as a part of a failure. */
struct failure_part {
	const struct error_group *group;
	enum trace_detail detail;
	enum summary_kind summary;
	bool logged;    /* its head starts as a logger's lines do */
	bool titled;    /* it is pytest's, in the report under one title */
	bool calls;     /* it has a stack */
	size_t run;     /* how many parts of DETAIL_WORDS follow one that is */
	uint64_t place; /* a hash of its place in the project, or 0 */
	size_t floor, ceiling; /* what lies between is in no other part */
	struct failure_part
		*leader; /* of its failure; itself for the best part */
	struct failure_part *next; /* of its failure, in the order of the log */
};

struct log_failure {
	const struct failure_part *best, *first, *last;
	/* Counted from the newest: spans of seconds, and runs with no pause. */
	size_t burst, moment;
};

/* {0} is none. */
struct failures {
	struct log_failure *items; /* the most useful first */
	size_t count;
	struct failure_part *parts;
};

#define auto_failures CLEANUP(failures_free)

void failures_free(struct failures *failures);

/* ranges are those that were scanned. Both have to outlive the failures. */
struct failures failures_of(const struct error_groups *groups,
                            const struct scan_range *ranges);

/* Adds a failure's lines and those around them that explain it, condensed. */
void failure_read(const struct log_failure *failure, bool unmasked,
                  struct failure_lines *lines);

#endif
