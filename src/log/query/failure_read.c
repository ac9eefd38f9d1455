/*
 * A trace has only the lines that surely belong to it. An entry also shows the
 * lines around it that may: the cause just before the line that says "error",
 * the file above an indented error, and the explanation after a blank line.
 */
#include "log/query/failures.h"

#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/log/date.h"
#include "log/level/code_place.h"
#include "log/level/frames.h"
#include "log/level/level_rules.h"
#include "log/level/signature.h"

/* How many lines before and after a trace are looked at. */
#define BEFORE_MAX 120
#define AFTER_MAX 40

/* How many of the nearest are shown before an error, and before a summary. */
#define NEAREST_LINES 3
#define NEAREST_LINES_OF_SUMMARY 10

struct failure_reader {
	const struct log_failure *failure;
	bool unmasked;
	struct failure_lines *lines;
	size_t done; /* lines before this offset have been dealt with */
	size_t trace_count;

	/* The part at hand. */
	const struct failure_part *part;
	const struct trace *trace;
	struct log_file *log;
	int second; /* of its head's stamp, or -1 */
};

static struct line
line_at(const struct failure_reader *reader, size_t offset)
{
	return line_parse(log_line_at(reader->log, offset).text);
}

static void
add(struct failure_reader *reader, size_t offset, enum line_claim claim,
    bool cause)
{
	auto_buf struct buf scratch = {0};
	struct log_line line =
		reader->unmasked
			? log_line_at(reader->log, offset)
			: log_line_masked(reader->log, offset, &scratch);

	failure_lines_add(
		reader->lines,
		(struct failure_line){.text = line_parse(line.text).text,
	                              .offset = offset,
	                              .trace = reader->trace_count,
	                              .claim = claim,
	                              .cause = cause});
}

static bool
is_in_burst(const struct failure_reader *reader, struct line line)
{
	int64_t apart = llabs(line.second - reader->second);

	return line.second < 0 || reader->second < 0 ||
	       apart <= BURST_SECONDS || apart >= DAY_S - BURST_SECONDS;
}

static bool
is_own_stream(const struct failure_reader *reader, struct line line)
{
	return line.stream == reader->trace->stream ||
	       line.stream == STREAM_NONE;
}

/* Lines that differ only in their numbers are a program's steady output. */
static bool
repeats_last(struct span text, uint64_t *last)
{
	uint64_t before = *last;

	*last = frame_indent(text) == 0 && place_in(text).file.len == 0
	                ? signature_add(0, text)
	                : 0;
	return *last != 0 && *last == before;
}

/* What is wanted from the lines before a trace. */
struct look_back {
	size_t nearest; /* this many more, whatever they say */
	size_t indent;  /* and a heading that is indented less than this */
	bool places;    /* and those that name a place in the project */
	bool section;   /* and up to the title of pytest's section */
};

static struct look_back
look_back_from(const struct failure_reader *reader)
{
	const struct failure_part *part = reader->part;
	struct span head =
		frame_untag(line_at(reader, reader->trace->start).text);
	struct look_back look = {
		.indent = frame_indent(head) > 1 ? frame_indent(head) : 0,
		.section = part->titled && !frame_is_title(head)};
	enum line_role role = frame_role(head);

	if (frame_is_title(head) ||
	    (part->summary == SUMMARY_TALLY &&
	     reader->failure->best->detail >= DETAIL_FRAMES))
		return look;
	if (reader->failure->best->place == 0 || role == ROLE_FRAME ||
	    role == ROLE_REMARK) {
		look.places = true;
		look.nearest = reader->failure->best->summary != SUMMARY_NONE
		                       ? NEAREST_LINES_OF_SUMMARY
		               : part->calls && frame_is_exception(head)
		                       ? 0
		                       : NEAREST_LINES;
	}
	return look;
}

/* A daemon may log the cause at a lower level, just before it gives up. */
static bool
tells_of_trouble(struct span text)
{
	return level_of(text) >= LEVEL_WARN ||
	       level_guessed(text) >= LEVEL_WARN ||
	       frame_role(text) == ROLE_REMARK ||
	       (ascii_find(text, " line ") != NULL &&
	        place_in_project(text).file.len > 0);
}

/* Chooses among the lines before the trace, nearest first. Returns how many. */
static size_t
choose_before(const struct failure_reader *reader, size_t *chosen)
{
	const struct failure_part *part = reader->part;
	struct look_back look = look_back_from(reader);
	size_t floor = part->floor > reader->done ? part->floor : reader->done;
	size_t at = reader->trace->start, count = 0;
	bool summary = part->summary != SUMMARY_NONE, marked = false;
	uint64_t last = 0;

	for (size_t i = 0; i < BEFORE_MAX && at > floor; i++) {
		struct line line = line_at(
			reader, at = log_line_start(reader->log, at - 1));
		struct span text = frame_untag(line.text);
		enum line_role role = frame_role(text);

		if (at < floor ||
		    (!is_in_burst(reader, line) &&
		     (part->summary != SUMMARY_EXIT || count > 0)))
			break;
		if (role == ROLE_BLANK ||
		    (!summary && !is_own_stream(reader, line)))
			continue;
		if (!look.section && repeats_last(text, &last))
			return count - (count > 0 && !summary);
		/* It is an earlier occurrence of some error. */
		if (!look.section &&
		    (level_of(line.text) == LEVEL_ERROR || frame_is_call(text)))
			break;
		if (part->logged && !summary) {
			if (look.nearest-- == 0 || !tells_of_trouble(line.text))
				break;
			chosen[count++] = at;
			continue;
		}
		/* The other stream may be late, so it ends nothing. */
		if (!is_own_stream(reader, line) &&
		    phrase_is_routine(line.text))
			continue;
		if (!look.section && ((role == ROLE_ENTRY && !summary) ||
		                      phrase_is_routine(line.text)))
			break;

		bool title = look.section && frame_is_title(text);
		bool heading = frame_indent(text) < look.indent;
		bool marker =
			look.section && !marked && span_starts(text, "> ");
		if (look.nearest > 0 || title || heading || marker ||
		    (count == 0 && i == 0 && span_ends(text, ":")) ||
		    ((look.places || look.section) &&
		     place_in_project(text).file.len > 0))
			chosen[count++] = at;
		marked = look.section && place_in(text).file.len > 0
		                 ? place_in_project(text).file.len == 0
		                 : marked || marker;
		look.nearest -= look.nearest > 0;
		look.indent = heading ? frame_indent(text) : look.indent;
		if (title || (look.nearest + look.indent == 0 && !look.places &&
		              !look.section))
			break;
	}
	return count;
}

static void
add_before(struct failure_reader *reader)
{
	size_t chosen[BEFORE_MAX], count = choose_before(reader, chosen);
	/* What came just before a summary is all that is known of its cause. */
	bool cause = reader->part == reader->failure->best &&
	             reader->part->summary > SUMMARY_REQUEST;

	while (count-- > 0)
		add(reader, chosen[count],
		    count == 0 && cause ? CLAIM_VITAL : CLAIM_BEFORE,
		    count == 0 && cause);
}

static void
add_trace(struct failure_reader *reader)
{
	const struct trace *trace = reader->trace;
	bool best = reader->part == reader->failure->best;
	bool minor = !best && reader->part->summary != SUMMARY_NONE;

	for (size_t at = trace->start;
	     at < trace->end && !reader->log->changed;) {
		struct log_line line = log_line_at(reader->log, at);

		if (trace_holds(trace, line.text))
			add(reader, at,
			    minor ? CLAIM_SUMMARY
			    : at == trace->head || at == trace->cause
			            ? CLAIM_VITAL
			            : CLAIM_TRACE,
			    best && at == trace->cause);
		at = line.next;
	}
	reader->done = trace->end;
}

/* A logger's line is whole, unless what follows is set off as a part of it. */
static bool
may_go_on(const struct failure_reader *reader, struct span next)
{
	if (!reader->part->logged || !ascii_is(ascii_at(next, 0), ASCII_ALNUM))
		return true;
	return span_ends(span_trim(line_at(reader, reader->trace->head).text),
	                 ":");
}

static void
add_after(struct failure_reader *reader)
{
	const struct failure_part *part = reader->part;
	size_t at = reader->trace->end;
	size_t count = reader->lines->count;
	size_t indent = frame_indent(
		frame_untag(line_at(reader, reader->trace->head).text));
	uint64_t last = 0;
	bool belongs = false;

	if (part->summary != SUMMARY_NONE || part->titled ||
	    (part->calls &&
	     (part->next == NULL || part->next->summary != SUMMARY_NONE)))
		return;
	for (size_t i = 0;
	     i < AFTER_MAX && at < part->ceiling && !reader->log->changed;
	     i++) {
		struct log_line raw = log_line_at(reader->log, at);
		struct line line = line_parse(raw.text);
		struct span text = frame_untag(line.text);

		if (!is_in_burst(reader, line))
			break;
		if (is_own_stream(reader, line)) {
			if (repeats_last(text, &last)) {
				reader->lines->count -=
					reader->lines->count > count;
				break;
			}
			if (frame_is_title(text) ||
			    (text.len > 0 && frame_indent(text) + 1 < indent) ||
			    frame_role(text) == ROLE_ENTRY ||
			    phrase_is_routine(line.text) ||
			    (level_of(line.text) >= LEVEL_WARN &&
			     level_is_stated(line.text)))
				break;
			belongs |= place_in_project(text).file.len > 0 ||
			           (reader->lines->count == count &&
			            may_go_on(reader, text));
			add(reader, at, CLAIM_AFTER, false);
		}
		at = raw.next;
	}
	if (belongs)
		reader->done = at;
	else
		reader->lines->count = count;
}

void
failure_read(const struct log_failure *failure, bool unmasked,
             struct failure_lines *lines)
{
	struct failure_reader reader = {
		.failure = failure, .unmasked = unmasked, .lines = lines};

	for (reader.part = failure->first; reader.part != NULL;
	     reader.part = reader.part->next) {
		reader.trace = &reader.part->group->newest.trace;
		reader.log = reader.part->group->newest.log;
		reader.second = line_at(&reader, reader.trace->head).second;
		add_before(&reader);
		add_trace(&reader);
		add_after(&reader);
		reader.trace_count++;
	}
	failure_lines_condense(lines);
}
