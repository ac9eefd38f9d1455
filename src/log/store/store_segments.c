/*
 * The files of a log's segments. A new segment is complete, side files and
 * journal entry included, before any name changes. So a reader, or a writer
 * that follows a killed one, can tell what each file is at any moment.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "log/store/store_log.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#define TEXT_FLAGS (O_RDWR | O_APPEND)
#define CHUNK_BYTES ((size_t)64 << 10)

/* The next NAME.log, until it is renamed. */
static char *
draft_name(const struct store_log *log)
{
	return xasprintf(".%s.next", log->stem);
}

static int
open_dir(const struct store_log *log, bool create)
{
	auto_error struct error err = {0};

	return files_open_history(log->store->files.fd, log->stem, create,
	                          &err);
}

/* A segment's file, as its directory knows it. */
static char *
file_name(struct segment_id id, const char *suffix)
{
	char *path = history_path("", id, suffix);

	return memmove(path, path + 1, strlen(path));
}

static int
open_in(int dir, const char *name, int flags, struct file_info *info)
{
	auto_error struct error err = {0};

	if ((flags & O_EXCL) != 0)
		unlinkat(dir, name, 0);
	return dir >= 0 ? files_open_in_logs(dir, name, flags, info, &err) : -1;
}

int
store_open_file(struct store_log *log, struct segment_id id, const char *suffix,
                int flags)
{
	auto_close int dir = open_dir(log, (flags & O_CREAT) != 0);
	auto_free char *name = file_name(id, suffix);

	return open_in(dir, name, flags, NULL);
}

static void
remove_files(int dir, struct segment_id id)
{
	static const char *const suffixes[] = {SUFFIX_LOG, SUFFIX_INDEX,
	                                       SUFFIX_TIMES};

	for (size_t i = 0; i < ARRAY_LEN(suffixes); i++) {
		auto_free char *name = file_name(id, suffixes[i]);

		unlinkat(dir, name, 0);
	}
}

void
store_drop(struct store_log *log, size_t index)
{
	struct stored_segment *segment = &log->segments[index];
	auto_free char *name =
		names_log(log->stem, segment->place == PLACE_PREVIOUS);
	auto_close int dir = open_dir(log, false);

	if (segment->place != PLACE_HISTORY)
		unlinkat(log->store->files.fd, name, 0);
	remove_files(dir, segment->id);
	memmove(segment, segment + 1,
	        (--log->count - index) * sizeof(*segment));
}

/* Sets *bytes, and moves the segment's time up to the file's. */
static bool
measure(int dir, struct stored_segment *segment, const char *suffix,
        uint64_t *bytes)
{
	auto_free char *name = file_name(segment->id, suffix);
	struct statx stat;

	if (statx(dir, name, AT_SYMLINK_NOFOLLOW, STATX_SIZE | STATX_MTIME,
	          &stat) < 0)
		return false;
	*bytes = stat.stx_size;
	if (bytes != &segment->index_bytes)
		segment->written_us = MAX(segment->written_us,
		                          stat.stx_mtime.tv_sec * US_PER_S);
	return true;
}

static void
load_segment(struct store_log *log, int dir, const struct segment *found)
{
	struct stored_segment segment = {.id = found->id,
	                                 .place = found->place,
	                                 .text_bytes = found->info.size,
	                                 .written_us = found->info.modified_ns /
	                                               1000};

	if (found->place == PLACE_HISTORY &&
	    !measure(dir, &segment, SUFFIX_LOG, &segment.text_bytes))
		return;
	measure(dir, &segment, SUFFIX_TIMES, &segment.times_bytes);
	measure(dir, &segment, SUFFIX_INDEX, &segment.index_bytes);
	*array_push(log->segments, log->count) = segment;
}

static void
load_journal(struct store_log *log, int dir)
{
	auto_journal struct journal journal =
		journal_read(&log->store->files, log->stem);
	struct statx stat;

	for (size_t i = 0; i < journal.count; i++) {
		const struct journal_event *event = &journal.events[i];

		if (segment_id_compare(event->at.segment, log->at) > 0)
			log->at = event->at.segment;
		if (event->type == JOURNAL_START &&
		    event->cause != CAUSE_UNKNOWN)
			log->running |=
				event->time_us >= log->store->session_us;
		if (event->type != JOURNAL_ROTATE)
			log->last_event = *event;
		retention_note(log, event);
	}
	if (journal.torn && log->unsaved.len == 0)
		buf_putc(&log->unsaved, '\n');
	if (statx(dir, NAME_JOURNAL, AT_SYMLINK_NOFOLLOW, STATX_SIZE, &stat) ==
	    0)
		log->journal_bytes = stat.stx_size;
}

/* A link, or the like, in the place of a log is no reason to stop writing. */
static bool
is_refusal(const struct error *err)
{
	return err->code == 0 || err->code == EACCES || err->code == ENXIO;
}

static bool
read_history(struct store_log *log, struct history *history)
{
	const struct project *files = &log->store->files;
	auto_error struct error err = {0};
	bool ok = history_open(history, files, log->stem, &err);

	if (!ok && !history->complete && is_refusal(&err) && log->claimed) {
		auto_free char *name = names_log(log->stem, false);

		unlinkat(files->fd, name, 0);
		history_free(history);
		ok = history_open(history, files, log->stem, &err);
	}
	if ((ok && history_complete(history, &err)) ||
	    (history->complete && is_refusal(&err)))
		return true;
	errno = err.code;
	store_failed(log->store, log->stem);
	return false;
}

bool
store_load(struct store_log *log)
{
	auto_history struct history history = {0};
	auto_close int dir = open_dir(log, false);

	cleanup_close(&log->text);
	cleanup_close(&log->times);
	log->count = 0;
	log->at = (struct segment_id){0};
	log->unmade = false;
	if (!read_history(log, &history))
		return false;
	for (size_t i = 0; i < history.count; i++) {
		const struct segment *segment = &history.segments[i];

		load_segment(log, dir, segment);
		log->at = segment->id;
		/* Its start may have been lost with the journal. */
		log->running |=
			segment->place == PLACE_CURRENT && segment->bound &&
			segment->info.born_ns / 1000 >= log->store->session_us;
	}
	load_journal(log, dir);
	return log->loaded = true;
}

static bool
write_header(const struct store_log *log, int fd, const struct file_info *text)
{
	char header[TIMES_HEADER_BYTES];

	times_encode_header(
		header,
		(struct times_header){.inode = text->inode,
	                              .born_ns = text->born_ns,
	                              .stamped = log->style == STORE_STAMPED});
	return pwrite(fd, header, sizeof(header), 0) == (ssize_t)sizeof(header);
}

void
store_write_header(struct store_log *log)
{
	if (write_header(log, log->times, &log->text_info))
		log->segments[log->count - 1].times_bytes = TIMES_HEADER_BYTES;
}

static void
adopt_segment(struct store_log *log, const struct segment *segment)
{
	auto_close int fd = store_open_file(
		log, segment->id, SUFFIX_TIMES,
		O_WRONLY | O_CREAT | (segment->times == NULL ? O_EXCL : 0));
	const struct file_info *info = &segment->info;

	write_header(log, fd, info);
	if (segment->foreign)
		store_journal_add(
			log,
			&(struct journal_event){
				.type = segment->id.part == 1 ? JOURNAL_START
		                                              : JOURNAL_ROTATE,
				.time_us = (info->born_ns > 0
		                                    ? MIN(info->born_ns,
		                                          info->modified_ns)
		                                    : info->modified_ns) /
		                           1000,
				.at.segment = segment->id,
				.inode = info->inode,
				.born_ns = info->born_ns});
}

bool
store_adopt(struct store_log *log)
{
	auto_history struct history history = {0};
	auto_free char *draft = draft_name(log);
	auto_close int dir = open_dir(log, true);

	if (!read_history(log, &history))
		return false;
	for (size_t i = 0; i < history.count; i++) {
		const struct segment *segment = &history.segments[i];

		if (segment->place != PLACE_HISTORY && !segment->bound)
			adopt_segment(log, segment);
		else if (segment->place == PLACE_HISTORY && !segment->archived)
			remove_files(dir, segment->id);
	}
	if (!store_load(log))
		return false;
	/* A writer was killed while it made the segment. */
	log->unmade = unlinkat(log->store->files.fd, draft, 0) == 0 &&
	              log->at.run > 0 &&
	              (log->count == 0 ||
	               segment_id_compare(log->segments[log->count - 1].id,
	                                  log->at) < 0);
	return true;
}

/* A writer that is killed may leave part of a line. */
static uint64_t
cut_torn_line(int fd, uint64_t size)
{
	size_t len = (size_t)MIN(size, CHUNK_BYTES);
	auto_free char *end = xmalloc(len + 1);

	if (len == 0 ||
	    pread(fd, end, len, (off_t)(size - len)) != (ssize_t)len)
		return size;

	const char *newline = memrchr(end, '\n', len);
	uint64_t whole = size - len +
	                 (newline != NULL ? (size_t)(newline + 1 - end) : 0);

	return whole < size && (newline != NULL || len == size) &&
	                       ftruncate(fd, (off_t)whole) == 0
	               ? whole
	               : size;
}

bool
store_resume(struct store_log *log)
{
	struct stored_segment *last =
		log->count > 0 ? &log->segments[log->count - 1] : NULL;
	auto_free char *name = names_log(log->stem, false);

	if (last == NULL || last->place != PLACE_CURRENT ||
	    segment_id_compare(last->id, log->at) != 0)
		return false;

	auto_close int text = open_in(log->store->files.fd, name, TEXT_FLAGS,
	                              &log->text_info);
	auto_close int times =
		store_open_file(log, log->at, SUFFIX_TIMES, O_WRONLY | O_CREAT);

	if (text < 0 || times < 0)
		return false;
	last->text_bytes = log->checked_bytes =
		cut_torn_line(text, log->text_info.size);
	last->times_bytes -= last->times_bytes % TIMES_MARK_BYTES;
	log->last_mark = (struct time_mark){.offset = SIZE_MAX};
	log->text = steal_fd(&text);
	log->times = steal_fd(&times);
	retention_recount(log->store);
	return true;
}

/* Before its ABI 2, Landlock refuses every rename to another directory. */
static bool
copy_across(int logs, const char *from, int dir, const char *to)
{
	struct file_info info = {0};
	auto_close int in = open_in(logs, from, O_RDONLY, &info);
	auto_close int out =
		open_in(dir, "copy", O_WRONLY | O_CREAT | O_EXCL, NULL);
	auto_free char *chunk = xmalloc(CHUNK_BYTES);
	const struct timespec modified = {
		(time_t)(info.modified_ns / 1000000000),
		(long)(info.modified_ns % 1000000000)};
	ssize_t got;

	while ((got = read(in, chunk, CHUNK_BYTES)) > 0 &&
	       io_write_all(out, (struct span){chunk, (size_t)got}))
		continue;
	if (got == 0 &&
	    futimens(out, (struct timespec[]){modified, modified}) == 0 &&
	    renameat(dir, "copy", dir, to) == 0)
		return true;

	int code = errno;
	unlinkat(dir, "copy", 0);
	errno = code;
	return false;
}

static struct stored_segment *
find_placed(const struct store_log *log, enum segment_place place)
{
	for (size_t i = log->count; i-- > 0;)
		if (log->segments[i].place == place)
			return &log->segments[i];
	return NULL;
}

/* Frees the name NAME.log. A file that somebody has deleted is no failure. */
static bool
move_along(struct store_log *log, int dir)
{
	struct stored_segment *current = find_placed(log, PLACE_CURRENT);
	struct stored_segment *previous = find_placed(log, PLACE_PREVIOUS);
	auto_free char *name = names_log(log->stem, false);
	auto_free char *previous_name = names_log(log->stem, true);
	int logs = log->store->files.fd;

	if (current == NULL)
		return true;
	if (previous != NULL) {
		auto_free char *archive = file_name(previous->id, SUFFIX_LOG);

		if (renameat(logs, previous_name, dir, archive) < 0 &&
		    errno != ENOENT &&
		    (errno != EXDEV ||
		     !copy_across(logs, previous_name, dir, archive)))
			return false;
		previous->place = PLACE_HISTORY;
	}
	if (renameat(logs, name, logs, previous_name) < 0 && errno != ENOENT)
		return false;
	current->place = PLACE_PREVIOUS;
	return true;
}

bool
store_begin_segment(struct store_log *log, struct journal_event event)
{
	const int fresh = O_CREAT | O_EXCL;
	auto_free char *draft = draft_name(log);
	auto_free char *name = names_log(log->stem, false);
	auto_free char *times_name = file_name(log->at, SUFFIX_TIMES);
	int logs = log->store->files.fd;
	auto_close int dir = open_dir(log, true);
	auto_close int text = dir >= 0
	                              ? open_in(logs, draft, TEXT_FLAGS | fresh,
	                                        &log->text_info)
	                              : -1;
	auto_close int times =
		text >= 0 ? open_in(dir, times_name, O_WRONLY | fresh, NULL)
			  : -1;
	bool headed = times >= 0 && write_header(log, times, &log->text_info);

	event.at = (struct log_position){.segment = log->at};
	if (times >= 0) {
		event.inode = log->text_info.inode;
		event.born_ns = log->text_info.born_ns;
	}
	if (times >= 0 || event.type == JOURNAL_START)
		store_journal_add(log, &event);
	if (times < 0 || !move_along(log, dir) ||
	    renameat(logs, draft, logs, name) < 0) {
		store_failed(log->store, name);
		return false;
	}
	*array_push(log->segments, log->count) = (struct stored_segment){
		.id = log->at,
		.place = PLACE_CURRENT,
		.times_bytes = headed ? TIMES_HEADER_BYTES : 0,
		.written_us = event.time_us};
	log->unmade = false;
	log->checked_bytes = 0;
	log->last_mark = (struct time_mark){.offset = SIZE_MAX};
	log->text = steal_fd(&text);
	log->times = steal_fd(&times);
	retention_expire(log, event.time_us);
	retention_recount(log->store);
	retention_make_room(log->store, 0);
	return true;
}

void
store_end_segment(struct store_log *log)
{
	cleanup_close(&log->text);
	cleanup_close(&log->times);
	log->at.part += !log->unmade;
	log->unmade = true;
}
