/*
 * The messages between the runner and its logger, on a SOCK_SEQPACKET socket.
 * The logger takes requests in order, and ahead of any output. What it sends
 * back has a fixed layout, so the runner parses nothing.
 */
#ifndef ATLAS_PRIVSEP_LOGGER_PROTOCOL_H
#define ATLAS_PRIVSEP_LOGGER_PROTOCOL_H

#include "atlas/base/buf.h"
#include "atlas/confine/refusal.h"
#include "atlas/log/store.h"

#define LOGGER_NAME "atlas-logger"

/* The descriptor of .logs that it starts with, beside a program's others. */
#define LOGGER_LOGS_FD 4

struct logger_settings {
	int64_t session_us; /* when the runner began */
	struct store_limits limits;
	bool headless; /* lines also go to standard output */
};

/* The id names an output: the streams of one program, and their log. */
enum logger_op {
	LOGGER_PART, /* the start of the next message's body */

	/* Settings, which each new logger is sent again. */
	LOGGER_SECRETS, /* NAME=value strings, each with its NUL */
	LOGGER_LIMITS,  /* a struct store_limits */
	LOGGER_DEFINE,  /* arg: a log_style; a report, stem NUL name NUL */
	LOGGER_STREAM,  /* arg: its number; with the descriptor */
	LOGGER_EXPECT,  /* a ready_log to match, or nothing */

	/* Other requests that get no reply. */
	LOGGER_REMOVE,
	LOGGER_READ_FILES, /* those among the streams have grown */
	LOGGER_WARN,       /* as LOGGER_SAY */
	LOGGER_RESTARTED,  /* to tell subscribers */
	LOGGER_PUBLISH, /* events for them; arg: whether they can be skipped */

	/* These are answered by a report, if they have an id, and LOGGER_DONE.
	 */
	LOGGER_BEGIN,       /* a new program writes to the streams */
	LOGGER_DRAIN,       /* logs what the streams hold now */
	LOGGER_FLUSH,       /* the same, when the program has ended */
	LOGGER_CLOSE,       /* the same, and closes them */
	LOGGER_DROP_STREAM, /* arg: its number */
	LOGGER_SAY,         /* a line of the runner's own */
	LOGGER_NOTE,        /* a struct journal_event */
	LOGGER_TAIL,        /* arg: how many lines; the reply has them */
	LOGGER_SUBSCRIBE,   /* the start of a snapshot, with the connection */
	LOGGER_ATTACH,      /* with the connection of atlas attach */
	LOGGER_QUIT,        /* at once: the streams go on to its successor */

	/* From the logger. */
	LOGGER_DONE,   /* also, first of all: it is confined */
	LOGGER_FAILED, /* why it cannot start */
	LOGGER_REPORT, /* a struct output_report */
	LOGGER_STATE,  /* a struct logger_state */
};

enum log_style {
	LOG_NONE, /* only the report is kept */
	LOG_STAMPED,
	LOG_ACTION, /* stamped, without blank lines */
	LOG_RAW,
	LOG_AUDIT, /* JSON lines, written as they are given */
};

/* The numbers of an output's streams. */
enum {
	OUTPUT_STDOUT,
	OUTPUT_STDERR,
	OUTPUT_TERMINAL, /* a full one, in place of the two */
	OUTPUT_STREAMS,
	OUTPUT_FIRST_FILE = OUTPUT_STREAMS,
};

#define OUTPUT_LAST_LINE_CHARS 200
#define OUTPUT_TAIL_BYTES 4096

/* What the runner learns of an output. Times are on clock_wall_us(), or 0. */
struct output_report {
	uint64_t bytes;       /* the counts never go back */
	uint64_t error_lines; /* by level_of(); too few in a flood */
	int64_t last_output_us;
	int64_t last_error_us;
	/* The rest is of the program that runs now, or ran last. */
	struct refusal_clues clues;
	uint8_t matched;   /* it has printed its ready_log */
	uint8_t at_prompt; /* its cursor stands after text on the line */
	uint8_t asks; /* and it has paused there, after what may be a prompt */
	/* The start of the last line that was not blank: clean, and masked. */
	char last_line[4 * OUTPUT_LAST_LINE_CHARS + 1];
};

struct logger_state {
	uint64_t subscribers;
	uint64_t failures; /* to write a log, since this logger began */
	uint64_t lost_lines;
	int failure_code;
	char failure[256];
};

struct logger_message {
	enum logger_op op;
	uint32_t id;
	uint32_t arg;
	struct span body;
};

/*
 * Sends a message of any size, and fd with it unless that is -1. Fails if the
 * peer has gone, or takes nothing for wait_ms; -1 is for ever.
 */
bool logger_send(int socket, struct logger_message message, int fd,
                 int wait_ms);

/*
 * Waits for one packet. A message's body collects in parts, which the caller
 * empties after any op but LOGGER_PART. False at end of file, and for a packet
 * that is malformed. fd is as for packet_receive().
 */
bool logger_receive(int socket, struct buf *parts,
                    struct logger_message *message, int *fd);

/* Copies a body that has just that size. */
bool logger_body_as(struct span body, void *value, size_t size);

#define LOGGER_BODY(value) \
	((struct span){(const char *)&(value), sizeof(value)})

#endif
