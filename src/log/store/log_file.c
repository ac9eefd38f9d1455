#include "atlas/log/log_file.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/invisible.h"
#include "atlas/log/line.h"
#include "atlas/log/mask_by_shape.h"
#include "atlas/project/names.h"
#include "log/store/block_index.h"
#include "log/store/history.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>

#define SIZE_MAX_GIB (sizeof(size_t) > 4 ? 16U : 1U)

/* A larger table of descriptors would slow every start. */
#define RESERVED_DESCRIPTORS 512

#define SAMPLES 4
#define SAMPLE_BYTES ((size_t)256)

/* Enough for most lines. Reading goes backwards, so more is read behind. */
#define READ_AHEAD ((size_t)1024)
#define READ_BEHIND ((size_t)8192)

/*
 * On some processors the kernel copies three times as fast if the bytes lie at
 * the same place in a cache line on both sides.
 */
#define CACHE_LINE 64

/* Between all calls: half of the limit on descriptors. */
static int kept_open_max = 512;
static atomic_int kept_open;

static size_t
back(size_t offset, size_t count)
{
	return offset > count ? offset - count : 0;
}

void
log_file_reserve_descriptors(void)
{
	struct rlimit files;

	fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, RESERVED_DESCRIPTORS);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		kept_open_max = (int)(MIN(files.rlim_cur, 1 << 20) / 2);
}

bool
log_descriptors_plenty(void)
{
	return kept_open_max - kept_open >= 1024;
}

int
log_descriptor_keep(int *fd)
{
	if (++kept_open <= kept_open_max)
		return steal_fd(fd);
	kept_open--;
	return -1;
}

void
log_descriptor_close(int *fd)
{
	kept_open -= *fd >= 0;
	cleanup_close(fd);
}

struct log_file *
log_file_open(struct history *history, size_t index, struct error *err)
{
	const struct project *project = history->project;
	struct segment *segment = &history->segments[index];
	const char *stem = history->stem;
	bool live = segment->place != PLACE_HISTORY;
	struct file_info info = segment->info;
	auto_free char *name =
		live ? names_log(stem, segment->place == PLACE_PREVIOUS)
		     : history_path(stem, segment->id, SUFFIX_LOG);
	auto_close int fd =
		live ? steal_fd(&segment->fd)
		     : project_open(project, FILE_HISTORY, name, &info, err);

	if (fd < 0)
		return NULL;
	if (info.size > (uint64_t)SIZE_MAX_GIB << 30) {
		error_set(err, "the log of '%s' is larger than %u GiB", stem,
		          SIZE_MAX_GIB);
		err->code = EFBIG;
		return NULL;
	}

	struct log_file *log = xmalloc(sizeof(*log));
	*log = (struct log_file){
		.project = project,
		.stem = xstrdup(stem),
		.run = {.id = segment->id,
	                .age = history->latest_run - segment->id.run,
	                .rotated = index + 1 < history->count &&
	                           segment[1].id.run == segment->id.run,
	                .foreign = segment->foreign},
		.kind = live ? FILE_LOG : FILE_HISTORY,
		.name = steal(&name),
		.times = steal(&segment->times),
		.times_probed = segment->probed,
		.fd = fd,
		.info = info,
		.size = (size_t)info.size,
		.written_s = info.modified_ns / 1000000000};
	/* Or its lines would pass for the newest until that time came. */
	log->written_s = MIN(log->written_s, clock_wall_ms() / 1000);
	/* A file grows page by page, even during one write of whole lines. */
	if (segment->place == PLACE_CURRENT && log->times != NULL &&
	    times_before(log->times, log->size, &(struct time_mark){0}))
		log->size = log_line_start(log, log->size);
	log->fingerprint = log_file_fingerprint(log, log->size);
	log->fd = log_descriptor_keep(&fd);
	return log;
}

void
log_file_close(struct log_file *log)
{
	if (log == NULL)
		return;
	index_close(log);
	log_descriptor_close(&log->fd);
	buf_free(&log->view.memory);
	times_close(&log->times);
	free(log->name);
	free(log->stem);
	free(log);
}

int
log_file_open_side(const struct log_file *log, const char *suffix,
                   struct file_info *info)
{
	auto_error struct error err = {0};
	auto_free char *name = history_path(log->stem, log->run.id, suffix);

	return log->run.foreign ? -1
	                        : project_open(log->project, FILE_HISTORY, name,
	                                       info, &err);
}

/* -1 if its name now leads to another file. */
static int
reopen(const struct log_file *log)
{
	auto_error struct error err = {0};
	struct file_info now;
	auto_close int fd =
		project_open(log->project, log->kind, log->name, &now, &err);

	if (fd < 0 || now.inode != log->info.inode ||
	    now.born_ns != log->info.born_ns)
		return -1;
	return steal_fd(&fd);
}

/* What is gone reads as empty lines, so that no loop over lines hangs. */
static void
read_exactly(struct log_file *log, char *into, size_t offset, size_t len)
{
	auto_close int reopened = log->fd < 0 ? reopen(log) : -1;
	int fd = log->fd >= 0 ? log->fd : reopened;
	size_t done = 0;

	for (ssize_t got = 1; got > 0 && done < len;) {
		got = pread(fd, into + done, len - done,
		            (off_t)(offset + done));
		done += got > 0 ? (size_t)got : 0;
	}
	if (done < len) {
		memset(into + done, '\n', len - done);
		log->changed = true;
	}
}

uint64_t
log_file_fingerprint(struct log_file *log, size_t size)
{
	char samples[SAMPLES * SAMPLE_BYTES];

	/* Nothing writes to a segment once it is in history. */
	if (log->kind == FILE_HISTORY)
		return 0;
	if (size <= sizeof(samples)) {
		read_exactly(log, samples, 0, size);
		return span_hash((struct span){samples, size});
	}
	for (size_t i = 0; i < SAMPLES; i++)
		read_exactly(log, samples + i * SAMPLE_BYTES,
		             (size - SAMPLE_BYTES) * i / (SAMPLES - 1),
		             SAMPLE_BYTES);
	return span_hash((struct span){samples, sizeof(samples)});
}

bool
log_file_check(struct log_file *log, struct error *err)
{
	if (log_file_fingerprint(log, log->size) == log->fingerprint &&
	    !log->changed)
		return true;
	log->changed = true;
	error_set(err, "the log of '%s' was rewritten while it was read",
	          log->stem);
	err->code = ESTALE;
	return false;
}

struct span
log_read(struct log_file *log, struct log_view *view, size_t from, size_t to)
{
	to = to < log->size ? to : log->size;
	from = from < to ? from : to;
	if (view->log != log || from < view->offset ||
	    to > view->offset + view->bytes.len) {
		/* A stamp that is read far from the last is read alone. */
		bool alone =
			to - from <= LINE_PREFIX_LEN &&
			(view->log != log || to + READ_BEHIND < view->offset ||
		         from > view->offset + view->bytes.len);
		bool stepping_back = view->log == log && from < view->offset &&
		                     from + READ_AHEAD > view->offset;
		size_t start = back(from, (to - from < READ_BEHIND && !alone) ||
		                                          stepping_back
		                                  ? READ_BEHIND
		                                  : 0);
		size_t end = MIN(to + READ_AHEAD, log->size);
		char *room = buf_room(&view->memory, end - start + CACHE_LINE);

		room += (start - (uintptr_t)room) % CACHE_LINE;
		read_exactly(log, room, start, end - start);
		view->log = log;
		view->offset = start;
		view->bytes = (struct span){room, end - start};
	}
	return (struct span){view->bytes.data + (from - view->offset),
	                     to - from};
}

/* What follows the first line start from an offset on. */
static struct span
lines_from(struct span lines, size_t base, size_t offset)
{
	return offset > base
	               ? span_after_line(span_skip(lines, offset - 1 - base))
	               : lines;
}

struct span
log_lines_within(struct span lines, size_t base, size_t from, size_t to)
{
	const char *start = lines_from(lines, base, from).data;
	const char *end = lines_from(lines, base, to).data;

	return span_between(start, end > start ? end : start);
}

struct span
log_read_lines(struct log_file *log, struct log_view *view, size_t from,
               size_t to)
{
	size_t base = back(from, 1);

	for (size_t more = READ_AHEAD;; more *= 4) {
		struct span bytes = log_read(log, view, base, to + more);
		struct span lines = log_lines_within(bytes, base, from, to);

		if (lines.len == 0 || span_ends(lines, "\n") ||
		    to + more >= log->size || more >= LOG_LINE_MAX)
			return lines;
	}
}

int
log_stamp(struct span lines)
{
	return line_parse(without_bom(lines)).second;
}

struct span
log_take_line(struct span *lines)
{
	const char *end = memchr(lines->data, '\n', lines->len);
	struct span line =
		end != NULL ? span_between(lines->data, end) : *lines;

	*lines = span_skip(*lines, line.len + 1);
	if (line.len > LOG_LINE_MAX)
		line.len = LOG_LINE_MAX;
	else if (line.len > 0 && line.data[line.len - 1] == '\r')
		line.len--;
	return without_bom(line);
}

size_t
log_line_start_from(struct log_file *log, size_t floor, size_t offset)
{
	for (size_t step = READ_AHEAD; offset > 0 && offset >= floor;
	     step = LOG_BLOCK) {
		struct span bytes =
			log_read(log, &log->view, back(offset, step), offset);
		const char *end = memrchr(bytes.data, '\n', bytes.len);

		if (end != NULL)
			return log_view_offset(&log->view, end + 1);
		offset = back(offset, step);
	}
	return 0;
}

size_t
log_line_start(struct log_file *log, size_t offset)
{
	return log_line_start_from(log, 0, offset);
}

/* Where the line after one that is too long to read starts. */
static size_t
skip_line(struct log_file *log, size_t offset)
{
	for (; offset < log->size; offset += LOG_BLOCK) {
		struct span bytes =
			log_read(log, &log->view, offset, offset + LOG_BLOCK);
		const char *end = memchr(bytes.data, '\n', bytes.len);

		if (end != NULL)
			return log_view_offset(&log->view, end + 1);
	}
	return log->size;
}

struct log_line
log_line_at(struct log_file *log, size_t offset)
{
	struct span bytes = log_read_lines(log, &log->view, offset, offset + 1);
	struct log_line line = {.next = offset + bytes.len};

	if (!span_ends(bytes, "\n") && line.next < log->size) {
		line.next = skip_line(log, offset + bytes.len);
		bytes = log_read(log, &log->view, offset, offset + bytes.len);
	}
	line.text = log_take_line(&bytes);
	return line;
}

struct log_line
log_line_masked(struct log_file *log, size_t offset, struct buf *scratch)
{
	struct log_line line = log_line_at(log, offset);
	struct span window =
		log_read(log, &log->view, back(offset, MASK_CONTEXT),
	                 log_view_offset(&log->view, span_end(line.text)));

	line.text = mask_line_in(
		window, span_skip(window, window.len - line.text.len), scratch);
	return line;
}
