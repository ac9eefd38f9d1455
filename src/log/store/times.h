/*
 * A segment's times file: which file holds its text, and when each write to
 * that was made. atlas-store(5) has the format.
 */
#ifndef ATLAS_LOG_STORE_TIMES_H
#define ATLAS_LOG_STORE_TIMES_H

#include "atlas/log/journal.h"
#include "atlas/log/record.h"

#define TIMES_HEADER_BYTES ((size_t)32)
#define TIMES_MARK_BYTES ((size_t)16)

struct times_header {
	uint64_t inode; /* this and the next: of the text */
	int64_t born_ns;
	bool stamped; /* its lines have stamps, by which marks are checked */
};

/* The lines from an offset to the next mark were written at that time. */
struct time_mark {
	size_t offset;
	struct log_time time;
};

void times_encode_header(char out[TIMES_HEADER_BYTES],
                         struct times_header header);
void times_encode_mark(char out[TIMES_MARK_BYTES], struct time_mark mark);

/* For one thread. A mark that is damaged, and perhaps others, seem absent. */
struct times;

#define auto_times CLEANUP(times_close)

/* NULL if the file is missing or has no sound header. */
struct times *times_open(const struct project *project, const char *stem,
                         struct segment_id id);
void times_close(struct times **times);

const struct times_header *times_header(const struct times *times);

/* The last mark at or before an offset. */
bool times_before(struct times *times, size_t offset, struct time_mark *mark);

/* The first mark at or after an offset. */
bool times_after(struct times *times, size_t offset, struct time_mark *mark);

/* The first mark made at or after a time. */
bool times_since(struct times *times, int64_t us, struct time_mark *mark);

/* Whether a line that starts with these bytes can have been written then. */
bool times_agree(const struct times *times, struct time_mark mark,
                 struct span line);

#endif
