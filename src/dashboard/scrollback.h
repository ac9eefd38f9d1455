/*
 * The lines that the dashboard remembers, in one order and by source. Lines are
 * dropped from the source that holds the most, so that a flood from one service
 * pushes out only its own lines.
 */
#ifndef ATLAS_DASHBOARD_SCROLLBACK_H
#define ATLAS_DASHBOARD_SCROLLBACK_H

#include "atlas/base/json.h"
#include "atlas/log/level.h"
#include "atlas/log/line.h"
#include "atlas/status/service_status.h"

#include <sys/queue.h>

#define SCROLLBACK_BYTES (16 << 20)
#define SCROLLBACK_SOURCES_MAX 2100
#define SCROLLBACK_LINE_MAX 17000

struct pane_line {
	TAILQ_ENTRY(pane_line) in_all;
	TAILQ_ENTRY(pane_line) in_source;
	struct pane_source *source;
	int64_t wall_ms;
	enum level level; /* its own, or that of the error it belongs to */
	bool remark;      /* by atlas, and not by the source */
	uint16_t len;
	char raw[]; /* as in a log file, without the ending */
};

TAILQ_HEAD(entries, pane_line);

/* In the order of the dashboard's table, which leaves out the last two. */
enum source_kind {
	SOURCE_SERVICE = STATUS_OF_SERVICE,
	SOURCE_TUNNEL = STATUS_OF_TUNNEL,
	SOURCE_ACTION = STATUS_OF_ACTION,
	SOURCE_AUDIT,
	SOURCE_OTHER,
};

struct pane_source {
	char *name; /* as the stream has it */
	size_t index;
	enum source_kind kind;
	struct service_status status; /* it owns status.source */
	int64_t status_ms;            /* when that came, on clock_steady_ms() */
	bool errors_changed; /* maybe, since status.errors was counted */
	int64_t counted_ms;
	struct entries entries;
	size_t bytes;
	size_t unjudged; /* how many of the last entries are new */
};

struct scrollback {
	struct entries all;
	struct pane_source *sources[SCROLLBACK_SOURCES_MAX];
	size_t source_count;
	size_t bytes;
	/* Kept valid: the first moves on from a line that is forgotten. */
	struct pane_line *anchor;
	struct pane_line *found;
};

struct new_line {
	struct span text;
	int64_t wall_ms;
	enum stream stream;
	enum level level; /* of a remark; other lines are judged */
	bool remark;
};

void scrollback_init(struct scrollback *scrollback);
void scrollback_free(struct scrollback *scrollback);

/* The source of that name, made if need be. NULL if there are too many. */
struct pane_source *scrollback_source(struct scrollback *scrollback,
                                      struct span name);

void scrollback_add(struct scrollback *scrollback, struct pane_source *source,
                    struct new_line line);

/*
 * Takes the last lines of each log from recent. A source keeps its longer
 * history if that ends in those lines, and they reach back to before gap_ms,
 * from when lines may be missing.
 */
void scrollback_repair(struct scrollback *scrollback,
                       const struct scrollback *recent, int64_t gap_ms);

/* Merges the sources by time, after each one's history was added in turn. */
void scrollback_merge(struct scrollback *scrollback);

/* Gives new lines their levels, a stack trace that of its error. */
void scrollback_judge(struct scrollback *scrollback);

static inline struct span
entry_raw(const struct pane_line *entry)
{
	return (struct span){entry->raw, entry->len};
}

#endif
