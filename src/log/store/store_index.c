/* When the segments' indexes are brought up to date. */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "log/index/indexer.h"
#include "log/store/store_log.h"

#include <fcntl.h>

/* Once nothing is left to capture, indexing may hold up the end this long. */
#define CLOSING_MS 2000

static int
open_text(struct store_log *log, const struct stored_segment *segment)
{
	auto_error struct error err = {0};
	auto_free char *name =
		names_log(log->stem, segment->place == PLACE_PREVIOUS);

	return segment->place == PLACE_HISTORY
	               ? store_open_file(log, segment->id, SUFFIX_LOG, O_RDONLY)
	               : files_open_in_logs(log->store->files.fd, name,
	                                    O_RDONLY, NULL, &err);
}

/* A failure only costs speed. It is tried again when the text has grown. */
static void
index_segment(struct store_log *log, struct stored_segment *segment,
              bool closed)
{
	auto_close int text = open_text(log, segment);
	auto_close int index =
		text >= 0 ? store_open_file(log, segment->id, SUFFIX_INDEX,
	                                    O_RDWR | O_CREAT)
			  : -1;
	bool more = index >= 0 && indexer_step(text, index, closed);
	off_t size = lseek(index, 0, SEEK_END);

	if (size >= 0) {
		log->store->bytes += (uint64_t)size - segment->index_bytes;
		segment->index_bytes = (uint64_t)size;
	}
	segment->indexed_bytes = more ? 0 : segment->text_bytes;
	segment->indexed_ns = files_info(text).modified_ns;
	segment->index_closed = closed;
}

/* Works on the log's newest segment that needs it, if there is one. */
static bool
index_log(struct store_log *log, bool closing)
{
	for (size_t i = log->count; i-- > 0;) {
		struct stored_segment *segment = &log->segments[i];
		bool closed = closing || !log->running ||
		              segment->place != PLACE_CURRENT;

		if (segment->text_bytes >= INDEX_MIN_BYTES &&
		    (segment->indexed_bytes != segment->text_bytes ||
		     segment->index_closed != closed)) {
			index_segment(log, segment, closed);
			return true;
		}
	}
	return false;
}

/* The logs take turns, so that a flood in one leaves time for the others. */
static bool
index_for(struct store *store, int64_t ms, bool closing)
{
	int64_t until = clock_steady_ms() + ms;

	for (size_t idle = 0; idle < store->count;) {
		if (clock_steady_ms() >= until)
			return true;
		store->index_turn = (store->index_turn + 1) % store->count;
		idle = index_log(store->logs[store->index_turn], closing)
		               ? 0
		               : idle + 1;
	}
	return false;
}

bool
store_index_some(struct store *store)
{
	return index_for(store, 2, false);
}

void
store_index_finish(struct store *store)
{
	index_for(store, CLOSING_MS, true);
	retention_make_room(store, 0);
}

void
store_index_verify(struct store_log *log)
{
	struct stored_segment *segment = &log->segments[log->count - 1];

	if (segment->indexed_bytes > 0 &&
	    segment->indexed_bytes == segment->text_bytes &&
	    segment->indexed_ns != files_info(log->text).modified_ns)
		index_segment(log, segment, false);
}
