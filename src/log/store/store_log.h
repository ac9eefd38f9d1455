/* What the writer knows of the store, shared by its parts. */
#ifndef ATLAS_LOG_STORE_STORE_LOG_H
#define ATLAS_LOG_STORE_STORE_LOG_H

#include "atlas/log/store.h"
#include "log/store/history.h"

/* Retention takes the lowest first. */
enum segment_worth {
	WORTH_PLAIN,
	WORTH_CRASHED_RUN, /* an earlier part of the run that has the next */
	WORTH_FIRST_CRASH, /* it holds the first crash of a streak */
};

struct stored_segment {
	struct segment_id id;
	enum segment_place place;
	enum segment_worth worth;
	uint64_t text_bytes, times_bytes, index_bytes;
	int64_t written_us;

	/* The text when its index last caught up; 0 bytes if it has not. */
	uint64_t indexed_bytes;
	int64_t indexed_ns;
	bool index_closed;
};

struct store_log {
	struct store *store;
	char *stem;
	enum store_style style;
	bool loaded;
	bool claimed; /* this writer has written to it, or is about to */
	bool running; /* its latest run is of this session */
	struct stored_segment *segments; /* oldest first */
	size_t count;

	/* The segment being written. While it is open it is the last. */
	struct segment_id at;
	bool unmade;     /* at has had no files yet */
	int text, times; /* or both -1 */
	struct file_info text_info;
	struct time_mark last_mark;
	uint64_t checked_bytes; /* of the text, when its name last led to it */
	uint64_t lost_lines;    /* not yet admitted */
	bool touched;           /* since the last tick */

	struct journal_event last_event;
	struct buf unsaved; /* lines that the journal has yet to take */
	uint64_t journal_bytes;
	uint64_t compacted_bytes; /* its size after it was last rewritten */
};

struct store {
	struct project files; /* its fd is .logs */
	struct store_limits limits;
	int64_t session_us;
	bool announced; /* the session is on the disk */
	bool surveyed;  /* every log in history is loaded */
	struct store_log **logs;
	size_t count;
	const struct store_log *last_written;
	uint64_t bytes;      /* on the disk, in all */
	uint64_t live_bytes; /* of the texts that are open */
	int64_t expired_us;  /* when age was last looked at */
	size_t index_turn;
	bool appended; /* since the last tick */
	struct store_trouble trouble;
};

/* store.c */

/* Records that the file could not be written, for the reason in errno. */
void store_failed(struct store *store, const char *name);

/* store_segments.c */

/* Learns the log's state from the disk, and closes its segment. */
bool store_load(struct store_log *log);

/* Loads it, once its two newest segments have the side files they lacked. */
bool store_adopt(struct store_log *log);

/* Takes up NAME.log if it is the segment being written. */
bool store_resume(struct store_log *log);

/*
 * Makes the segment being written, with an event that says why, and moves the
 * earlier ones along. False if it could not.
 */
bool store_begin_segment(struct store_log *log, struct journal_event event);

/* Ends the segment, so that the next line goes to the run's next part. */
void store_end_segment(struct store_log *log);

void store_write_header(struct store_log *log);

/* Opens one of a segment's side files, or its text in history. */
int store_open_file(struct store_log *log, struct segment_id id,
                    const char *suffix, int flags);

/* Deletes a segment's files, and forgets it. */
void store_drop(struct store_log *log, size_t index);

/* store_journal.c */

void store_journal_add(struct store_log *log,
                       const struct journal_event *event);

/* Writes what is unsaved, and rewrites a journal that has grown long. */
void store_journal_flush(struct store_log *log);

/* store_index.c */

/* Indexes for a few milliseconds. Returns whether more is to be done. */
bool store_index_some(struct store *store);

/* Indexes the rest, as far as a moment allows, as text that will not grow. */
void store_index_finish(struct store *store);

/* Before a write, which would hide that somebody else has edited the text. */
void store_index_verify(struct store_log *log);

/* retention.c */

/* Gives a crash's segments their worth, if it was the first of a streak. */
void retention_note(struct store_log *log, const struct journal_event *event);

/* Drops segments until that many more bytes fit the limit. */
void retention_make_room(struct store *store, uint64_t bytes);

/* The open log that is to be rotated for the others' sake, or NULL. */
struct store_log *retention_crowding(struct store *store, uint64_t bytes);

/* Drops the segments that are too old, or too many. */
void retention_expire(struct store_log *log, int64_t now_us);

/* Adds up the store's bytes afresh. */
void retention_recount(struct store *store);

#endif
