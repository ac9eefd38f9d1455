/* One segment of a log, read by offset, as it was when it was opened. */
#ifndef ATLAS_LOG_LOG_FILE_H
#define ATLAS_LOG_LOG_FILE_H

#include "atlas/base/buf.h"
#include "atlas/log/record.h"

#include <stdatomic.h>

/* Of a longer line, only this much is read. */
#define LOG_LINE_MAX ((size_t)1 << 20)

/* Logs are scanned in blocks. A line belongs to the block where it starts. */
#define LOG_BLOCK ((size_t)64 << 10)

/* The bytes of a log that one thread read last. {0} is none. */
struct log_view {
	const struct log_file *log;
	size_t offset;
	struct span bytes;
	struct buf memory;
};

/* How far the clock of a project's runner is ahead of ours, once it is known.
 */
struct log_zone {
	bool known;
	int32_t skew_s;
};

struct log_file {
	const struct project *project;
	char *stem;
	struct log_run run;
	bool after_gap; /* the segment before it was wanted, but is gone */
	enum project_file kind; /* this and the next: what to open it as */
	char *name;
	int fd; /* -1 if descriptors are scarce: then each read opens it */
	struct file_info info;
	size_t size;
	int64_t written_s; /* the time from which its lines are dated back */
	struct log_zone *zone; /* borrowed; NULL for our own */
	struct times *times;   /* NULL if it has none, or until it is probed */
	bool times_probed, times_checked;
	uint64_t fingerprint;
	atomic_bool changed;  /* other than by growing; reads are then void */
	struct log_view view; /* for the thread that opened it */
	struct log_index *index;
};

struct log_line {
	struct span text; /* without its ending; valid until the next read */
	size_t next;
};

/*
 * The kernel stalls a process with threads for milliseconds each time that it
 * enlarges its table of descriptors. This leaves a high copy of standard input
 * open, so that a child starts with a table that is large enough.
 */
void log_file_reserve_descriptors(void);

/* Whether files may be opened before they are needed. */
bool log_descriptors_plenty(void);

/*
 * Takes over a descriptor of a log or a side file and returns it, or -1 if too
 * many are open; each read then has to open the file again.
 */
int log_descriptor_keep(int *fd);
void log_descriptor_close(int *fd);

/* Opens one of the history's segments. If it is gone, err->code is ENOENT. */
struct history;
struct log_file *log_file_open(struct history *history, size_t index,
                               struct error *err);
void log_file_close(struct log_file *log);

/* One of the segment's side files, or -1. Any thread may ask. */
int log_file_open_side(const struct log_file *log, const char *suffix,
                       struct file_info *info);

/* A hash of samples from the first size bytes, which growing leaves alone. */
uint64_t log_file_fingerprint(struct log_file *log, size_t size);

/* Fails, with code ESTALE, if it has been cut or written over since opening. */
bool log_file_check(struct log_file *log, struct error *err);

/* The bytes in that range, less any past the size. Any thread may read. */
struct span log_read(struct log_file *log, struct log_view *view, size_t from,
                     size_t to);

/* The whole lines that start in that range, with their endings. */
struct span log_read_lines(struct log_file *log, struct log_view *view,
                           size_t from, size_t to);

/* As log_read_lines(), out of lines in hand that start at the offset base. */
struct span log_lines_within(struct span lines, size_t base, size_t from,
                             size_t to);

/* Where a byte of the view is in the log. */
static inline size_t
log_view_offset(const struct log_view *view, const char *byte)
{
	return view->offset + (size_t)(byte - view->bytes.data);
}

/* Takes the first line off some whole lines. It loses its ending and any BOM.
 */
struct span log_take_line(struct span *lines);

/* The second of the day in the stamp that some lines start with, or -1. */
int log_stamp(struct span lines);

/* The rest use the log's own view. */

/* Where the line starts that holds, or would hold, the byte at offset. */
size_t log_line_start(struct log_file *log, size_t offset);

/* As log_line_start(), but any offset below floor if it starts there. */
size_t log_line_start_from(struct log_file *log, size_t floor, size_t offset);

struct log_line log_line_at(struct log_file *log, size_t offset);

/* As log_line_at(), masked; the text may then be in scratch. */
struct log_line log_line_masked(struct log_file *log, size_t offset,
                                struct buf *scratch);

#endif
