/*
 * The one format between the processes of atlas mcp: a header in host byte
 * order, then len bytes of body.
 */
#ifndef ATLAS_PRIVSEP_MESSAGE_H
#define ATLAS_PRIVSEP_MESSAGE_H

#include "atlas/base/buf.h"
#include "atlas/base/error.h"

/* A client's largest message, and room for what the front adds to it. */
#define MESSAGE_MAX ((16 << 20) + (128 << 10))

enum message_type {
	/* From the front to a worker. The id names the call. */
	MSG_CALL =
		1,  /* name NUL arguments NUL context; the last two are JSON */
	MSG_CANCEL, /* the call is still answered */

	/* From a worker to the front. */
	MSG_RESULT,
	MSG_ERROR,  /* from a broker too: why it cannot start */
	MSG_FAILED, /* a call: a byte of kind, subject NUL detail NUL text */
	MSG_PROGRESS,
	MSG_READY, /* from a broker too: it is confined */

	/* Between the front and a broker. The id counts the workers. */
	MSG_SPAWN,
	MSG_STOP,
	MSG_SPAWNED, /* with the front's end of the worker's channel */

	/* Between a worker and its broker. */
	MSG_OPEN,      /* the id says what; the body is a name */
	MSG_OPENED,    /* a struct file_info, with the descriptor */
	MSG_REFUSED,   /* the id is an errno; the body says why */
	MSG_OPEN_MANY, /* either way; see grants.c */

	/* First from the front, to a broker that awaits it. */
	MSG_ROOTS, /* the client's directories, each with its NUL */
};

struct message_header {
	uint32_t len;
	uint32_t type;
	uint32_t id;
};

struct message {
	enum message_type type;
	uint32_t id;
	struct span body;
};

enum message_parse {
	MESSAGE_WHOLE,
	MESSAGE_PARTIAL,
	MESSAGE_INVALID,
};

/* Takes the first message off bytes, if it is whole. */
enum message_parse message_take(struct span *bytes, struct message *message);

struct message_header message_header(struct message message);

struct call_body {
	const char *name;
	struct span args;
	struct span context;
};

void call_body_write(struct buf *out, struct call_body call);
bool call_body_parse(struct span body, struct call_body *call);

/* What came of a call. Its spans are a worker's, so they may be any bytes. */
struct answer {
	bool ok;
	struct span text;
	/* If it failed, as in struct error. */
	enum error_kind kind;
	struct span subject;
	struct span detail;
};

/* Appends the body of a MSG_FAILED. */
void answer_write(struct buf *out, const struct error *err);

/* False unless the message is a MSG_RESULT or a valid MSG_FAILED. */
bool answer_parse(struct message message, struct answer *answer);

#endif
