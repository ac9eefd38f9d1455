#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/log/date.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "log/store/store_log.h"
#include "log/store/store_session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#define SEGMENT_MAX_BYTES ((uint64_t)50 << 20)
#define AUDIT_MAX_BYTES ((uint64_t)5 << 20)

/* Near its limit a text is rotated at a pause, so that no trace is split. */
#define NEAR_LIMIT_BYTES ((uint64_t)512 << 10)
#define PAUSE_US 100000

/* One write is a small share of the store, however small that is. */
#define WRITE_SHARE 32
#define WRITE_MAX_BYTES ((uint64_t)1 << 20)

#define RETRY_MS 1000

/* While lines keep coming, indexing gets about a tenth of the time. */
#define INDEX_PAUSE_MS 30

#define EXPIRE_MS (60 * 60 * 1000)

static int
open_stored(const struct project *files, enum project_file file,
            const char *name, struct file_info *info, struct error *err)
{
	return file == FILE_HISTORY
	               ? files_open_in_history(files->fd, name, info, err)
	               : files_open_in_logs(files->fd, name, O_RDONLY, info,
	                                    err);
}

struct store *
store_open(int logs, struct store_limits limits, int64_t session_us)
{
	struct store *store = xmalloc(sizeof(*store));

	*store = (struct store){.files = {.fd = fcntl(logs, F_DUPFD_CLOEXEC, 0),
	                                  .open = open_stored},
	                        .limits = limits,
	                        .session_us = session_us};
	store->announced = store_session_write(store->files.fd, session_us);
	return store;
}

void
store_close(struct store *store)
{
	if (store == NULL)
		return;
	store_index_finish(store);
	for (size_t i = 0; i < store->count; i++) {
		struct store_log *log = store->logs[i];

		if (log->running)
			store_journal_flush(log);
		store_end_segment(log);
		buf_free(&log->unsaved);
		free(log->segments);
		free(log->stem);
		free(log);
	}
	cleanup_close(&store->files.fd);
	error_clear(&store->trouble.failure);
	free(store->logs);
	free(store);
}

void
store_set_limits(struct store *store, struct store_limits limits)
{
	store->limits = limits;
	store->expired_us = 0;
}

const struct store_trouble *
store_trouble(const struct store *store)
{
	return &store->trouble;
}

/* ENOENT is a deleted .logs, which the runner reports. */
void
store_failed(struct store *store, const char *name)
{
	if (errno == ENOENT)
		return;
	error_sys(&store->trouble.failure, "cannot write %s", name);
	store->trouble.failures++;
}

static struct store_log *
find_or_add(struct store *store, const char *stem)
{
	for (size_t i = 0; i < store->count; i++)
		if (strcmp(store->logs[i]->stem, stem) == 0)
			return store->logs[i];

	struct store_log *log = xmalloc(sizeof(*log));
	*log = (struct store_log){
		.store = store, .stem = xstrdup(stem), .text = -1, .times = -1};
	store->logs = array_grow(store->logs, store->count,
	                         sizeof(struct store_log *));
	return store->logs[store->count++] = log;
}

struct store_log *
store_log(struct store *store, const char *stem, enum store_style style)
{
	struct store_log *log = find_or_add(store, stem);

	if (!log->claimed)
		log->style = style;
	return log;
}

static bool
survey_log(void *store, const char *stem)
{
	struct store_log *log =
		names_valid_stem(stem) ? find_or_add(store, stem) : NULL;

	if (log != NULL && !log->loaded)
		store_load(log);
	return true;
}

/* Retention needs every log, also those of services that are gone. */
static void
survey(struct store *store)
{
	if (store->surveyed)
		return;

	auto_error struct error err = {0};
	auto_close int dir =
		files_open_history(store->files.fd, NULL, false, &err);

	if (dir >= 0)
		io_list(dir, survey_log, store);
	store->surveyed = true;
	retention_recount(store);
}

/* The logger of a killed runner may have written since the survey. */
static bool
claim(struct store_log *log)
{
	struct segment_id at = log->at;

	log->touched = true;
	if (log->claimed)
		return true;
	log->claimed = true;
	if (!store_adopt(log))
		return log->claimed = false;
	if (log->running && !store_resume(log)) {
		/* No number is used twice, even if all its files are gone. */
		if (segment_id_compare(at, log->at) > 0)
			log->at = at;
		store_end_segment(log);
	}
	return true;
}

static void
begin_run(struct store_log *log, const struct journal_event *start)
{
	store_end_segment(log);
	log->at = (struct segment_id){log->at.run + 1, 1};
	log->running = true;
	store_begin_segment(log, *start);
}

static bool
make_segment(struct store_log *log, int64_t time_us)
{
	return log->text >= 0 ||
	       store_begin_segment(
		       log, (struct journal_event){.type = JOURNAL_ROTATE,
	                                           .time_us = time_us});
}

static struct stored_segment *
open_segment(const struct store_log *log)
{
	return &log->segments[log->count - 1];
}

/* Somebody may have emptied the text, or appended to it. */
static void
find_end(struct store_log *log)
{
	struct stored_segment *segment = open_segment(log);
	off_t size = lseek(log->text, 0, SEEK_END);

	if (size < 0 || (uint64_t)size == segment->text_bytes)
		return;
	if ((uint64_t)size < segment->text_bytes) {
		/* No position in the journal holds, so the part is over. */
		store_end_segment(log);
		if (size == 0)
			store_drop(log, log->count - 1);
		return;
	}
	segment->text_bytes = (uint64_t)size;
	retention_recount(log->store);
}

static bool
is_full(const struct store_log *log, size_t more, int64_t time_us)
{
	const struct stored_segment *segment = open_segment(log);
	uint64_t max =
		log->style == STORE_AUDIT ? AUDIT_MAX_BYTES : SEGMENT_MAX_BYTES;

	if (time_us - segment->written_us > PAUSE_US)
		max -= NEAR_LIMIT_BYTES;
	return segment->text_bytes > 0 && segment->text_bytes + more > max;
}

/* False if the log has no open segment. */
static bool
prepare_write(struct store_log *log, size_t len, int64_t time_us)
{
	struct store *store = log->store;

	if (log->text >= 0)
		find_end(log);
	if (log->text >= 0 && is_full(log, len, time_us))
		store_end_segment(log);
	if (!make_segment(log, time_us))
		return false;

	struct store_log *crowding = retention_crowding(store, len);
	if (crowding != NULL) {
		store_end_segment(crowding);
		make_segment(crowding, time_us);
	}
	retention_make_room(store, len + TIMES_MARK_BYTES);
	return log->text >= 0;
}

/*
 * The mark goes first, so that a reader has one for every line that it sees.
 * Writes in a row to one log within a millisecond share one.
 */
static void
write_mark(struct store_log *log, int64_t time_us)
{
	struct stored_segment *segment = open_segment(log);
	struct time_mark mark = {.offset = (size_t)segment->text_bytes,
	                         .time.us = time_us};
	char bytes[TIMES_MARK_BYTES];

	if (log->store->last_written == log &&
	    log->last_mark.offset != SIZE_MAX &&
	    log->last_mark.time.us / 1000 == time_us / 1000)
		return;
	if (segment->times_bytes < TIMES_HEADER_BYTES)
		store_write_header(log);
	if (segment->times_bytes < TIMES_HEADER_BYTES)
		return;
	/* The write after the last mark failed, so that mark is replaced. */
	if (log->last_mark.offset == mark.offset)
		segment->times_bytes -= sizeof(bytes);
	mark.time.zone_s = (int32_t)date_offset(time_us / US_PER_S);
	times_encode_mark(bytes, mark);
	log->last_mark.offset = SIZE_MAX;
	if (pwrite(log->times, bytes, sizeof(bytes),
	           (off_t)segment->times_bytes) != (ssize_t)sizeof(bytes))
		return;
	segment->times_bytes += sizeof(bytes);
	log->store->bytes += sizeof(bytes);
	log->store->live_bytes += sizeof(bytes);
	log->last_mark = mark;
}

static void
text_failed(struct store_log *log)
{
	int code = errno;
	auto_free char *name = names_log(log->stem, false);

	errno = code;
	store_failed(log->store, name);
}

/* Returns how many bytes were written, and leaves no part of a line. */
static size_t
write_lines(struct store_log *log, struct span lines, int64_t time_us)
{
	struct stored_segment *segment = open_segment(log);

	store_index_verify(log);
	write_mark(log, time_us);
	log->store->appended = true;
	log->store->last_written = log;

	ssize_t count = write(log->text, lines.data, lines.len);
	size_t whole = lines.len;

	if (count != (ssize_t)lines.len) {
		const char *last = memrchr(lines.data, '\n',
		                           count > 0 ? (size_t)count : 0);

		if (count >= 0)
			errno = ENOSPC;
		text_failed(log);
		whole = last != NULL ? (size_t)(last + 1 - lines.data) : 0;
		if (count > 0 &&
		    ftruncate(log->text, (off_t)(segment->text_bytes + whole)) <
		            0)
			text_failed(log);
	}
	segment->text_bytes += whole;
	segment->written_us = time_us;
	log->store->bytes += whole;
	log->store->live_bytes += whole;
	return whole;
}

/* False while the log still cannot be written. */
static bool
admit_loss(struct store_log *log, int64_t time_us)
{
	if (log->lost_lines == 0 || log->style == STORE_AUDIT)
		return true;

	char prefix[LINE_PREFIX_LEN];
	line_prefix(prefix, time_us / 1000, STREAM_STDERR);

	auto_free char *line = xasprintf(
		"%.*satlas: warning: this log could not be written; lines lost "
		"here: %" PRIu64 "\n",
		log->style == STORE_STAMPED ? (int)sizeof(prefix) : 0, prefix,
		log->lost_lines);

	/* A full disk's last block may fit this, but nothing more. */
	if (fallocate(log->text, FALLOC_FL_KEEP_SIZE,
	              (off_t)open_segment(log)->text_bytes, 16 << 10) < 0 &&
	    (errno == ENOSPC || errno == EDQUOT)) {
		text_failed(log);
		return false;
	}
	if (write_lines(log, span_of(line), time_us) == 0)
		return false;
	log->lost_lines = 0;
	return true;
}

/* The lines that make up one write: at least one. */
static struct span
first_write(const struct store *store, struct span lines)
{
	size_t max = (size_t)MIN(store->limits.max_bytes / WRITE_SHARE,
	                         WRITE_MAX_BYTES);

	if (lines.len <= max)
		return lines;

	const char *end = memrchr(lines.data, '\n', max);
	if (end == NULL)
		end = memchr(lines.data, '\n', lines.len);
	return end != NULL ? span_between(lines.data, end + 1) : lines;
}

void
store_append(struct store_log *log, struct span lines, int64_t time_us)
{
	bool claimed = claim(log);

	survey(log->store);
	if (claimed && !log->running)
		begin_run(log, &(struct journal_event){.type = JOURNAL_START,
		                                       .cause = CAUSE_RUNNER,
		                                       .time_us = time_us});
	while (claimed && lines.len > 0) {
		struct span some = first_write(log->store, lines);
		size_t written = prepare_write(log, some.len, time_us) &&
		                                 admit_loss(log, time_us)
		                         ? write_lines(log, some, time_us)
		                         : 0;

		lines = span_skip(lines, written);
		if (written < some.len)
			break;
	}
	for (struct span line; span_split(&lines, '\n', &line);) {
		log->lost_lines += log->style != STORE_AUDIT;
		log->store->trouble.lost_lines++;
	}
}

/* Where the first line from that time on is, or will be. */
static struct log_position
position_at(struct store_log *log, int64_t time_us)
{
	struct log_position at = {.segment = log->at};

	if (log->text < 0)
		return at;
	at.offset = (uint32_t)MIN(open_segment(log)->text_bytes, INT32_MAX);
	for (size_t i = log->count; i-- > 0 &&
	                            log->segments[i].id.run == log->at.run &&
	                            log->segments[i].written_us >= time_us;) {
		auto_times struct times *times = times_open(
			&log->store->files, log->stem, log->segments[i].id);
		struct time_mark mark;

		if (times != NULL && times_since(times, time_us, &mark))
			at = (struct log_position){log->segments[i].id,
			                           (uint32_t)mark.offset};
	}
	return at;
}

void
store_note(struct store_log *log, const struct journal_event *event)
{
	struct journal_event noted = *event;
	bool dated =
		event->type == JOURNAL_RELOAD || event->type == JOURNAL_STOP;

	if (!claim(log))
		return;
	if (event->time_us == 0)
		noted.time_us = clock_wall_us();
	else if (event->type == log->last_event.type &&
	         event->time_us == log->last_event.time_us)
		return;
	if (event->type == JOURNAL_START) {
		begin_run(log, &noted);
	} else if (log->running) {
		noted.at = position_at(log, dated && event->time_us != 0
		                                    ? event->time_us
		                                    : INT64_MAX);
		store_journal_add(log, &noted);
		retention_note(log, &noted);
	}
}

static bool
is_linked(int fd)
{
	struct statx stat;

	return statx(fd, "", AT_EMPTY_PATH, STATX_NLINK, &stat) < 0 ||
	       stat.stx_nlink > 0;
}

static bool
has_its_name(const struct store_log *log)
{
	auto_free char *name = names_log(log->stem, false);
	struct statx stat;

	return statx(log->store->files.fd, name, AT_SYMLINK_NOFOLLOW, STATX_INO,
	             &stat) == 0 &&
	       stat.stx_ino == log->text_info.inode;
}

/*
 * Somebody has deleted or moved the log's files. What was written since the
 * last look may have come after that, and is carried over.
 */
static void
recover(struct store_log *log, int64_t now_us)
{
	auto_close int old = steal_fd(&log->text);
	auto_buf struct buf lines = {0};

	if (!is_linked(old) &&
	    lseek(old, (off_t)log->checked_bytes, SEEK_SET) >= 0)
		io_read_all(old, SEGMENT_MAX_BYTES, &lines);
	log->claimed = false;
	store_append(log, buf_span(&lines), now_us);
}

/* Returns whether the log is in trouble. */
static bool
tend(struct store_log *log, int64_t now_us)
{
	if (log->touched && log->text >= 0 &&
	    (!has_its_name(log) || !is_linked(log->times)))
		recover(log, now_us);
	log->touched = false;
	if (!log->claimed || !log->running)
		return false;
	store_journal_flush(log);
	if (!make_segment(log, now_us))
		return true;
	admit_loss(log, now_us);
	log->checked_bytes = open_segment(log)->text_bytes;
	return log->lost_lines > 0 || log->unsaved.len > 0;
}

int64_t
store_tick(struct store *store)
{
	int64_t now_us = clock_wall_us();
	bool expiring =
		now_us - store->expired_us >= (int64_t)EXPIRE_MS * 1000 / 2;
	bool troubled = false;

	survey(store);
	if (!store->announced)
		store->announced =
			store_session_write(store->files.fd, store->session_us);
	for (size_t i = 0; i < store->count; i++) {
		troubled |= tend(store->logs[i], now_us);
		if (expiring)
			retention_expire(store->logs[i], now_us);
	}
	if (expiring) {
		store->expired_us = now_us;
		retention_recount(store);
	}

	bool indexing = store_index_some(store), busy = store->appended;

	store->appended = false;
	retention_make_room(store, 0);
	if (indexing)
		return busy ? INDEX_PAUSE_MS : 0;
	return troubled || !store->announced ? RETRY_MS : EXPIRE_MS;
}
