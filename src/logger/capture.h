/* Carries the streams of one program to its log, line by line. */
#ifndef ATLAS_LOGGER_CAPTURE_H
#define ATLAS_LOGGER_CAPTURE_H

#include "atlas/base/callback.h"
#include "atlas/config/ready_log.h"
#include "atlas/log/mask_by_value.h"
#include "atlas/log/query.h"
#include "atlas/log/store.h"
#include "atlas/privsep/logger_protocol.h"

#include <sys/queue.h>

/* What all captures share. */
struct capture_set {
	struct event_base *loop;
	const struct project *project;
	struct store *store;
	struct secret_set *secrets;
	struct capture **items; /* by id; NULL where there is none */
	size_t count;
	size_t stream_count; /* files aside */
	/* False while output has to stay in the streams. */
	bool (*may_read)(void);
	/* Lines have been logged, or a stream has ended. */
	void (*changed)(struct capture *capture);
};

struct capture {
	struct capture_set *set;
	uint32_t id;
	enum log_style style;
	char *stem;
	char *name;            /* for subscribers */
	struct store_log *log; /* NULL for LOG_NONE */
	struct ready_log *ready_log;
	bool has_terminal; /* a full one */
	struct buf clue_window;
	struct buf unscanned; /* for clues */
	struct output_report report;
	TAILQ_HEAD(, capture_stream) streams;
	LIST_HEAD(, attachment) attachments;

	/* For the owner of the set. */
	bool unreported;
	int64_t reported_ms;
};

struct capture *capture_new(struct capture_set *set, uint32_t id,
                            enum log_style style, const char *stem,
                            const char *name);
void capture_free(struct capture *capture);

/* Takes a non-blocking descriptor. */
void capture_add(struct capture *capture, uint32_t number, int fd);

/* Reads one stream to its present end, and closes it. */
void capture_drop(struct capture *capture, uint32_t number);

/* Has the streams that are files read soon. */
void capture_read_files(struct capture *capture);

/*
 * Logs all that has been written so far. That includes unfinished lines, unless
 * one is in the middle of a burst and the program has not ended.
 */
void capture_flush(struct capture *capture, bool ended);

/* Closes the streams, without reading what they still hold. */
void capture_close(struct capture *capture, bool files_too);

/* As assemble_paint(), for its terminal. */
bool capture_paint(const struct capture *capture, struct buf *out);

/* Logs text of the runner's own. */
void capture_say(struct capture *capture, struct span text);

/* The last lines of its log, with only known values masked. */
struct log_records capture_tail(const struct capture *capture, size_t lines,
                                size_t bytes);

/* Appends their text, a line each. */
void capture_write_tail(const struct capture *capture, size_t lines,
                        size_t bytes, struct buf *out);

/* Takes the secrets, which replace those of the set. */
void capture_set_secrets(struct capture_set *set, struct secret_set *secrets);

/* Waits again for streams that may_read() held back. */
void capture_set_resume(struct capture_set *set);

#endif
