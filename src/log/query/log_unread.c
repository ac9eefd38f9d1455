#include "log/query/log_unread.h"
#include "atlas/base/alloc.h"
#include "log/store/block_index.h"

/* The ranges of one log, oldest first. */
struct log_ranges {
	struct scan_range *first, *last;
};

/* Takes those that start at *next. */
static struct log_ranges
take_log(const struct log_set *set, size_t *next)
{
	size_t first = *next;

	*next = log_set_stem_end(set, first);
	return (struct log_ranges){&set->ranges[first],
	                           &set->ranges[*next - 1]};
}

static uint32_t
hash_numbers(const uint64_t *numbers, size_t count)
{
	return (uint32_t)span_hash(
		(struct span){(const char *)numbers, count * sizeof(*numbers)});
}

static uint32_t
hash_stem(const char *stem)
{
	return (uint32_t)span_hash(span_of(stem));
}

/* Masked, or the hash would let a weak password be guessed. */
static uint64_t
hash_line(struct log_file *log, size_t offset)
{
	auto_buf struct buf scratch = {0};

	return span_hash(log_line_masked(log, offset, &scratch).text);
}

/* A rename keeps it. A new file or a rewrite of this one changes it. */
static uint32_t
hash_place(struct log_file *log, size_t offset)
{
	const uint64_t parts[] = {
		log->info.inode,
		(uint64_t)log->info.born_ns,
		offset > 0 ? hash_line(log, 0) : 0,
		offset > 0 ? hash_line(log, log_line_start(log, offset - 1))
			   : 0,
	};

	return hash_numbers(parts, ARRAY_LEN(parts));
}

/* Another runner's files have no lasting numbers, so they are told by this. */
static uint16_t
hash_previous(struct log_ranges log)
{
	const struct scan_range *range = log.last;

	if (!range->log->run.foreign ||
	    (range->log->run.age == 0 && range == log.first))
		return 0;
	range -= range->log->run.age == 0;

	const uint64_t parts[] = {range->log->info.inode,
	                          (uint64_t)range->log->info.born_ns,
	                          (uint64_t)range->log->info.modified_ns};
	return (uint16_t)hash_numbers(parts, ARRAY_LEN(parts));
}

static const struct cursor_mark *
find_mark(const struct cursor *cursor, const char *stem)
{
	uint32_t hash = hash_stem(stem);

	for (size_t i = 0; i < cursor->count; i++)
		if (cursor->marks[i].stem == hash)
			return &cursor->marks[i];
	return NULL;
}

/* A log that has no mark, or has begun afresh, is all unread. */
bool
log_unread_choose(struct log_set *set, struct history *history, void *arg,
                  struct error *err)
{
	const struct cursor_mark *mark = find_mark(arg, history->stem);
	const struct segment *last = &history->segments[history->count - 1];
	struct segment_id from = {0};

	if (mark != NULL && segment_id_compare(mark->segment, last->id) <= 0)
		from = mark->segment;
	if (last->foreign && history->count > 1 &&
	    segment_id_compare(last[-1].id, from) < 0)
		from = last[-1].id;
	return log_set_add(set, history, from, err);
}

void
log_unread_trim(struct log_set *set)
{
	for (size_t next = 0; next < set->count;) {
		struct scan_range *last = take_log(set, &next).last;

		last->to = log_line_start(last->log, last->log->size);
	}
}

static bool
seek_range(struct scan_range *range, const struct cursor_mark *mark)
{
	struct log_file *log = range->log;
	size_t offset;

	if ((log->kind != FILE_LOG &&
	     segment_id_compare(log->run.id, mark->segment) != 0) ||
	    mark->lines > log->size ||
	    !index_offset_after(log, (size_t)mark->lines, &offset) ||
	    hash_place(log, offset) != mark->place)
		return false;
	range->from = offset;
	return true;
}

/* Returns whether nothing was lost. */
static bool
seek_log(struct log_ranges log, const struct cursor_mark *mark)
{
	struct scan_range *found = log.first;

	while (found <= log.last && !seek_range(found, mark))
		found++;

	bool whole = found <= log.last;
	if (!whole)
		found = mark->previous != 0 &&
		                        hash_previous(log) == mark->previous
		                ? log.last + (log.last->log->run.age > 0)
		                : log.first;
	for (struct scan_range *range = log.first; range <= log.last; range++) {
		if (range < found)
			range->from = range->to;
		whole &= range <= found || !range->log->after_gap;
		range->log->after_gap = false;
	}
	return whole;
}

void
log_unread_seek(struct log_set *set, const struct cursor *cursor,
                struct buf *notes)
{
	size_t found = 0;

	for (size_t next = 0; next < set->count;) {
		struct log_ranges log = take_log(set, &next);
		const char *stem = log.last->log->stem;
		const struct cursor_mark *mark = find_mark(cursor, stem);

		found += mark != NULL;
		if (mark != NULL && !seek_log(log, mark))
			buf_printf(notes,
			           "(some lines of %s may be gone: its log was "
			           "rotated away, truncated or replaced)\n",
			           stem);
	}
	if (found < cursor->count)
		buf_puts(notes,
		         "(some lines may be gone: a log was deleted)\n");
}

void
log_unread_mark(const struct log_set *set, struct cursor *cursor)
{
	cursor->count = 0;
	for (size_t next = 0; next < set->count;) {
		struct log_ranges log = take_log(set, &next);
		const struct scan_range *range = log.first;

		while (range < log.last && range->from == range->log->size)
			range++;
		*array_push(cursor->marks,
		            cursor->count) = (struct cursor_mark){
			.stem = hash_stem(range->log->stem),
			.segment = range->log->run.id,
			.place = hash_place(range->log, range->from),
			.previous = hash_previous(log),
			.lines = index_lines_before(range->log, range->from)};
	}
}

void
log_unread_narrow(struct cursor *cursor, const char *stem)
{
	size_t kept = 0;

	for (size_t i = 0; i < cursor->count; i++)
		if (cursor->marks[i].stem == hash_stem(stem))
			cursor->marks[kept++] = cursor->marks[i];
	cursor->count = kept;
	cursor->stem = xstrdup(stem);
}

bool
log_unread_any(const struct log_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->ranges[i].from < set->ranges[i].to)
			return true;
	return false;
}
