/* Dates the lines of a log, from its end backwards. */
#ifndef ATLAS_LOG_TIMELINE_H
#define ATLAS_LOG_TIMELINE_H

#include "atlas/log/date.h"
#include "atlas/log/log_file.h"
#include "atlas/log/record.h"

struct timeline {
	struct log_file *log;
	size_t offset; /* the dater has seen the lines that start from here */
	struct dater dater;
	bool stamped; /* the last of them had a stamp */
};

/* All times are in microseconds since the epoch. */
struct timeline timeline_begin(struct log_file *log);

/* The time of the place that it has come to. */
int64_t timeline_time(const struct timeline *timeline);

/* The newest that a line before that place can be. */
int64_t timeline_bound(const struct timeline *timeline);

/*
 * Moves back to an offset. With quickly set, it stops short at a block that
 * would have to be read.
 */
void timeline_pass(struct timeline *timeline, size_t offset, bool quickly);

/*
 * The time of the line at an offset, which is below any passed or asked for. A
 * line without a stamp has the time of the line before it.
 */
int64_t timeline_date(struct timeline *timeline, size_t offset);

/* The time of the line at an offset, from that of a line nearby. */
struct log_time timeline_near(struct log_file *log, size_t offset, size_t known,
                              int64_t known_us);

#endif
