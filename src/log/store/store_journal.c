/* Appending to a log's journal, and keeping it short. */
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "log/store/store_log.h"

#include <fcntl.h>
#include <stdio.h>

#define UNSAVED_MAX_BYTES (256 << 10)
#define COMPACT_FROM_BYTES (16 << 10)

/* Of a retained run, an event stays if it is this near the end of either. */
#define RECENT_IN_JOURNAL 1000
#define RECENT_IN_RUN 4

static bool
has_segment(const struct store_log *log, struct segment_id from,
            struct segment_id to)
{
	for (size_t i = log->count;
	     i-- > 0 && segment_id_compare(log->segments[i].id, from) >= 0;)
		if (segment_id_compare(log->segments[i].id, to) <= 0)
			return true;
	return false;
}

/*
 * A run keeps its start and its last events, so a stop is never kept without
 * the reload that ends it.
 */
static bool
is_needed(const struct store_log *log, const struct journal *journal,
          size_t index)
{
	const struct journal_event *event = &journal->events[index];
	struct segment_id id = event->at.segment;
	size_t later = journal->count - 1 - index;

	if (event->type == JOURNAL_ROTATE)
		return has_segment(log, id, id);
	if (id.run != log->at.run &&
	    !has_segment(log, (struct segment_id){id.run, 0},
	                 (struct segment_id){id.run, UINT32_MAX}))
		return false;
	return event->type == JOURNAL_START || later < RECENT_IN_JOURNAL ||
	       event[RECENT_IN_RUN].at.segment.run != id.run;
}

/*
 * What cleared the earlier errors stays even if its run does not, or those of a
 * retained run before it would seem current.
 */
static size_t
last_clearing(const struct journal *journal)
{
	size_t index = journal->count;

	while (index-- > 0 &&
	       !journal_event_clears_errors(&journal->events[index]))
		continue;
	return index;
}

static void
compact(struct store_log *log, int dir)
{
	auto_journal struct journal journal =
		journal_read(&log->store->files, log->stem);
	auto_buf struct buf text = {0};
	size_t clearing = last_clearing(&journal);

	for (size_t i = 0; i < journal.count; i++)
		if (i == clearing || is_needed(log, &journal, i))
			journal_encode(&text, &journal.events[i]);

	auto_close int fd =
		files_replace(dir, NAME_JOURNAL, buf_span(&text), 0);

	if (fd >= 0)
		log->journal_bytes = text.len;
	log->compacted_bytes = log->journal_bytes;
}

static int
open_journal(int dir, struct file_info *info)
{
	const int flags = O_WRONLY | O_APPEND | O_CREAT;
	auto_error struct error err = {0};
	int fd = files_open_in_logs(dir, NAME_JOURNAL, flags, info, &err);

	/* It is a link, or not a regular file. */
	if (fd < 0 && err.code == 0 && unlinkat(dir, NAME_JOURNAL, 0) == 0)
		fd = files_open_in_logs(dir, NAME_JOURNAL, flags, info, &err);
	return fd;
}

void
store_journal_flush(struct store_log *log)
{
	if (log->unsaved.len == 0)
		return;

	auto_error struct error err = {0};
	auto_close int dir =
		files_open_history(log->store->files.fd, log->stem, true, &err);
	struct file_info info = {0};
	auto_close int fd = dir >= 0 ? open_journal(dir, &info) : -1;

	if (fd < 0 || !io_write_all(fd, buf_span(&log->unsaved))) {
		store_failed(log->store, NAME_JOURNAL);
		if (fd >= 0 && ftruncate(fd, (off_t)info.size) < 0)
			store_failed(log->store, NAME_JOURNAL);
		return;
	}
	log->journal_bytes = info.size + log->unsaved.len;
	log->store->bytes += log->unsaved.len;
	buf_free(&log->unsaved);
	if (log->journal_bytes > COMPACT_FROM_BYTES &&
	    log->journal_bytes > 2 * log->compacted_bytes)
		compact(log, dir);
}

void
store_journal_add(struct store_log *log, const struct journal_event *event)
{
	if (log->unsaved.len < UNSAVED_MAX_BYTES)
		journal_encode(&log->unsaved, event);
	if (event->type != JOURNAL_ROTATE)
		log->last_event = *event;
	store_journal_flush(log);
}
