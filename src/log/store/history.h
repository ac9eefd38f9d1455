/*
 * The segments of one log, and where the text of each is: in NAME.log, in
 * NAME.prev.log, or in history/NAME. The writer moves them along meanwhile and
 * takes no lock, so the first two are told by what they are, not by their
 * names.
 */
#ifndef ATLAS_LOG_STORE_HISTORY_H
#define ATLAS_LOG_STORE_HISTORY_H

#include "log/store/times.h"

enum segment_place {
	PLACE_HISTORY, /* if it is anywhere: it may have left only side files */
	PLACE_PREVIOUS,
	PLACE_CURRENT,
};

struct segment {
	struct segment_id id;
	enum segment_place place;
	bool archived; /* its text was in the listing */
	bool indexed;  /* so was an index */
	bool foreign;  /* the store knows nothing of it, so its id is made up */
	bool bound;    /* its times file names its text */
	bool probed;   /* times is as it is going to be */
	struct times *times;
	int fd; /* this and the next: of the two that are not in history */
	struct file_info info;
};

/* NAME.log or NAME.prev.log, until it is known which segment it is. */
struct live_file {
	enum segment_place place;
	int fd; /* -1 if there is none, or once a segment has it */
	struct file_info info;
};

struct history {
	const struct project *project;
	const char *stem;         /* borrowed */
	struct segment *segments; /* oldest first */
	size_t count;
	struct live_file
		current;     /* between history_list() and history_bind() */
	uint32_t latest_run; /* it may have no segment */
	bool stored;         /* the log has a directory in history */
	bool complete;       /* NAME.prev.log has been looked for */
};

#define auto_history CLEANUP(history_free)

/*
 * A log that does not exist has no segments. Only the last segment is sure
 * until history_complete(). Both fail with ESTALE if a rotation got in the way.
 */
bool history_open(struct history *history, const struct project *project,
                  const char *stem, struct error *err);

/* The two halves of history_open(), so that many logs can go side by side. */
bool history_list(struct history *history, const struct project *project,
                  const char *stem, struct error *err);
bool history_bind(struct history *history, struct error *err);

bool history_complete(struct history *history, struct error *err);

/*
 * Spares opening what is not needed, for a project that has no history at all.
 * With latest_only, NAME.prev.log is looked for only if NAME.log is missing.
 */
bool history_open_plain(struct history *history, const struct project *project,
                        const char *stem, bool latest_only, struct error *err);

/* What NAME.log was when this process last opened it. */
struct history_guess {
	uint32_t run; /* of which it was the whole; or 0 */
	bool indexed;
};

struct history_guess history_guess(const char *stem);

/*
 * Spares the listing, if only the latest run is wanted. False unless that run's
 * times file confirms the guess.
 */
bool history_open_guessed(struct history *history,
                          const struct project *project, const char *stem,
                          uint32_t run);

void history_free(struct history *history);

/* "api/7.1.times", as FILE_HISTORY takes it. The caller frees it. */
char *history_path(const char *stem, struct segment_id id, const char *suffix);

#endif
