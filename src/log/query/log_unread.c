#include "log/query/log_unread.h"
#include "atlas/base/alloc.h"
#include "log/store/block_index.h"

/* The ranges of one stem. Either may be NULL. */
struct range_pair {
	struct scan_range *previous, *current;
	const char *stem;
};

/* Takes the pair that starts at *next. */
static struct range_pair
take_pair(const struct log_set *set, size_t *next)
{
	struct range_pair pair = {.stem = set->ranges[*next].log->stem};

	for (; *next < set->count; ++*next) {
		struct scan_range *range = &set->ranges[*next];

		if (strcmp(range->log->stem, pair.stem) != 0)
			break;
		*(range->log->previous ? &pair.previous : &pair.current) =
			range;
	}
	return pair;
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

static uint16_t
hash_previous(const struct scan_range *range)
{
	if (range == NULL)
		return 0;

	const uint64_t parts[] = {range->log->info.inode,
	                          (uint64_t)range->log->info.born_ns,
	                          (uint64_t)range->log->info.modified_ns};
	return (uint16_t)hash_numbers(parts, ARRAY_LEN(parts));
}

void
log_unread_trim(struct log_set *set)
{
	for (size_t next = 0; next < set->count;) {
		struct range_pair pair = take_pair(set, &next);
		struct scan_range *last =
			pair.current != NULL ? pair.current : pair.previous;

		last->to = log_line_start(last->log, last->log->size);
	}
}

static bool
seek_range(struct scan_range *range, const struct cursor_mark *mark)
{
	size_t offset;

	if (range == NULL || mark->lines > range->log->size ||
	    !index_offset_after(range->log, (size_t)mark->lines, &offset) ||
	    hash_place(range->log, offset) != mark->place)
		return false;
	range->from = offset;
	return true;
}

static void
seek_pair(struct range_pair pair, const struct cursor_mark *mark,
          struct buf *notes)
{
	if (!seek_range(pair.current, mark)) {
		if (seek_range(pair.previous, mark))
			return;
		buf_printf(notes,
		           "(some lines of %s may be gone: its log was rotated "
		           "away, truncated or replaced)\n",
		           pair.stem);
		if (hash_previous(pair.previous) != mark->previous)
			return;
	}
	if (pair.previous != NULL)
		pair.previous->from = pair.previous->to;
}

/* A log that has no mark is newer than the cursor, and all unread. */
void
log_unread_seek(struct log_set *set, const struct cursor *cursor,
                struct buf *notes)
{
	size_t found = 0;

	for (size_t next = 0; next < set->count;) {
		struct range_pair pair = take_pair(set, &next);
		uint32_t stem = hash_stem(pair.stem);
		size_t i = 0;

		while (i < cursor->count && cursor->marks[i].stem != stem)
			i++;
		if (i < cursor->count) {
			seek_pair(pair, &cursor->marks[i], notes);
			found++;
		}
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
		struct range_pair pair = take_pair(set, &next);
		const struct scan_range *range = pair.previous;

		if (pair.current != NULL &&
		    (range == NULL || range->from == range->log->size))
			range = pair.current;
		*array_push(cursor->marks,
		            cursor->count) = (struct cursor_mark){
			.stem = hash_stem(pair.stem),
			.place = hash_place(range->log, range->from),
			.previous = hash_previous(pair.previous),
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
