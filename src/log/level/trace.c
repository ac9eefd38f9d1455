/*
 * A trace is extended forwards from its head, a line at a time. To learn
 * whether a line is a head, go back to a line that no trace reaches across,
 * and extend the traces from there.
 */
#include "atlas/log/trace.h"

#include "atlas/base/ascii.h"
#include "log/level/code_place.h"
#include "log/level/frames.h"
#include "log/level/level_rules.h"
#include "log/level/phrases.h"

/* The lines of a message that may come after a part of a trace. */
#define TRACE_MESSAGE_LINES 12

/* No trace holds this many plain lines in a row. */
#define PLAIN_LINES (TRACE_MESSAGE_LINES + 4)

/* The most blank lines that a trace has in a row. */
#define TRACE_BLANK_LINES 3

struct trace_line {
	size_t start;
	size_t end;
	struct line parsed;
	/* Set by classify(). */
	struct span tag;
	struct span text;
	size_t indent;
	enum line_role role;
};

/* A trace is written in one go: these say how far apart its lines may be. */
#define GAP_SECONDS 2
#define GAP_FOREIGN_LINES 248

#define SECONDS_PER_DAY (24 * 60 * 60)

static struct trace_line
line_at(struct span window, size_t start)
{
	struct span rest = span_skip(window, start), raw = {rest.data, 0};

	span_split(&rest, '\n', &raw);
	if (span_ends(raw, "\r"))
		raw.len--;
	return (struct trace_line){
		.start = start,
		.end = window.len - rest.len,
		.parsed = line_parse(raw),
	};
}

static struct trace_line
line_before(struct span window, size_t end)
{
	const char *newline = memrchr(window.data, '\n', end - 1);

	return line_at(window, newline != NULL
	                               ? (size_t)(newline + 1 - window.data)
	                               : 0);
}

static void
classify(struct trace_line *line)
{
	line->text = frame_untag(line->parsed.text);
	line->tag = span_trim(
		span_between(line->parsed.text.data, line->text.data));
	line->role = frame_role(line->text);
	line->indent = frame_indent(line->text);
}

/* Lines without a stream continue whichever line they follow. */
static bool
in_stream(enum stream stream, const struct trace_line *line)
{
	return line->parsed.stream == stream ||
	       line->parsed.stream == STREAM_NONE;
}

static bool
is_later(const struct trace_line *line, int second)
{
	if (line->parsed.second < 0 || second < 0)
		return false;
	return (line->parsed.second - second + SECONDS_PER_DAY) %
	               SECONDS_PER_DAY >
	       GAP_SECONDS;
}

/* Steps to the next line of the head's stream that is not blank. */
static bool
next_line(struct span window, const struct trace_line *head,
          struct trace_line *line)
{
	int second = line->parsed.second >= 0 ? line->parsed.second
	                                      : head->parsed.second;
	size_t foreign = 0, blank = 0;

	while (line->end < window.len && foreign < GAP_FOREIGN_LINES &&
	       blank <= TRACE_BLANK_LINES) {
		*line = line_at(window, line->end);
		if (is_later(line, second))
			return false;
		if (!in_stream(head->parsed.stream, line)) {
			if (head->parsed.stream == STREAM_NONE)
				return false;
			foreign++;
			continue;
		}
		if (foreign > 0 && line->parsed.stream == STREAM_NONE)
			return false;
		classify(line);
		if (line->role != ROLE_BLANK)
			return line->tag.len == 0 ||
			       (line->tag.len == head->tag.len &&
			        memcmp(line->tag.data, head->tag.data,
			               line->tag.len) == 0);
		blank++;
	}
	return false;
}

/* Steps back to the previous line of a stream, but not before floor. */
static bool
previous_line(struct span window, size_t floor, enum stream stream,
              struct trace_line *line)
{
	for (size_t foreign = 0;
	     line->start > floor && foreign < GAP_FOREIGN_LINES; foreign++) {
		*line = line_before(window, line->start);
		if (line->start >= floor &&
		    (stream == STREAM_NONE || in_stream(stream, line))) {
			classify(line);
			return true;
		}
	}
	return false;
}

enum python {
	PYTHON_NONE,
	PYTHON_OPEN, /* in a traceback, before the line that closes it */
	PYTHON_CLOSED,
	PYTHON_GROUP, /* of exceptions, which are all in a gutter */
};

struct trace_builder {
	struct span window; /* no longer than the trace may be */
	struct trace_line head;
	struct trace_line last; /* the last line that was taken */
	struct trace trace;
	bool traced; /* some frame was taken */
	bool placed; /* the origin is in the project */
	enum python python;
	bool open_ended; /* the exception's message may go on */
	size_t indent;   /* lines that are indented further belong */
	size_t tail;     /* lines in a row that is_python_tail() let in */
};

/*
 * The origin is the innermost frame of the project's, or else of all. Python
 * lists it last, and the others list it first.
 */
static void
note_origin(struct trace_builder *builder, const struct trace_line *line)
{
	bool python = builder->python != PYTHON_NONE;

	if ((python ? line->role != ROLE_FRAME : builder->placed) ||
	    (line->role != ROLE_FRAME && line->role != ROLE_POINTER &&
	     !frame_is_assertion(builder->head.text)) ||
	    (frame_has_gutter(line->text) && builder->python != PYTHON_GROUP))
		return;

	/* Most of a long traceback is in libraries, which is quicker to see. */
	bool placed = !(python && place_is_library(line->text, NULL)) &&
	              place_in_project(line->text).file.len > 0;
	if (placed ||
	    (!builder->placed && (python ? line->role == ROLE_FRAME
	                                 : builder->trace.origin == 0 &&
	                                           frame_is_call(line->text))))
		builder->trace.origin = line->start - builder->head.start;
	builder->placed |= placed;
}

static bool
is_cause(const struct trace_builder *builder, const struct trace_line *line)
{
	if (builder->python == PYTHON_GROUP && line->role == ROLE_FRAME)
		return frame_is_exception(span_skip(span_trim(line->text), 1));
	return line->role == ROLE_CAUSE && !span_ends(line->text, ":");
}

static void
take(struct trace_builder *builder, const struct trace_line *line)
{
	if (line->role == ROLE_TRACEBACK ||
	    span_ends(line->text, "(most recent call last):")) {
		builder->python = span_starts(span_trim(line->text), "+")
		                          ? PYTHON_GROUP
		                          : PYTHON_OPEN;
		builder->indent = line->indent;
		builder->tail = 0;
	}
	if (is_cause(builder, line))
		builder->trace.cause = line->start;
	else
		note_origin(builder, line);
	builder->traced |=
		line->role == ROLE_FRAME || line->role == ROLE_POINTER;
	builder->last = *line;
	builder->trace.end = line->end;
}

static void
take_cause(struct trace_builder *builder, const struct trace_line *line)
{
	take(builder, line);
	builder->trace.cause = line->start;
}

static bool
is_deeper(const struct trace_builder *builder, const struct trace_line *line)
{
	return line->indent >= builder->indent + 2;
}

/* A logger's "request failed" is followed by the exception that it caught. */
static bool
is_caught_exception(const struct trace_builder *builder,
                    const struct trace_line *line)
{
	return builder->trace.level == LEVEL_ERROR && !builder->traced &&
	       builder->last.start == builder->head.start &&
	       !frame_is_exception(builder->head.text) &&
	       frame_is_exception(line->text);
}

/* Whether a line of no known form could be part of an error's message. */
static bool
is_message(const struct trace_builder *builder, const struct trace_line *line,
           const struct trace_line *next)
{
	bool error = builder->trace.level == LEVEL_ERROR;

	if (error && next->role == ROLE_POINTER)
		return true; /* quoted source, or a Go function */
	if (frame_is_exception(line->text) && next->role == ROLE_FRAME &&
	    (builder->traced || frame_is_exception(builder->head.text)))
		return false;

	enum level level = level_of(line->parsed.text);
	/* Between an exception and its first frame, any words are its own. */
	bool in_exception =
		builder->last.role == ROLE_CAUSE ||
		(!builder->traced && frame_is_exception(builder->head.text));
	return level == LEVEL_NONE || line->role == ROLE_REMARK ||
	       (error && level == LEVEL_ERROR && in_exception &&
	        ascii_find(line->text, "Error") == NULL);
}

/* Whether the line shows that the trace has not ended before it. */
static bool
resumes_trace(const struct trace_builder *builder,
              const struct trace_line *line)
{
	/* Python's message, with indented details. */
	if (line->role == ROLE_PLAIN)
		return builder->python == PYTHON_CLOSED &&
		       builder->last.start == builder->trace.cause &&
		       is_deeper(builder, line);
	return line->role == ROLE_FRAME || line->role == ROLE_POINTER ||
	       line->role == ROLE_CHAIN || line->role == ROLE_CAUSE;
}

/* Takes plain lines if the trace goes on after them, and only then. */
static bool
take_message(struct trace_builder *builder, const struct trace_line *first)
{
	struct trace_line lines[TRACE_MESSAGE_LINES + 1];
	size_t count = 0;

	for (lines[0] = *first; !resumes_trace(builder, &lines[count]);
	     count++) {
		if (count == TRACE_MESSAGE_LINES ||
		    (lines[count].role != ROLE_PLAIN &&
		     lines[count].role != ROLE_REMARK))
			return false;
		lines[count + 1] = lines[count];
		if (!next_line(builder->window, &builder->head,
		               &lines[count + 1]))
			return false;
	}

	bool caught = is_caught_exception(builder, first);
	for (size_t i = caught; i < count; i++)
		if (!is_message(builder, &lines[i], &lines[i + 1]))
			return false;
	if (caught)
		take_cause(builder, first);
	take(builder, &lines[count - 1]);
	return true;
}

static bool
ends_with_place(struct span text)
{
	struct span line = place_in(text).line;

	return line.len > 0 &&
	       ascii_all(span_between(line.data, span_end(text)),
	                 ASCII_DIGIT | ASCII_COLON | ASCII_DASH);
}

/* Whether the line is the message that the one before it announced. */
static bool
is_announced(const struct trace_builder *builder, const struct trace_line *line)
{
	const struct trace_line *last = &builder->last;

	/* .NET's "fail: Category[1]" */
	if (last->start == builder->head.start &&
	    ascii_at(last->text, strlen("fail")) == ':' &&
	    span_ends(last->text, "]"))
		return is_deeper(builder, line);
	if (last->role == ROLE_CAUSE)
		return span_ends(last->text, ":");
	if (last->start != builder->trace.cause || builder->traced)
		return false;
	/* A bundler names the place, and then the error. */
	if (!span_ends(last->text, ":"))
		return ends_with_place(last->text) && line->indent == 0 &&
		       place_in(line->text).file.len == 0 &&
		       level_of(line->parsed.text) == LEVEL_ERROR;
	return ascii_find(last->text, "panicked at") != NULL ||
	       span_ends(last->text, " error:") ||
	       span_ends(last->text, " errors:") ||
	       place_in(line->text).file.data == line->text.data ||
	       frame_is_exception(last->text) || is_deeper(builder, line) ||
	       level_of(line->parsed.text) == LEVEL_NONE;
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
is_ruby_cause(const struct trace_builder *builder,
              const struct trace_line *line)
{
	return builder->last.role == ROLE_FRAME && line->indent == 0 &&
	       span_ends(builder->last.text, "'") &&
	       span_ends(line->text, ")") &&
	       ascii_find(line->text, ":in ") != NULL &&
	       builder->trace.level == LEVEL_ERROR &&
	       !same_place(line->text, builder->head.text);
}

/*
 * Nothing marks the end of a Python exception's message. It is written at one
 * time, though, and standard error has little else that no logger wrote.
 */
static bool
is_python_tail(const struct trace_builder *builder,
               const struct trace_line *line)
{
	const struct trace_line *last = &builder->last;

	/* Not an access log's address, nor a tag. */
	return builder->python == PYTHON_CLOSED && builder->open_ended &&
	       builder->tail < TRACE_MESSAGE_LINES &&
	       line->parsed.second == last->parsed.second &&
	       !ascii_among(ascii_at(line->text, 0), "0123456789[:") &&
	       line->tag.len == last->tag.len &&
	       !phrase_is_routine(line->text) &&
	       (level_of(line->parsed.text) == LEVEL_NONE ||
	        span_is(line->text, "ERRORS:"));
}

/* Whether the line goes on with the same mark as the head, or ends pytest's. */
static bool
is_marked_alike(const struct trace_builder *builder,
                const struct trace_line *line)
{
	if (frame_is_npm_error(builder->head.text))
		return frame_is_npm_error(line->text);
	return frame_is_assertion(builder->last.text) &&
	       (frame_is_assertion(line->text) ||
	        place_in(line->text).file.data == line->text.data);
}

static bool
take_plain(struct trace_builder *builder, const struct trace_line *line)
{
	if (builder->python == PYTHON_OPEN && !is_deeper(builder, line)) {
		builder->python = PYTHON_CLOSED;
		builder->open_ended =
			line->parsed.stream == STREAM_STDERR
				? ascii_find(line->text, ":") != NULL
				: span_ends(line->text, ":");
		take_cause(builder, line);
	} else if (is_announced(builder, line) ||
	           is_ruby_cause(builder, line)) {
		take_cause(builder, line);
	} else if (is_deeper(builder, line) || is_marked_alike(builder, line)) {
		builder->tail = 0;
		take(builder, line);
	} else if (builder->tail > 0 || !take_message(builder, line)) {
		if (!is_python_tail(builder, line))
			return false;
		builder->tail++;
		take(builder, line);
	}
	return true;
}

/* Takes the next line, or a few, if they belong. */
static bool
extend(struct trace_builder *builder)
{
	struct trace_line line = builder->last;

	if (!next_line(builder->window, &builder->head, &line))
		return false;
	/* A filter for errors must not lose one to the warning before it. */
	if (builder->trace.level != LEVEL_ERROR && line.role != ROLE_ENTRY &&
	    level_of(line.parsed.text) == LEVEL_ERROR)
		return false;

	switch (line.role) {
	case ROLE_ENTRY:
	case ROLE_LOCATION:
	case ROLE_BLANK:
		return false;
	case ROLE_PLAIN:
		return take_plain(builder, &line);
	case ROLE_TRACEBACK:
		if (builder->traced && builder->last.role != ROLE_CHAIN &&
		    !is_deeper(builder, &line))
			return false;
		break;
	case ROLE_CHAIN:
	case ROLE_CAUSE:
	case ROLE_FRAME:
	case ROLE_POINTER:
	case ROLE_REMARK:
		break;
	}
	take(builder, &line);
	return true;
}

/* The whole lines from the window's start that a trace could reach. */
static struct span
within_reach(struct span window, const struct trace_line *head)
{
	if (window.len - head->start <= TRACE_MARGIN)
		return window;

	const char *last =
		memrchr(window.data + head->start, '\n', TRACE_MARGIN);
	window.len =
		last != NULL ? (size_t)(last + 1 - window.data) : head->end;
	return window;
}

static struct trace
trace_extend(struct span window, const struct trace_line *head,
             enum level level)
{
	struct trace_builder builder = {
		.window = within_reach(window, head),
		.head = *head,
		.trace = {.start = head->start,
	                  .head = head->start,
	                  .level = level,
	                  .stream = head->parsed.stream},
		.indent = head->indent,
	};

	take_cause(&builder, head);
	while (extend(&builder))
		continue;
	return builder.trace;
}

static struct trace
extend_trace(struct trace_finder *finder, const struct trace_line *head,
             enum level level)
{
	struct trace trace = trace_extend(finder->window, head, level);

	finder->known[trace.stream] =
		(struct trace_progress){trace.head, trace.end};
	return trace;
}

/*
 * The end of the last known trace that starts before the line and could hold
 * it. If that lies past the line's start, it does.
 */
static size_t
known_end(const struct trace_finder *finder, const struct trace_line *line)
{
	size_t end = 0;

	for (size_t i = 0; i < ARRAY_LEN(finder->known); i++) {
		const struct trace_progress *known = &finder->known[i];

		if (in_stream((enum stream)i, line) &&
		    known->head < line->start && known->end > end)
			end = known->end;
	}
	return end;
}

/* The nearest line, from this one back, that no earlier trace can reach. */
static struct trace_line
fresh_start(struct span window, size_t floor, struct trace_line line)
{
	enum stream stream = line.parsed.stream;
	struct trace_line earlier = line;

	for (size_t plain = 0; line.role != ROLE_ENTRY && plain < PLAIN_LINES &&
	                       previous_line(window, floor, stream, &earlier);
	     line = earlier) {
		if (stream == STREAM_NONE)
			stream = earlier.parsed.stream;
		if (earlier.role == ROLE_PLAIN && earlier.indent < 2 &&
		    !frame_is_npm_error(earlier.text))
			plain++;
		else if (earlier.role != ROLE_BLANK)
			plain = 0;
	}
	return line;
}

/* Whether the line is the source that Node quotes ahead of an error. */
static bool
is_quoted_source(struct span window, const struct trace_line *line)
{
	struct trace_line before = *line, after = *line;

	return line->role == ROLE_PLAIN && next_line(window, line, &after) &&
	       after.role == ROLE_POINTER &&
	       previous_line(window, 0, line->parsed.stream, &before) &&
	       before.role == ROLE_LOCATION;
}

/* Whether the line is the title of some tests, of which the first has passed.
 */
static bool
heads_passed_tests(struct span window, const struct trace_line *line)
{
	struct trace_line below = *line;

	for (size_t indent = line->indent;
	     next_line(window, line, &below) && below.indent > indent;
	     indent = below.indent)
		if (frame_is_success(below.text))
			return true;
	return false;
}

/* Whether the line is indented under a warning or a logger's milder line. */
static bool
is_under_milder_line(struct span window, const struct trace_line *line)
{
	struct trace_line above = *line;

	for (size_t i = 0;
	     line->indent > 1 && i < TRACE_MESSAGE_LINES &&
	     previous_line(window, 0, line->parsed.stream, &above) &&
	     !is_later(line, above.parsed.second);
	     i++) {
		if (above.role == ROLE_BLANK || above.indent >= line->indent)
			continue;

		enum level level = level_of(above.parsed.text);
		if (level != LEVEL_NONE || above.indent == 0)
			return level == LEVEL_WARN ||
			       (level != LEVEL_NONE && level != LEVEL_ERROR &&
			        above.role == ROLE_ENTRY);
	}
	return false;
}

/* Whether the words of a line that look like an error are part of something
 * else. */
static bool
is_incidental(struct span window, const struct trace_line *line)
{
	return line->role == ROLE_PLAIN &&
	       (is_under_milder_line(window, line) ||
	        heads_passed_tests(window, line)) &&
	       !level_is_stated(line->parsed.text) &&
	       !span_starts(span_trim(line->text), "FAIL");
}

/* The level of the trace that the line heads, unless an earlier one has it. */
static enum level
head_level(const struct trace_finder *finder, struct trace_line *line)
{
	enum level level = level_of(line->parsed.text);

	if (level < finder->threshold)
		return LEVEL_NONE;
	classify(line);
	return is_quoted_source(finder->window, line) ||
	                       (level == LEVEL_ERROR &&
	                        is_incidental(finder->window, line))
	               ? LEVEL_NONE
	               : level;
}

/* Extends the traces that start between floor and the line and could hold it.
 */
static void
catch_up(struct trace_finder *finder, size_t floor,
         const struct trace_line *target)
{
	enum stream stream = target->parsed.stream;

	for (struct trace_line line =
	             fresh_start(finder->window, floor, *target);
	     line.start < target->start;
	     line = line_at(finder->window, line.end)) {
		if ((stream != STREAM_NONE && !in_stream(stream, &line)) ||
		    known_end(finder, &line) > line.start)
			continue;

		enum level level = head_level(finder, &line);
		if (level != LEVEL_NONE)
			extend_trace(finder, &line, level);
	}
}

/* Node, and Python for a syntax error, first quote the place and the source. */
static size_t
quote_start(struct span window, size_t floor, const struct trace_line *head)
{
	struct trace_line line = *head;
	enum stream stream = head->parsed.stream;
	size_t blank = 0;

	do {
		if (!previous_line(window, floor, stream, &line))
			return head->start;
	} while (line.role == ROLE_BLANK && blank++ < TRACE_BLANK_LINES);

	if (line.role == ROLE_POINTER &&
	    previous_line(window, floor, stream, &line) &&
	    previous_line(window, floor, stream, &line) &&
	    (line.role == ROLE_LOCATION || line.role == ROLE_FRAME))
		return line.start;
	return head->start;
}

bool
trace_find(struct trace_finder *finder, size_t offset, struct trace *trace)
{
	struct trace_line head = line_at(finder->window, offset);
	size_t floor = known_end(finder, &head);

	if (floor > offset)
		return false;

	enum level level = head_level(finder, &head);
	if (level == LEVEL_NONE)
		return false;

	size_t reach = offset > TRACE_MARGIN ? offset - TRACE_MARGIN : 0;

	catch_up(finder, floor > reach ? floor : reach, &head);
	floor = known_end(finder, &head);
	if (floor > offset)
		return false;

	*trace = extend_trace(finder, &head, level);
	if (head.role != ROLE_ENTRY)
		trace->start = quote_start(
			finder->window, floor > reach ? floor : reach, &head);
	return true;
}

bool
trace_holds(const struct trace *trace, struct span raw)
{
	struct trace_line line = {.parsed = line_parse(raw)};

	return in_stream(trace->stream, &line);
}
