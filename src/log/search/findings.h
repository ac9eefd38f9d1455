/* What a filter has taken from a log. */
#ifndef ATLAS_LOG_FINDINGS_H
#define ATLAS_LOG_FINDINGS_H

#include "atlas/base/cleanup.h"
#include "atlas/log/trace.h"

/* Past this many, findings with one signature may stay apart. */
#define FINDINGS_MERGED_MAX ((size_t)8192)

/* Some traces with one signature. A plain line is a trace with only a head. */
struct log_finding {
	struct trace trace; /* the newest */
	uint64_t signature;
	size_t count;
	size_t first; /* the head of the oldest */
};

/* Zero all but merging. */
struct findings {
	bool merging; /* those with one signature become one */
	struct log_finding *items;
	size_t count;
	uint16_t *slots; /* a hash table of index + 1 */
};

#define auto_findings CLEANUP(findings_free)

struct log_finding finding_of_line(size_t start, size_t end);

void findings_add(struct findings *findings, const struct log_finding *finding);

/*
 * Sorts them oldest first, and ends merging. The oldest trace of each merged
 * finding becomes a finding of its own, of which only the head is known.
 */
void findings_finish(struct findings *findings);

void findings_free(struct findings *findings);

#endif
