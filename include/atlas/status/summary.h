/* A status in words, and the columns of every table that shows one. */
#ifndef ATLAS_STATUS_SUMMARY_H
#define ATLAS_STATUS_SUMMARY_H

#include "atlas/status/status.h"

enum tone {
	TONE_IDLE,
	TONE_GOOD,
	TONE_BUSY,
	TONE_BAD,
};

enum column {
	COLUMN_STATE,
	COLUMN_PORT,
	COLUMN_UPTIME,
	COLUMN_MEMORY,
	COLUMN_CPU,
	COLUMN_NOTE,

	COLUMN_NAME,
	COLUMN_PLAIN_STATE, /* for scripts: never "done" or "stopping" */
	COLUMN_READY,
	COLUMN_HEALTH,
};

/* The usual table is the name and then these first ones. */
#define USUAL_COLUMNS (COLUMN_NOTE + 1)

struct column_style {
	const char *title;
	bool numeric; /* aligned to the right */
};

extern const struct column_style column_styles[COLUMN_HEALTH + 1];

/* The state; "off" if it was left out, "done" if it ended well. */
const char *summary_state(const struct service_status *service);

enum tone summary_tone(const struct service_status *service);

/*
 * Appends one cell, or nothing if it is not known. The status was true age_s
 * seconds ago. The text is neither masked nor printable yet.
 */
void summary_cell(const struct service_status *service, enum column column,
                  int64_t age_s, struct buf *out);

/* Appends "exit code 1, gave up after 5 restarts": the note, unabridged. */
void summary_explain(const struct service_status *service, struct buf *out);

/* Appends "api=running web=failed". */
void summary_states(const struct stack_status *status, struct buf *out);

/* Appends "42s", "3m 07s", "2h 05m" or "3d 4h". */
void summary_duration(int64_t seconds, struct buf *out);

#endif
