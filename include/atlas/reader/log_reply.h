/* The text of a log tool's reply: tagged lines, within a size. */
#ifndef ATLAS_READER_LOG_REPLY_H
#define ATLAS_READER_LOG_REPLY_H

#include "atlas/log/scan.h"
#include "atlas/tools/call.h"

/*
 * The most bytes that the call may reply with. count_name is the argument, such
 * as "lines", that asks for more than the default by being there.
 */
size_t log_reply_max_bytes(const struct call *call, const char *count_name);

/* Appends a line's text as replies show it: valid UTF-8, clipped. */
void log_reply_add_text(struct buf *out, struct span text);

/* Clips the last line of out, so that out has at most len bytes. */
void log_reply_clip(struct buf *out, size_t len);

/*
 * Appends "[stem:number] text" for the line at an offset, masked as the call
 * says and without a newline. Returns the offset of the next line.
 */
size_t log_reply_add_line(struct buf *out, const struct call *call,
                          struct log_file *log, size_t offset);

/* A reply that is put together from its last line backwards. */
struct log_reply {
	const struct call *call;
	size_t max_bytes;
	const char *remedy; /* for lines left out; NULL for the usual advice */
	struct buf lines;   /* newest first, each followed by a newline */
	size_t *ends;       /* of each in lines */
	size_t count;
	size_t left_out;
};

#define auto_log_reply CLEANUP(log_reply_free)

void log_reply_free(struct log_reply *reply);

/* The bytes of lines that it keeps even if it has to leave some out. */
size_t log_reply_room(const struct log_reply *reply);

/* Puts a line before those it has, or counts it as left out. */
void log_reply_prepend(struct log_reply *reply, struct log_file *log,
                       size_t offset);
void log_reply_prepend_text(struct log_reply *reply, struct span text);

/* The same for each of the next lines that a scan finds, up to a count. */
bool log_reply_prepend_scan(struct log_reply *reply, struct scan *scan,
                            size_t lines, struct error *err);

/* Puts "--" before the lines it has, unless it is full. */
void log_reply_prepend_gap(struct log_reply *reply);

/* Appends the reply, with no final newline; or the text for an empty one. */
void log_reply_finish(struct log_reply *reply, const char *if_empty,
                      struct buf *out);

/* The offsets of the lines of a hit, in order. The caller frees them. */
size_t *log_reply_hit_lines(const struct scan_hit *hit, size_t *count);

#endif
