/* Makes records from the lines of open logs, within a query's size. */
#ifndef ATLAS_LOG_QUERY_LOG_RECORD_H
#define ATLAS_LOG_QUERY_LOG_RECORD_H

#include "atlas/log/query.h"
#include "log/search/scan.h"

#define LOG_CLIPPED "… [clipped]"

/* A line that has been found but not yet read. */
struct log_place {
	struct log_file *log;
	size_t offset;
	size_t head;     /* a line nearby, or this one, whose time is known */
	int64_t head_us; /* that time */
};

struct log_place log_place_near(const struct scan_hit *hit, size_t offset);

/* The lines of a hit, in order. The caller frees them. */
struct log_place *log_places_of(const struct scan_hit *hit, size_t *count);

/* A copy of a log's name that lasts as long as the records. */
const char *log_records_keep_stem(struct log_records *records,
                                  const char *stem);

/* Adds a record with a copy of that raw line, which is masked already. */
struct log_record *log_records_add_text(struct log_records *records,
                                        const struct log_query *query,
                                        struct span raw);

/* Adds the record of a line. *next, unless NULL, is where the next starts. */
struct log_record *log_records_add(struct log_records *records,
                                   const struct log_query *query,
                                   struct log_place place, size_t *next);

/* Gives a record a copy of other text, which is masked already. */
void log_record_set_text(struct log_records *records,
                         const struct log_query *query,
                         struct log_record *record, struct span text);

/* The bytes that log_records_write() spends on a record. */
size_t log_record_size(const struct log_record *record);

/* Shortens a record's text until it takes that many bytes at most. */
void log_record_clip(struct log_records *records, struct log_record *record,
                     size_t size);

/* What is left of max_bytes for records, once the notices have their room. */
size_t log_records_room(const struct log_records *records);

bool log_time_same_day(struct log_time a, struct log_time b);
bool log_time_is_today(struct log_time time);

#endif
