/* A row of the status, in the words that the dashboard and atlas status use. */
#ifndef ATLAS_STATUS_SUMMARY_H
#define ATLAS_STATUS_SUMMARY_H

#include "atlas/base/json.h"

enum tone {
	TONE_IDLE,
	TONE_GOOD,
	TONE_BUSY,
	TONE_BAD,
};

enum fact {
	FACT_STATE,
	FACT_PORT,
	FACT_UPTIME,
	FACT_MEMORY,
	FACT_CPU,
	FACT_NOTE,
};

#define FACT_COUNT (FACT_NOTE + 1)

struct fact_column {
	const char *title;
	bool numeric; /* aligned to the right */
};

extern const struct fact_column fact_columns[FACT_COUNT];

/* The row's state; "off" if it was left out, "done" if it ended well. */
const char *summary_state(const json_t *row);

enum tone summary_tone(const json_t *row);

/*
 * Appends one fact of a service, an action or the tunnel, or nothing if it is
 * not known. The row was true age_s seconds ago. The text is not yet printable.
 */
void summary_fact(const json_t *row, enum fact fact, int64_t age_s,
                  struct buf *out);

/* Appends "42s", "3m 07s", "2h 05m" or "3d 4h". */
void summary_duration(int64_t seconds, struct buf *out);

#endif
