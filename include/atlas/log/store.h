/*
 * The writer of .logs, whose files atlas-store(5) describes. One thread of one
 * process writes. Nothing here fails: what cannot be written is counted, and
 * tried again or admitted in the log.
 */
#ifndef ATLAS_LOG_STORE_H
#define ATLAS_LOG_STORE_H

#include "atlas/log/journal.h"

struct store_limits {
	uint32_t keep_days;
	uint64_t max_bytes;
};

enum store_style {
	STORE_STAMPED,
	STORE_RAW,
	STORE_AUDIT, /* JSON lines, free of the store's remarks */
};

/* Its counts only grow. */
struct store_trouble {
	struct error failure; /* the last */
	uint64_t failures;
	uint64_t lost_lines;
};

struct store;
struct store_log;

/*
 * logs is a descriptor of .logs, and is duplicated. session_us is when the
 * runner began: a run that began since then is taken up where it stands.
 */
struct store *store_open(int logs, struct store_limits limits,
                         int64_t session_us);
void store_close(struct store *store);

void store_set_limits(struct store *store, struct store_limits limits);
const struct store_trouble *store_trouble(const struct store *store);

/* The store owns it, and has one for each stem. */
struct store_log *store_log(struct store *store, const char *stem,
                            enum store_style style);

/*
 * Appends whole lines, whose prefixes were made for the same time. Begins a run
 * if the session has none.
 */
void store_append(struct store_log *log, struct span lines, int64_t time_us);

/*
 * Adds an event at the end of the log; a reload or a stop, at the place where
 * the log was at its time. A time of 0 is now. JOURNAL_START begins a run. An
 * event with the type and time of the last is ignored.
 */
void store_note(struct store_log *log, const struct journal_event *event);

/*
 * Does what can wait. Call it within a second of an append or a note, and again
 * after the milliseconds that it returns.
 */
int64_t store_tick(struct store *store);

#endif
