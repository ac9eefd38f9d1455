#include "runner/process/logfile.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/log/store.h"
#include "atlas/project/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>

#define LOG_MAX_BYTES (50 << 20)
#define RECORDS_MAX_BYTES (5 << 20)
#define QUIET_CHECK_MS 10000
#define OPEN_FLAGS (O_RDWR | O_APPEND)

struct logfile
logfile_make(struct logdir *dir, const char *stem, enum log_style style)
{
	return (struct logfile){
		.dir = dir,
		.name = names_log(stem, false),
		.previous = names_log(stem, true),
		.style = style,
		.fd = -1,
	};
}

void
logfile_free(struct logfile *log)
{
	cleanup_close(&log->fd);
	free(log->name);
	free(log->previous);
}

void
logfile_rotate(struct logfile *log)
{
	cleanup_close(&log->fd);
	logdir_recover(log->dir);
	renameat(log->dir->fd, log->name, log->dir->fd, log->previous);
	log->fd = logdir_fresh_file(log->dir, log->name, OPEN_FLAGS);
	log->size = log->checked_size = 0;
	log->begun = true;
}

/*
 * Readers date lines back from the file's modification time, so no stamp may be
 * later than that. The kernel takes it from this clock, which lags the other.
 */
struct span
logfile_prefix(const struct logfile *log, enum stream stream,
               char space[LINE_PREFIX_LEN])
{
	struct timespec now;

	if (log == NULL || log->style == LOG_RAW)
		return SPAN("");
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	line_prefix(space, (int64_t)now.tv_sec * 1000, stream);
	return (struct span){space, LINE_PREFIX_LEN};
}

/* Returns the lines that were not written, and leaves no part of one. */
static struct span
append(struct logfile *log, struct span lines)
{
	if (log->fd < 0)
		return lines;

	ssize_t count = write(log->fd, lines.data, lines.len);
	if (count == (ssize_t)lines.len) {
		log->size += count;
		return span_skip(lines, lines.len);
	}
	if (count >= 0)
		errno = ENOSPC;
	logdir_failed(log->dir, log->name);
	if (count <= 0)
		return lines;

	const char *last = memrchr(lines.data, '\n', (size_t)count);
	ssize_t whole = last != NULL ? last + 1 - lines.data : 0;

	log->size = lseek(log->fd, 0, SEEK_END) - (count - whole);
	if (ftruncate(log->fd, log->size) < 0)
		logdir_failed(log->dir, log->name);
	return span_skip(lines, (size_t)whole);
}

/* False while the log still cannot be written. */
static bool
admit_loss(struct logfile *log)
{
	if (log->lost_lines == 0 || log->style == LOG_RECORDS)
		return true;

	char space[LINE_PREFIX_LEN];
	struct span prefix = logfile_prefix(log, STREAM_STDERR, space);
	auto_free char *line = xasprintf(
		"%.*satlas: warning: this log could not be written; lines lost "
		"here: %" PRIu64 "\n",
		SPAN_ARGS(prefix), log->lost_lines);

	/* A full disk's last block may fit this, but nothing more. */
	if (fallocate(log->fd, FALLOC_FL_KEEP_SIZE, log->size, 64 << 10) < 0 &&
	    (errno == ENOSPC || errno == EDQUOT)) {
		logdir_failed(log->dir, log->name);
		return false;
	}
	if (append(log, span_of(line)).len > 0)
		return false;
	log->lost_lines = 0;
	return true;
}

void
logfile_write(struct logfile *log, struct span lines)
{
	off_t max =
		log->style == LOG_RECORDS ? RECORDS_MAX_BYTES : LOG_MAX_BYTES;
	struct span line;

	if (!log->begun || log->size + (off_t)lines.len > max)
		logfile_rotate(log);
	if (admit_loss(log))
		lines = append(log, lines);
	while (span_split(&lines, '\n', &line)) {
		log->lost_lines++;
		log->dir->lost_lines++;
	}
}

/*
 * What was written since the last look may have come after a deletion, and is
 * carried over. Two logs that have one name end up sharing the file.
 */
static void
reopen(struct logfile *log)
{
	auto_close int fd = logdir_file(log->dir, log->name, O_RDWR);
	off_t from = log->checked_size;
	struct stat old;

	if (fd < 0)
		return;
	if (fstat(log->fd, &old) == 0 && old.st_nlink == 0 &&
	    from < old.st_size && lseek(fd, 0, SEEK_END) >= 0)
		sendfile(fd, log->fd, &from, (size_t)(old.st_size - from));
	fcntl(fd, F_SETFL, O_APPEND);
	cleanup_close(&log->fd);
	log->fd = steal_fd(&fd);
}

/* A log that nothing has been written to can lose nothing by waiting. */
static bool
can_wait(const struct logfile *log, int64_t now)
{
	return log->size == log->checked_size && log->lost_lines == 0 &&
	       log->checked_ms > log->dir->recreated_ms &&
	       now - log->checked_ms < QUIET_CHECK_MS;
}

void
logfile_recover(struct logfile *log)
{
	int64_t now = clock_steady_ms();

	if (!log->begun || can_wait(log, now))
		return;
	log->checked_ms = now;
	if (!logdir_names(log->dir, log->name, log->fd))
		reopen(log);
	if (log->fd < 0)
		return;
	log->size = log->checked_size = lseek(log->fd, 0, SEEK_END);
	admit_loss(log);
}

void
logfile_tail(const struct logfile *log, size_t lines, size_t bytes,
             struct log_records *records)
{
	auto_free char *stem =
		xstrndup(log->name, strlen(log->name) - strlen(SUFFIX_LOG));
	struct log_query query = {.project = log->dir->project,
	                          .service = stem,
	                          .terms.unmasked = true,
	                          .limit = lines,
	                          .max_bytes = bytes,
	                          .unnumbered = true,
	                          .own_zone = true};
	auto_error struct error err = {0};

	if (log->begun)
		log_query_tail(&query, records, &err);
}
