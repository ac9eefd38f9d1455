/* The lines that a query of the logs yields, and their text in a reply. */
#ifndef ATLAS_LOG_RECORD_H
#define ATLAS_LOG_RECORD_H

#include "atlas/base/arena.h"
#include "atlas/base/buf.h"
#include "atlas/log/journal.h"
#include "atlas/log/level.h"
#include "atlas/log/line.h"

/* A moment, and the zone of the clock that stamped it. */
struct log_time {
	int64_t us;     /* since the epoch */
	int32_t zone_s; /* ahead of UTC */
};

/* Which of a log's runs a line is from. */
struct log_run {
	struct segment_id id;
	uint32_t age; /* 0 for the latest run */
	bool rotated; /* the run goes on in a later part */
	bool foreign; /* no journal knows of it: id is made up, and times rough
	               */
};

/* Its text is valid UTF-8, masked and clipped as the query asked. */
struct log_record {
	const char *service; /* the log's stem */
	struct log_run run;
	size_t line; /* from 1; 0 if it has no number, and so no tag */
	struct log_time time;
	enum stream stream;
	struct span prefix; /* the stamp and stream, as the log has them */
	struct span text;
	bool after_gap; /* it begins a further passage of a search */
	bool opens_day; /* its date goes before it */
	size_t focus;   /* where in a long text the query matches, or 0 */
};

/* Oldest first. {0} is none. */
struct log_records {
	struct log_record *items;
	size_t count;
	size_t max_bytes;      /* that lines were left out to fit */
	size_t earlier, later; /* how many were left out */
	bool skipped;          /* a cursor has moved past the earlier ones */
	const char *pruned; /* a log that retention took lines from, or NULL */
	struct arena *memory;
	struct pattern *pattern; /* that finds each focus */
};

#define auto_log_records CLEANUP(log_records_free)

void log_records_free(struct log_records *records);

/* Judged on demand, since most replies do not show it. */
enum level log_record_level(const struct log_record *record);

/* Appends "[api:12] ", if the record has a number. */
void log_record_write_tag(struct buf *out, const struct log_record *record);

/* Appends the line that says that lines of a log are gone, unless it is NULL.
 */
void log_pruned_write(struct buf *out, const char *stem);

/* Appends the line that gives the record's date, if it opens a day. */
void log_record_write_day(struct buf *out, const struct log_record *record);

/* Appends a line for each record, and for what was left out. */
void log_records_write(struct buf *out, const struct log_records *records);

/* Appends "10:00:05", after the date unless that is today's. */
void log_time_write(struct buf *out, struct log_time time);

/* Appends "10:00:05" whatever the day. */
void log_time_write_clock(struct buf *out, struct log_time time);

/* Appends "2027-01-01T10:00:05.120+01:00". */
void log_time_write_full(struct buf *out, struct log_time time);

#endif
