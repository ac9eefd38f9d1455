/*
 * To learn whether a line is a head, go back to a place that no record reaches
 * across, and grow the records from there.
 */
#include "atlas/log/trace.h"

#include "atlas/base/cleanup.h"
#include "log/level/trace_extend.h"

/* No record holds this many plain lines in a row. */
#define PLAIN_LINES (GROWTH_MESSAGE_LINES + 4)

static struct record
grow_record(struct record_finder *finder, const struct row *head,
            enum level level)
{
	struct record record = growth_from(finder->window, head, level);

	finder->known[record.stream] =
		(struct record_progress){record.head, record.end};
	return record;
}

/*
 * The end of the last known record that starts before the row and could hold
 * it. If that lies past the row's start, it does.
 */
static size_t
known_end(const struct record_finder *finder, const struct row *row)
{
	size_t end = 0;

	for (size_t i = 0; i < ARRAY_LEN(finder->known); i++) {
		const struct record_progress *known = &finder->known[i];

		if (row_is_of((enum stream)i, row) &&
		    known->head < row->start && known->end > end)
			end = known->end;
	}
	return end;
}

/* The nearest line, from this one back, that no earlier record can reach. */
static struct row
fresh_start(struct span window, size_t floor, struct row row)
{
	enum stream stream = row.line.stream;
	struct row earlier = row;

	for (size_t plain = 0; row.part != PART_ENTRY && plain < PLAIN_LINES &&
	                       row_previous(window, floor, stream, &earlier);
	     row = earlier) {
		if (stream == STREAM_NONE)
			stream = earlier.line.stream;
		if (earlier.part == PART_PLAIN && earlier.indent < 2 &&
		    !frame_is_npm_error(earlier.text))
			plain++;
		else if (earlier.part != PART_BLANK)
			plain = 0;
	}
	return row;
}

/* Whether the line is the source that Node quotes ahead of an error. */
static bool
is_quoted_source(struct span window, const struct row *row)
{
	struct row before = *row, after = *row;

	return row->part == PART_PLAIN && row_next(window, row, &after) &&
	       after.part == PART_POINTER &&
	       row_previous(window, 0, row->line.stream, &before) &&
	       before.part == PART_LOCATION;
}

/* The level of the record that the line heads, unless an earlier one has it. */
static enum level
head_level(const struct record_finder *finder, struct row *row)
{
	enum level level = level_of(row->line.text);

	if (level < finder->threshold)
		return LEVEL_NONE;
	row_study(row);
	return is_quoted_source(finder->window, row) ? LEVEL_NONE : level;
}

/* Grows the records that start between floor and the row and could hold it. */
static void
catch_up(struct record_finder *finder, size_t floor, const struct row *target)
{
	enum stream stream = target->line.stream;

	for (struct row row = fresh_start(finder->window, floor, *target);
	     row.start < target->start; row = row_at(finder->window, row.end)) {
		if ((stream != STREAM_NONE && !row_is_of(stream, &row)) ||
		    known_end(finder, &row) > row.start)
			continue;

		enum level level = head_level(finder, &row);
		if (level != LEVEL_NONE)
			grow_record(finder, &row, level);
	}
}

/* Node, and Python for a syntax error, first quote the place and the source. */
static size_t
quote_start(struct span window, size_t floor, const struct row *head)
{
	struct row row = *head;
	enum stream stream = head->line.stream;
	size_t blank = 0;

	do {
		if (!row_previous(window, floor, stream, &row))
			return head->start;
	} while (row.part == PART_BLANK && blank++ < ROW_GAP_BLANK);

	if (row.part == PART_POINTER &&
	    row_previous(window, floor, stream, &row) &&
	    row_previous(window, floor, stream, &row) &&
	    (row.part == PART_LOCATION || row.part == PART_FRAME))
		return row.start;
	return head->start;
}

bool
record_find(struct record_finder *finder, size_t offset, struct record *record)
{
	struct row head = row_at(finder->window, offset);
	size_t floor = known_end(finder, &head);

	if (floor > offset)
		return false;

	enum level level = head_level(finder, &head);
	if (level == LEVEL_NONE)
		return false;

	size_t reach = offset > RECORD_MARGIN ? offset - RECORD_MARGIN : 0;

	catch_up(finder, floor > reach ? floor : reach, &head);
	floor = known_end(finder, &head);
	if (floor > offset)
		return false;

	*record = grow_record(finder, &head, level);
	if (head.part != PART_ENTRY)
		record->start = quote_start(
			finder->window, floor > reach ? floor : reach, &head);
	return true;
}

bool
record_holds(const struct record *record, struct span raw)
{
	struct row row = {.line = line_parse(raw)};

	return row_is_of(record->stream, &row);
}
