#include "log/level/condense.h"

#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/utf8.h"
#include "log/level/code_place.h"
#include "log/level/frames.h"
#include "log/level/phrases.h"

#define PACKAGES_NAMED 3

/* Of a line that is not vital, in characters. */
#define LINE_CHARACTERS 300

/* A frame that comes more often than this is one of a recursion. */
#define FRAME_REPEATS 2

/* How far back a repeat is looked for. */
#define SEEN_LINES 1024

/* In bytes. */
static const size_t rooms[] = {
	[CLAIM_BEFORE] = 700, [CLAIM_AFTER] = 800,  [CLAIM_SUMMARY] = 400,
	[CLAIM_DUMP] = 300,   [CLAIM_TRACE] = 3000, [CLAIM_VITAL] = SIZE_MAX,
};

enum omission {
	OMITTED_LIBRARY,
	OMITTED_REPEAT,
	OMITTED_FOR_ROOM,
};

struct condenser {
	const struct failure_line *in;
	size_t count;
	struct failure_lines *out;
	uint64_t *hashes; /* of each line in */
	size_t spent[CLAIM_VITAL + 1];

	/* The run of lines that is being left out. */
	enum omission omission;
	size_t omitted;
	const struct failure_line *first_omitted;
	struct span packages[PACKAGES_NAMED];
	size_t package_count;
};

void
failure_lines_free(struct failure_lines *lines)
{
	free(lines->items);
	arena_free(&lines->memory);
}

static void
push(struct failure_lines *lines, struct failure_line line)
{
	line.text.data = arena_text(&lines->memory, line.text);
	*array_push(lines->items, lines->count) = line;
}

/* The length of text up to an escaped newline, or to the end of its string. */
static size_t
piece_length(struct span text, bool in_stack)
{
	for (size_t i = 0; i < text.len; i += text.data[i] == '\\' ? 2 : 1)
		if (span_starts(span_skip(text, i), "\\n") ||
		    (in_stack && text.data[i] == '"'))
			return i;
	return text.len;
}

void
failure_lines_add(struct failure_lines *lines, struct failure_line line)
{
	struct span rest = line.text;
	bool in_stack = false;

	if (ascii_find(rest, "\\n    at ") == NULL &&
	    ascii_find(rest, "\\n\\t") == NULL &&
	    ascii_find(rest, "\\n  File ") == NULL &&
	    ascii_find(rest, "\\n#0 ") == NULL) {
		push(lines, line);
		return;
	}
	while (rest.len > 0) {
		auto_buf struct buf text = {0};
		struct span piece = {rest.data, piece_length(rest, in_stack)};
		bool first = piece.data == line.text.data;

		rest = span_skip(rest, piece.len);
		for (size_t i = 0; i < piece.len; i++) {
			char next = ascii_at(piece, i + 1);
			bool escape = in_stack && piece.data[i] == '\\' &&
			              ascii_among(next, "t\"\\/");

			buf_putc(&text, (char)(!escape       ? piece.data[i]
			                       : next == 't' ? '\t'
			                                     : next));
			i += escape;
		}
		push(lines, (struct failure_line){
				    .text = buf_span(&text),
				    .offset = line.offset,
				    .trace = line.trace,
				    .claim = first || line.claim < CLAIM_TRACE
		                                     ? line.claim
		                                     : CLAIM_TRACE,
				    .cause = first && line.cause});
		in_stack = span_starts(rest, "\\n");
		rest = span_skip(rest, in_stack ? 2 : 0);
	}
}

/* The inside of a box's line, or text itself. */
static struct span
unboxed(struct span text)
{
	struct span bare = span_trim(text);

	if (!span_starts(bare, "│") || !span_ends(bare, "│") ||
	    bare.len < 2 * strlen("│"))
		return text;
	text = span_skip(bare, strlen("│"));
	text.len -= strlen("│");
	text.len -= ascii_take_last(text, ASCII_BLANK).len;
	return span_skip(text, span_starts(text, " "));
}

/* What a line says, without a tag, a box, or the bar of a group of exceptions.
 */
static struct span
content_at(const struct condenser *c, size_t index)
{
	if (index >= c->count)
		return SPAN("");

	struct span text = unboxed(frame_untag(c->in[index].text));
	struct span bare = ascii_skip(text, ASCII_BLANK);
	return span_starts(text, "  ") && span_starts(bare, "| ")
	               ? span_skip(bare, 2)
	               : text;
}

static size_t
indent_at(const struct condenser *c, size_t index)
{
	return frame_indent(content_at(c, index));
}

static bool
is_boxed(const struct condenser *c, size_t index)
{
	struct span text = frame_untag(c->in[index].text);

	return unboxed(text).data != text.data;
}

/* Whether the next line is of the same trace, or of the context around it. */
static bool
goes_on(const struct condenser *c, size_t index)
{
	return index + 1 < c->count &&
	       c->in[index + 1].trace == c->in[index].trace &&
	       c->in[index + 1].claim != CLAIM_VITAL;
}

static bool
starts_with_place(struct span text)
{
	struct span file = place_in(text).file;

	return file.len > 0 && file.data == ascii_skip(text, ASCII_BLANK).data;
}

/*
 * How many lines the frame that starts there has, or 0 if none does. *where is
 * the one that names its file.
 */
static size_t
frame_length(const struct condenser *c, size_t index, size_t *where)
{
	struct span text = content_at(c, index),
		    next = content_at(c, index + 1);
	size_t last = *where = index;

	/* Go and Rust name the function, and then the file. */
	if (goes_on(c, index) && !frame_is_go_file(text) &&
	    (frame_is_go_file(next) || (frame_is_numbered(text) &&
	                                span_starts(span_trim(next), "at ")))) {
		*where = index + 1;
		return 2;
	}
	/* Gin quotes the source of each. */
	if (frame_is_call(text) || frame_is_numbered(text))
		return 1U + (span_starts(text, "/") &&
		             span_starts(next, "\t") && !frame_is_call(next) &&
		             goes_on(c, index));
	if (frame_role(text) == ROLE_LOCATION && !frame_is_title(text) &&
	    frame_role(content_at(c, index + 2)) == ROLE_POINTER)
		return 3;
	if (!span_starts(span_trim(text), "File \"") &&
	    !starts_with_place(text))
		return 0;
	/* Python and compilers quote the source below the place. */
	while (goes_on(c, last) &&
	       !starts_with_place(content_at(c, last + 1)) &&
	       (indent_at(c, last + 1) > indent_at(c, index) ||
	        (is_boxed(c, index) && is_boxed(c, last + 1))))
		last++;
	return last + 1 - index;
}

static void
end_omission(struct condenser *c)
{
	static const char *const words[] = {
		[OMITTED_LIBRARY] = "library frame",
		[OMITTED_REPEAT] = "repeated frame",
		[OMITTED_FOR_ROOM] = "more line",
	};
	auto_buf struct buf text = {0};

	if (c->omitted == 0)
		return;

	struct failure_line line = *c->first_omitted;
	buf_add(&text, ascii_take(frame_untag(line.text), ASCII_BLANK));
	buf_printf(&text, "(%zu %s%s", c->omitted, words[c->omission],
	           c->omitted == 1 ? "" : "s");
	for (size_t i = 0; i < c->package_count; i++)
		buf_printf(&text, "%s%.*s", i == 0 ? ": " : ", ",
		           SPAN_ARGS(c->packages[i]));
	buf_puts(&text, c->omission == OMITTED_FOR_ROOM ? " in the log)" : ")");
	line.text = buf_span(&text);
	push(c->out, line);
	c->omitted = c->package_count = 0;
}

static void
omit(struct condenser *c, size_t index, enum omission omission,
     struct span package)
{
	/* What is left out for room takes the frames around it along. */
	if (c->omission != omission &&
	    (c->omitted == 0 || c->omission != OMITTED_FOR_ROOM)) {
		end_omission(c);
		c->omission = omission;
	}
	if (c->omitted++ == 0)
		c->first_omitted = &c->in[index];
	for (size_t i = 0; i < c->package_count; i++)
		if (span_hash(c->packages[i]) == span_hash(package))
			return;
	if (package.len > 0 && c->package_count < PACKAGES_NAMED &&
	    c->omission == OMITTED_LIBRARY)
		c->packages[c->package_count++] = package;
}

/* Appends text with each long run of a rule's sign cut to three. */
static void
add_without_rules(struct buf *out, struct span text)
{
	struct span last = SPAN("");

	for (size_t run = 0; text.len > 0;) {
		struct span sign = utf8_prefix(text, 1);

		run = sign.len == last.len && memcmp(sign.data, last.data,
		                                     sign.len) == 0
		              ? run + 1
		              : 0;
		if (run < 3 || !(ascii_among(sign.data[0], "=_-*") ||
		                 span_starts(sign, "\xe2")))
			buf_add(out, sign);
		last = sign;
		text = span_skip(text, sign.len);
	}
}

static void
show(struct condenser *c, size_t index, enum line_claim claim)
{
	struct failure_line line = c->in[index];
	auto_buf struct buf text = {0};
	struct span whole = unboxed(line.text), bare = span_trim(whole);
	struct span shown = claim == CLAIM_VITAL
	                            ? whole
	                            : utf8_prefix(whole, LINE_CHARACTERS);
	bool heading = (span_starts(bare, "\xe2") ||
	                ascii_among(ascii_at(bare, 0), "=_-")) &&
	               !frame_has_gutter(whole) && indent_at(c, index) == 0;

	if (heading)
		add_without_rules(&text, shown);
	else
		buf_add(&text, shown);
	buf_puts(&text, shown.len < whole.len ? "…" : "");
	if (claim != CLAIM_VITAL &&
	    (c->spent[claim] += text.len + 3) > rooms[claim]) {
		if (bare.len > 0)
			omit(c, index, OMITTED_FOR_ROOM, SPAN(""));
		return;
	}
	end_omission(c);
	line.text = buf_span(&text);
	push(c->out, line);
}

/* How often the line came before, in its own trace or in another. */
static size_t
times_seen(const struct condenser *c, size_t index, bool own)
{
	size_t times = 0;

	for (size_t i = index > SEEN_LINES ? index - SEEN_LINES : 0; i < index;
	     i++)
		times += c->hashes[i] == c->hashes[index] &&
		         (c->in[i].trace == c->in[index].trace) == own;
	return times;
}

static void
condense_frame(struct condenser *c, size_t index, size_t length, size_t where)
{
	struct span text = content_at(c, where), file = place_in(text).file,
		    package;
	bool call = frame_is_call(text) || file.len == 0;

	if (times_seen(c, where, false) > 0)
		return;
	if (place_is_library(call ? text : file, &package) ||
	    (file.len == 0 && frame_is_numbered(text))) {
		/* Node quotes the line that threw before it gives the frames.
		 */
		if (frame_role(text) != ROLE_LOCATION)
			omit(c, index, OMITTED_LIBRARY, package);
		return;
	}
	if (times_seen(c, where, true) >= FRAME_REPEATS) {
		omit(c, index, OMITTED_REPEAT, SPAN(""));
		return;
	}
	/* A box quotes several lines around the one that it marks. */
	for (size_t i = index; i < index + length; i++)
		if (i == index || !is_boxed(c, i) ||
		    span_starts(content_at(c, i), "❱"))
			show(c, i,
			     c->in[i].claim != CLAIM_SUMMARY && i < index + 3
			             ? CLAIM_VITAL
			             : c->in[i].claim);
}

/* A line with no word in it, unless it points at the one above or closes it. */
static bool
is_rule(struct span text)
{
	text = span_trim(text);
	return text.len > 2 && ascii_count(text, ASCII_ALNUM) == 0 &&
	       (ascii_among(text.data[0], "=_-*+`") || span_starts(text, "─") ||
	        span_starts(text, "╰") || span_starts(text, "└") ||
	        span_starts(text, "⎯"));
}

static void
condense_line(struct condenser *c, size_t index, bool in_dump)
{
	const struct failure_line *line = &c->in[index];
	struct span text = content_at(c, index);
	struct failure_lines *out = c->out;
	enum line_claim claim = line->claim;

	if (claim == CLAIM_VITAL) {
		show(c, index, claim);
		return;
	}
	if (span_trim(text).len == 0) {
		if (out->count > 0 && c->omitted == 0 &&
		    span_trim(out->items[out->count - 1].text).len > 0)
			show(c, index, claim);
		return;
	}
	if (is_rule(text) || phrase_is_boilerplate(line->text) ||
	    times_seen(c, index, false) > 0)
		return;
	if (claim != CLAIM_SUMMARY && times_seen(c, index, true) == 0 &&
	    (frame_is_cause(text) ||
	     (!in_dump && place_in_project(text).file.len > 0)))
		claim = CLAIM_VITAL;
	else if (in_dump && claim > CLAIM_DUMP)
		claim = CLAIM_DUMP;
	show(c, index, claim);
}

void
failure_lines_condense(struct failure_lines *lines)
{
	auto_free struct failure_line *in = steal(&lines->items);
	auto_free uint64_t *hashes = xcalloc(lines->count + 1, sizeof(*hashes));
	struct condenser c = {.in = in,
	                      .count = lines->count,
	                      .out = lines,
	                      .hashes = hashes};
	bool in_dump = false;

	lines->count = 0;
	for (size_t i = 0; i < c.count; i++)
		hashes[i] = span_hash(span_trim(in[i].text));
	for (size_t i = 0, where; i < c.count;) {
		size_t length = in[i].claim == CLAIM_VITAL
		                        ? 0
		                        : frame_length(&c, i, &where);

		if (length > 0) {
			condense_frame(&c, i, length, where);
			i += length;
			/* Node prints an error's members after its last frame.
			 */
			in_dump |= span_ends(in[i - 1].text, " {") &&
			           frame_is_call(content_at(&c, i - 1));
		} else if (in[i].claim != CLAIM_VITAL &&
		           phrase_opens_boilerplate(in[i].text)) {
			for (size_t top = i++;
			     i < c.count &&
			     indent_at(&c, i) > indent_at(&c, top);)
				i++;
		} else {
			in_dump &= indent_at(&c, i) > 0;
			condense_line(&c, i++, in_dump);
		}
	}
	end_omission(&c);
	while (lines->count > 1 &&
	       span_trim(lines->items[lines->count - 1].text).len == 0)
		lines->count--;
}
