#include "log/level/trace_row.h"

#include "atlas/base/ascii.h"

/* A trace is written in one go: these say how far apart its lines may be. */
#define GAP_SECONDS 2
#define GAP_FOREIGN_LINES 128

#define SECONDS_PER_DAY (24 * 60 * 60)
#define TAB_WIDTH 8

struct row
row_at(struct span window, size_t start)
{
	struct span rest = span_skip(window, start), raw = {rest.data, 0};

	span_split(&rest, '\n', &raw);
	if (span_ends(raw, "\r"))
		raw.len--;
	return (struct row){
		.start = start,
		.end = window.len - rest.len,
		.line = line_parse(raw),
	};
}

static struct row
row_before(struct span window, size_t end)
{
	const char *newline = memrchr(window.data, '\n', end - 1);

	return row_at(window, newline != NULL
	                              ? (size_t)(newline + 1 - window.data)
	                              : 0);
}

void
row_study(struct row *row)
{
	row->text = frame_untag(row->line.text);
	row->tag = span_trim(span_between(row->line.text.data, row->text.data));
	row->part = frame_part(row->text);

	struct span margin = ascii_take(row->text, ASCII_BLANK);
	row->indent = margin.len;
	if (margin.len > 0 && memchr(margin.data, '\t', margin.len) != NULL)
		row->indent += TAB_WIDTH;
}

bool
row_is_of(enum stream stream, const struct row *row)
{
	return row->line.stream == stream || row->line.stream == STREAM_NONE;
}

static bool
is_later(const struct row *row, int second)
{
	if (row->line.second < 0 || second < 0)
		return false;
	return (row->line.second - second + SECONDS_PER_DAY) % SECONDS_PER_DAY >
	       GAP_SECONDS;
}

bool
row_next(struct span window, const struct row *head, struct row *row)
{
	int second =
		row->line.second >= 0 ? row->line.second : head->line.second;
	size_t foreign = 0, blank = 0;

	while (row->end < window.len && foreign < GAP_FOREIGN_LINES &&
	       blank <= ROW_GAP_BLANK) {
		*row = row_at(window, row->end);
		if (is_later(row, second))
			return false;
		if (!row_is_of(head->line.stream, row)) {
			if (head->line.stream == STREAM_NONE)
				return false;
			foreign++;
			continue;
		}
		if (foreign > 0 && row->line.stream == STREAM_NONE)
			return false;
		row_study(row);
		if (row->part != PART_BLANK)
			return row->tag.len == 0 ||
			       (row->tag.len == head->tag.len &&
			        memcmp(row->tag.data, head->tag.data,
			               row->tag.len) == 0);
		blank++;
	}
	return false;
}

bool
row_previous(struct span window, size_t floor, enum stream stream,
             struct row *row)
{
	for (size_t foreign = 0;
	     row->start > floor && foreign < GAP_FOREIGN_LINES; foreign++) {
		*row = row_before(window, row->start);
		if (row->start >= floor &&
		    (stream == STREAM_NONE || row_is_of(stream, row))) {
			row_study(row);
			return true;
		}
	}
	return false;
}
