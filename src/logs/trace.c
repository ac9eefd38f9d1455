/*
 * A record grows forwards from its head, a line at a time. To learn whether a
 * line is a head, go back to a place that no record reaches across, and grow
 * the records from there.
 */
#include "atlas/logs/trace.h"

#include "atlas/base/cleanup.h"
#include "atlas/logs/ascii.h"
#include "atlas/logs/frames.h"

/* A trace is written in one go: these say how far apart its lines may be. */
#define GAP_SECONDS 2
#define GAP_FOREIGN_LINES 128
#define GAP_BLANK_LINES 3

/* The lines of a message that may come between two parts of a trace. */
#define MESSAGE_LINES 12

/* No record holds this many plain lines in a row. */
#define PLAIN_LINES (MESSAGE_LINES + 4)

#define SECONDS_PER_DAY (24 * 60 * 60)
#define TAB_WIDTH 8

struct row {
	size_t start;
	size_t end;
	struct line line;
	/* Set by study(). */
	struct span tag;
	struct span text;
	size_t indent;
	enum part part;
};

static struct row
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

static void
study(struct row *row)
{
	row->text = frame_untag(row->line.text);
	row->tag = span_trim(span_between(row->line.text.data, row->text.data));
	row->part = frame_part(row->text);

	struct span margin = ascii_take(row->text, ASCII_BLANK);
	row->indent = margin.len;
	if (margin.len > 0 && memchr(margin.data, '\t', margin.len) != NULL)
		row->indent += TAB_WIDTH;
}

/* Lines without a stream continue whichever line they follow. */
static bool
is_own(enum stream stream, const struct row *row)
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

enum python {
	PYTHON_NONE,
	PYTHON_OPEN, /* in a traceback, before the line that closes it */
	PYTHON_CLOSED,
};

struct growth {
	struct span window; /* no longer than the record may be */
	struct row head;
	struct row last; /* the last line that was taken */
	struct record record;
	bool traced; /* some frame was taken */
	enum python python;
	size_t indent; /* lines that are indented further belong */
};

/* Steps to the next line of the head's stream that is not blank. */
static bool
next_row(const struct growth *growth, struct row *row)
{
	int second = row->line.second >= 0 ? row->line.second
	                                   : growth->head.line.second;
	size_t foreign = 0, blank = 0;

	while (row->end < growth->window.len && foreign < GAP_FOREIGN_LINES &&
	       blank <= GAP_BLANK_LINES) {
		*row = row_at(growth->window, row->end);
		if (is_later(row, second))
			return false;
		if (!is_own(growth->record.stream, row)) {
			if (growth->record.stream == STREAM_NONE)
				return false;
			foreign++;
			continue;
		}
		if (foreign > 0 && row->line.stream == STREAM_NONE)
			return false;
		study(row);
		if (row->part != PART_BLANK)
			return row->tag.len == 0 ||
			       (row->tag.len == growth->head.tag.len &&
			        memcmp(row->tag.data, growth->head.tag.data,
			               row->tag.len) == 0);
		blank++;
	}
	return false;
}

static void
take(struct growth *growth, const struct row *row)
{
	if (row->part == PART_TRACEBACK) {
		/* The frames of an exception group are in a gutter. */
		if (!span_starts(span_trim(row->text), "+"))
			growth->python = PYTHON_OPEN;
		growth->indent = row->indent;
	}
	if (row->part == PART_CAUSE && !span_ends(row->text, ":"))
		growth->record.cause = row->start;
	growth->traced |= row->part == PART_FRAME || row->part == PART_POINTER;
	growth->last = *row;
	growth->record.end = row->end;
}

static void
take_cause(struct growth *growth, const struct row *row)
{
	take(growth, row);
	growth->record.cause = row->start;
}

static bool
is_deeper(const struct growth *growth, const struct row *row)
{
	return row->indent >= growth->indent + 2;
}

/* A logger's "request failed" is followed by the exception that it caught. */
static bool
is_caught_exception(const struct growth *growth, const struct row *row)
{
	return growth->record.level == LEVEL_ERROR && !growth->traced &&
	       growth->last.start == growth->head.start &&
	       !frame_is_exception(growth->head.text) &&
	       frame_is_exception(row->text);
}

/* Whether a line of no known form could be part of an error's message. */
static bool
is_message(const struct growth *growth, const struct row *row,
           const struct row *next)
{
	bool error = growth->record.level == LEVEL_ERROR;

	if (error && next->part == PART_POINTER)
		return true; /* quoted source, or a Go function */
	if (frame_is_exception(row->text) && next->part == PART_FRAME &&
	    (growth->traced || frame_is_exception(growth->head.text)))
		return false;

	enum level level = level_of(row->line.text);
	/* Between an exception and its first frame, any words are its own. */
	return level == LEVEL_NONE ||
	       (error && level == LEVEL_ERROR && !growth->traced &&
	        frame_is_exception(growth->head.text) &&
	        ascii_find(row->text, "Error") == NULL);
}

/* Whether the line shows that the trace has not ended before it. */
static bool
resumes_trace(const struct growth *growth, const struct row *row)
{
	if (row->part ==
	    PART_PLAIN) /* Python's message, with indented details */
		return growth->python == PYTHON_CLOSED &&
		       growth->last.start == growth->record.cause &&
		       is_deeper(growth, row);
	return row->part == PART_FRAME || row->part == PART_POINTER ||
	       row->part == PART_CHAIN || row->part == PART_CAUSE;
}

/* Takes plain lines if the trace goes on after them, and only then. */
static bool
take_message(struct growth *growth, const struct row *first)
{
	struct row rows[MESSAGE_LINES + 1];
	size_t count = 0;

	for (rows[0] = *first; !resumes_trace(growth, &rows[count]); count++) {
		if (count == MESSAGE_LINES || (rows[count].part != PART_PLAIN &&
		                               rows[count].part != PART_REMARK))
			return false;
		rows[count + 1] = rows[count];
		if (!next_row(growth, &rows[count + 1]))
			return false;
	}

	bool caught = is_caught_exception(growth, first);
	for (size_t i = caught; i < count; i++)
		if (!is_message(growth, &rows[i], &rows[i + 1]))
			return false;
	if (caught)
		take_cause(growth, first);
	take(growth, &rows[count - 1]);
	return true;
}

/* Whether the line is the message that the one before it announced. */
static bool
is_announced(const struct growth *growth, const struct row *row)
{
	const struct row *last = &growth->last;

	if (!span_ends(last->text, ":") ||
	    (last->start != growth->head.start && last->part != PART_CAUSE))
		return false;
	return last->part == PART_CAUSE ||
	       ascii_find(last->text, "panicked at") != NULL ||
	       level_of(row->line.text) == LEVEL_NONE;
}

/* Whether two of Ruby's messages start with the same "file:line:". */
static bool
same_place(struct span a, struct span b)
{
	struct span place = SPAN("");

	span_split(&a, ' ', &place);
	return b.len >= place.len && memcmp(b.data, place.data, place.len) == 0;
}

/* Ruby prints a cause as it prints the exception, right after its frames. */
static bool
is_ruby_cause(const struct growth *growth, const struct row *row)
{
	return growth->last.part == PART_FRAME && row->indent == 0 &&
	       span_ends(growth->last.text, "'") && span_ends(row->text, ")") &&
	       ascii_find(row->text, ":in ") != NULL &&
	       growth->record.level == LEVEL_ERROR &&
	       !same_place(row->text, growth->head.text);
}

/* npm prints each line of one error behind the same words. */
static bool
is_npm_error(const struct row *row)
{
	return span_starts(row->text, "npm ERR!") ||
	       span_starts(row->text, "npm error");
}

static bool
take_plain(struct growth *growth, const struct row *row)
{
	if (growth->python == PYTHON_OPEN && !is_deeper(growth, row)) {
		growth->python = PYTHON_CLOSED;
		take_cause(growth, row);
	} else if (is_announced(growth, row) || is_ruby_cause(growth, row)) {
		take_cause(growth, row);
	} else if (is_deeper(growth, row) ||
	           (is_npm_error(&growth->head) && is_npm_error(row))) {
		take(growth, row);
	} else {
		return take_message(growth, row);
	}
	return true;
}

/* Takes the next line, or a few, if they belong. */
static bool
grow(struct growth *growth)
{
	struct row row = growth->last;

	if (!next_row(growth, &row))
		return false;
	/* A filter for errors must not lose one to the warning before it. */
	if (growth->record.level != LEVEL_ERROR && row.part != PART_ENTRY &&
	    level_of(row.line.text) == LEVEL_ERROR)
		return false;

	switch (row.part) {
	case PART_ENTRY:
	case PART_LOCATION:
	case PART_BLANK:
		return false;
	case PART_PLAIN:
		return take_plain(growth, &row);
	case PART_TRACEBACK:
		if (growth->traced && growth->last.part != PART_CHAIN &&
		    !is_deeper(growth, &row))
			return false;
		break;
	case PART_CHAIN:
	case PART_CAUSE:
	case PART_FRAME:
	case PART_POINTER:
	case PART_REMARK:
		break;
	}
	take(growth, &row);
	return true;
}

/* The whole lines from the window's start that a record could reach. */
static struct span
within_reach(struct span window, const struct row *head)
{
	if (window.len - head->start <= RECORD_MARGIN)
		return window;

	const char *last =
		memrchr(window.data + head->start, '\n', RECORD_MARGIN);
	window.len =
		last != NULL ? (size_t)(last + 1 - window.data) : head->end;
	return window;
}

static struct record
grow_record(struct record_finder *finder, const struct row *head,
            enum level level)
{
	struct growth growth = {
		.window = within_reach(finder->window, head),
		.head = *head,
		.record = {.start = head->start,
	                   .head = head->start,
	                   .level = level,
	                   .stream = head->line.stream},
		.indent = head->indent,
	};

	take_cause(&growth, head);
	while (grow(&growth))
		continue;
	finder->known[head->line.stream] =
		(struct record_progress){head->start, growth.record.end};
	return growth.record;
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

		if (is_own((enum stream)i, row) && known->head < row->start &&
		    known->end > end)
			end = known->end;
	}
	return end;
}

/* Steps back to the previous line of a stream, if it starts at floor or later.
 */
static bool
previous_row(struct span window, size_t floor, enum stream stream,
             struct row *row)
{
	for (size_t foreign = 0;
	     row->start > floor && foreign < GAP_FOREIGN_LINES; foreign++) {
		*row = row_before(window, row->start);
		if (row->start >= floor &&
		    (stream == STREAM_NONE || is_own(stream, row))) {
			study(row);
			return true;
		}
	}
	return false;
}

/* The nearest line, from this one back, that no earlier record can reach. */
static struct row
fresh_start(struct span window, size_t floor, struct row row)
{
	enum stream stream = row.line.stream;
	struct row earlier = row;

	for (size_t plain = 0; row.part != PART_ENTRY && plain < PLAIN_LINES &&
	                       previous_row(window, floor, stream, &earlier);
	     row = earlier) {
		if (stream == STREAM_NONE)
			stream = earlier.line.stream;
		if (earlier.part == PART_PLAIN && earlier.indent < 2 &&
		    !is_npm_error(&earlier))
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
	struct growth growth = {.window = window,
	                        .head = *row,
	                        .record.stream = row->line.stream};
	struct row before = *row, after = *row;

	return row->part == PART_PLAIN && next_row(&growth, &after) &&
	       after.part == PART_POINTER &&
	       previous_row(window, 0, row->line.stream, &before) &&
	       before.part == PART_LOCATION;
}

/* The level of the record that the line heads, unless an earlier one has it. */
static enum level
head_level(const struct record_finder *finder, struct row *row)
{
	enum level level = level_of(row->line.text);

	if (level < finder->threshold)
		return LEVEL_NONE;
	study(row);
	return is_quoted_source(finder->window, row) ? LEVEL_NONE : level;
}

/* Grows the records that start between floor and the row and could hold it. */
static void
catch_up(struct record_finder *finder, size_t floor, const struct row *target)
{
	enum stream stream = target->line.stream;

	for (struct row row = fresh_start(finder->window, floor, *target);
	     row.start < target->start; row = row_at(finder->window, row.end)) {
		if ((stream != STREAM_NONE && !is_own(stream, &row)) ||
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
		if (!previous_row(window, floor, stream, &row))
			return head->start;
	} while (row.part == PART_BLANK && blank++ < GAP_BLANK_LINES);

	if (row.part == PART_POINTER &&
	    previous_row(window, floor, stream, &row) &&
	    previous_row(window, floor, stream, &row) &&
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

	return is_own(record->stream, &row);
}
