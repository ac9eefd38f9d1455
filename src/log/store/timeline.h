/*
 * Dates the lines of a log, from its end backwards: by the marks in its times
 * file, and where those are lacking by walking back over its stamps.
 */
#ifndef ATLAS_LOG_TIMELINE_H
#define ATLAS_LOG_TIMELINE_H

#include "atlas/log/date.h"
#include "atlas/log/log_file.h"

/* All times are in microseconds since the epoch. */
struct timeline {
	struct log_file *log;
	size_t offset; /* the lines that start from here have been passed */
	int64_t time_us;
	bool walking; /* the time is the dater's, and not a mark's */
	struct dater dater;
	bool stamped; /* the last line walked over had a stamp */
};

struct timeline timeline_begin(struct log_file *log);

/* The time of the place that it has come to. */
int64_t timeline_time(const struct timeline *timeline);

/* The newest that a line before that place can be. */
int64_t timeline_bound(const struct timeline *timeline);

/*
 * Moves back to an offset, or to the first mark after it. With quickly set, it
 * stops short at a block that would have to be read.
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

/* When the log's first line was written, or a later time if that is unknown. */
int64_t timeline_start(struct log_file *log);

/* An offset before which no line is that recent; 0 unless marks tell more. */
size_t timeline_offset_since(struct log_file *log, int64_t since_us);

#endif
