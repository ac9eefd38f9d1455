/*
 * The journal of a log: what became of its process, and where the log stood at
 * the time. atlas-store(5) has the format.
 */
#ifndef ATLAS_LOG_JOURNAL_H
#define ATLAS_LOG_JOURNAL_H

#include "atlas/base/buf.h"
#include "atlas/project/project.h"

enum journal_type {
	JOURNAL_START,  /* begins a run */
	JOURNAL_ROTATE, /* begins the run's next part */
	JOURNAL_READY,
	JOURNAL_RELOAD, /* its watcher reloaded or rebuilt it */
	JOURNAL_STOP,   /* it is being stopped, by us or by its watcher */
	JOURNAL_KILL,   /* the grace period ran out */
	JOURNAL_EXIT,
	JOURNAL_REMOVE, /* it has left the configuration */
};

/* Why a process was started or stopped. */
enum journal_cause {
	CAUSE_UNKNOWN,
	CAUSE_RUNNER, /* atlas dev began or ended */
	CAUSE_REQUEST,
	CAUSE_WATCH,
	CAUSE_CONFIG,
	CAUSE_ACTION, /* paused it, or ended */

	/* Automatic restarts. */
	CAUSE_EXIT,
	CAUSE_UNHEALTHY,
	CAUSE_MEMORY,
};

/* A segment is one file of a log: a part of a run. Both count from 1. */
struct segment_id {
	uint32_t run, part;
};

struct log_position {
	struct segment_id segment;
	uint32_t offset;
};

struct journal_event {
	enum journal_type type;
	enum journal_cause cause; /* of a start or a stop */
	int64_t time_us;          /* since the epoch */
	char detail[120];         /* masked; may be empty */

	/* Of an exit. */
	int code;          /* or -1 */
	int signal;        /* or 0 */
	bool crashed;      /* neither asked for nor a clean end */
	bool watched;      /* it died under its watcher, so the run goes on */
	bool oom;          /* the kernel killed it for memory */
	uint32_t restarts; /* before it in its streak: 0 for the first crash */

	/* The store fills these in. The last two identify a new segment. */
	struct log_position at;
	uint64_t inode;
	int64_t born_ns;
};

/* In the order of writing. {0} is an empty one. */
struct journal {
	struct journal_event *events;
	size_t count;
	bool damaged; /* a line could not be read */
	bool torn;    /* the last line has no end */
};

#define auto_journal CLEANUP(journal_free)

/* A journal that is missing is empty. */
struct journal journal_read(const struct project *project, const char *stem);
void journal_free(struct journal *journal);

/* Appends one line. */
void journal_encode(struct buf *out, const struct journal_event *event);

/* An event of a type that a later release adds is not one. */
bool journal_decode(struct span line, struct journal_event *event);

/* "request" and so on, as the file has it. */
const char *journal_cause_name(enum journal_cause cause);

/* Appends "exit code 1" or "signal 9 (SIGKILL), out of memory". */
void journal_describe_exit(struct buf *out, const struct journal_event *exit);

/* An automatic restart clears no errors. */
static inline bool
journal_cause_is_automatic(enum journal_cause cause)
{
	return cause >= CAUSE_EXIT;
}

/* Whether the errors before it are no longer current. */
static inline bool
journal_event_clears_errors(const struct journal_event *event)
{
	return event->type == JOURNAL_RELOAD || event->type == JOURNAL_REMOVE ||
	       (event->type == JOURNAL_START && event->cause != CAUSE_UNKNOWN &&
	        !journal_cause_is_automatic(event->cause));
}

/* These are below, at or above 0 as the first is older, the same or newer. */
static inline int
segment_id_compare(struct segment_id a, struct segment_id b)
{
	if (a.run != b.run)
		return a.run < b.run ? -1 : 1;
	return COMPARE(a.part, b.part);
}

static inline int
log_position_compare(struct log_position a, struct log_position b)
{
	int order = segment_id_compare(a.segment, b.segment);

	return order != 0 ? order : COMPARE(a.offset, b.offset);
}

#endif
