#include "log/level/trace_extend.h"

#include "atlas/base/ascii.h"

enum python {
	PYTHON_NONE,
	PYTHON_OPEN, /* in a traceback, before the line that closes it */
	PYTHON_CLOSED,
	PYTHON_GROUP, /* of exceptions, which are all in a gutter */
};

struct growth {
	struct span window; /* no longer than the record may be */
	struct row head;
	struct row last; /* the last line that was taken */
	struct record record;
	bool traced; /* some frame was taken */
	enum python python;
	size_t indent; /* lines that are indented further belong */
	size_t tail;   /* the lines that is_python_tail() let in */
};

/* Python lists the innermost call last, and the others list it first. */
static bool
is_origin(const struct growth *growth, const struct row *row)
{
	if (row->part != PART_FRAME && row->part != PART_POINTER)
		return false;
	if (growth->python != PYTHON_NONE)
		return row->part == PART_FRAME;
	return growth->record.origin == 0 && frame_is_place(row->text);
}

static bool
is_cause(const struct growth *growth, const struct row *row)
{
	if (growth->python == PYTHON_GROUP && row->part == PART_FRAME)
		return frame_is_exception(span_skip(span_trim(row->text), 1));
	return row->part == PART_CAUSE && !span_ends(row->text, ":");
}

static void
take(struct growth *growth, const struct row *row)
{
	if (row->part == PART_TRACEBACK) {
		growth->python = span_starts(span_trim(row->text), "+")
		                         ? PYTHON_GROUP
		                         : PYTHON_OPEN;
		growth->indent = row->indent;
		growth->tail = 0;
	}
	if (is_cause(growth, row))
		growth->record.cause = row->start;
	else if (is_origin(growth, row))
		growth->record.origin = row->start - growth->head.start;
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
	bool in_exception =
		growth->last.part == PART_CAUSE ||
		(!growth->traced && frame_is_exception(growth->head.text));
	return level == LEVEL_NONE ||
	       (error && level == LEVEL_ERROR && in_exception &&
	        ascii_find(row->text, "Error") == NULL);
}

/* Whether the line shows that the trace has not ended before it. */
static bool
resumes_trace(const struct growth *growth, const struct row *row)
{
	/* Python's message, with indented details. */
	if (row->part == PART_PLAIN)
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
	struct row rows[GROWTH_MESSAGE_LINES + 1];
	size_t count = 0;

	for (rows[0] = *first; !resumes_trace(growth, &rows[count]); count++) {
		if (count == GROWTH_MESSAGE_LINES ||
		    (rows[count].part != PART_PLAIN &&
		     rows[count].part != PART_REMARK))
			return false;
		rows[count + 1] = rows[count];
		if (!row_next(growth->window, &growth->head, &rows[count + 1]))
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

	/* .NET's "fail: Category[1]" */
	if (last->start == growth->head.start &&
	    ascii_at(last->text, strlen("fail")) == ':' &&
	    span_ends(last->text, "]"))
		return is_deeper(growth, row);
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

/*
 * Nothing marks the end of a Python exception's message. It is written at one
 * time, though, and standard error has little else that no logger wrote.
 */
static bool
is_python_tail(const struct growth *growth, const struct row *row)
{
	const struct row *last = &growth->last;

	if (growth->python != PYTHON_CLOSED ||
	    growth->tail == GROWTH_MESSAGE_LINES ||
	    row->line.second != last->line.second)
		return false;
	if (growth->tail == 0 && (last->start != growth->record.cause ||
	                          ascii_find(last->text, ":") == NULL ||
	                          (row->line.stream != STREAM_STDERR &&
	                           !span_ends(last->text, ":"))))
		return false;
	/* Not an access log's address, nor a tag. */
	return !ascii_among(ascii_at(row->text, 0), "0123456789[:") &&
	       row->tag.len == last->tag.len &&
	       level_of(row->line.text) == LEVEL_NONE;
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
	           (frame_is_npm_error(growth->head.text) &&
	            frame_is_npm_error(row->text))) {
		take(growth, row);
	} else if (growth->tail > 0 || !take_message(growth, row)) {
		if (!is_python_tail(growth, row))
			return false;
		growth->tail++;
		take(growth, row);
	}
	return true;
}

/* Takes the next line, or a few, if they belong. */
static bool
grow(struct growth *growth)
{
	struct row row = growth->last;

	if (!row_next(growth->window, &growth->head, &row))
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

struct record
growth_from(struct span window, const struct row *head, enum level level)
{
	struct growth growth = {
		.window = within_reach(window, head),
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
	return growth.record;
}
