/*
 * The scanner: what a filter takes from some logs, newest first. It reads no
 * further back than its caller goes, and its memory does not grow on the way.
 */
#ifndef ATLAS_LOG_SCAN_H
#define ATLAS_LOG_SCAN_H

#include "atlas/log/filter.h"

#define SCAN_ANY_TIME INT64_MIN

/* The lines of a log that start from one offset up to another. */
struct scan_range {
	struct log_file *log;
	size_t from, to;
	bool fresh; /* no trace from before it goes on in it */
};

struct scan_hit {
	struct log_file *log;
	size_t range;       /* its index */
	int64_t time;       /* of the head, in microseconds since the epoch */
	struct trace trace; /* with offsets in the log, for log_line_at() */
	uint64_t signature; /* see struct filter_terms */
	size_t count;       /* of the traces that it stands for */
};

struct scan;

#define auto_scan CLEANUP(scan_free)

/*
 * Takes the filter; the logs have to outlive the scan. Of two lines with one
 * time, that of the earlier range counts as older. So does any line of a range
 * that is followed by one of the same stem, whatever its time.
 */
struct scan *scan_new(const struct scan_range *ranges, size_t count,
                      struct filter *filter, int64_t since);
void scan_free(struct scan **pointer);

/* False at the end; or with err, which must be clear, set. */
bool scan_next(struct scan *scan, struct scan_hit *hit, struct error *err);

#endif
