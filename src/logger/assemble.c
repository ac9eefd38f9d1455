/*
 * A chunk is cleaned into a buffer of plain lines. Those that are complete are
 * then masked together, and copied out behind the prefix.
 */
#include "logger/assemble.h"

#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "logger/alt_screen.h"
#include "logger/redraw.h"

#include <limits.h>
#include <sys/param.h>

/* Input is taken in pieces that stay in the first-level cache. */
#define PIECE_BYTES ASSEMBLE_LINE_MAX

/* Of what was given out, so that a secret which began there is still seen. */
#define CONTEXT_BYTES 64

/* Past this, each line of a secret is masked on its own. */
#define HOLD_MAX (2 * (size_t)ASSEMBLE_LINE_MAX)

/* Blank lines wait, as they may only be the way that a screen is cleared. */
#define BLANKS_MAX 256

/* So little, added to a line that was given out, is somebody typing at a
 * terminal, or else a dot of progress. */
#define KEYSTROKE_BYTES 4

struct assembler {
	const struct secret_set *secrets;
	struct escape_parser parser;
	struct buf text; /* clean, and not yet given out */
	size_t line;     /* where its unfinished line starts */
	size_t context;  /* its first bytes were given out, but may start a
	                    secret */
	struct buf masked;

	/* Of the unfinished line. */
	size_t backspaces; /* characters that the next text replaces */
	size_t grown;      /* bytes since the last pause */
	bool returned;     /* the next text replaces all of it */
	bool replaced;     /* that has happened */
	bool gap;          /* the cursor has moved right */
	bool cut;          /* its rest is being dropped */
	bool shown;        /* it was given out unfinished */
	bool is_row;       /* and redraw knows of it */

	struct redraw *redraw;     /* made when first needed */
	size_t redraw_lines;       /* how many more lines go through it */
	bool moved_up;             /* since the last pause */
	struct alt_screen *screen; /* while the program uses it */
	int rows, columns;
	struct buf due;     /* whole lines from either of the two */
	struct buf replies; /* to the program's queries */
};

static const struct escape_handlers handlers;

static void
init(struct assembler *a, const struct secret_set *secrets)
{
	*a = (struct assembler){
		.secrets = secrets,
		.parser = {.handlers = &handlers, .context = a}};
}

static void
clear(struct assembler *a)
{
	buf_free(&a->text);
	buf_free(&a->masked);
	buf_free(&a->due);
	buf_free(&a->replies);
	redraw_free(a->redraw);
	alt_screen_free(a->screen);
}

struct assembler *
assembler_new(const struct secret_set *secrets)
{
	struct assembler *assembler = xmalloc(sizeof(*assembler));

	init(assembler, secrets);
	return assembler;
}

void
assembler_free(struct assembler *assembler)
{
	if (assembler != NULL)
		clear(assembler);
	free(assembler);
}

void
assembler_set_size(struct assembler *assembler, int rows, int columns)
{
	assembler->rows = rows;
	assembler->columns = columns;
	if (assembler->screen != NULL)
		alt_screen_resize(assembler->screen, rows, columns);
}

struct buf *
assembler_replies(struct assembler *assembler)
{
	return &assembler->replies;
}

void
assembler_set_secrets(struct assembler *assembler,
                      const struct secret_set *secrets)
{
	assembler->secrets = secrets;
}

static struct span
open_line(const struct assembler *a)
{
	return span_skip(buf_span(&a->text), a->line);
}

/* The line is over the limit: ends it at a character, and before any secret. */
static void
cut_line(struct assembler *a)
{
	struct span kept = {open_line(a).data, ASSEMBLE_LINE_MAX};

	while ((kept.data[kept.len] & 0xc0) == 0x80)
		kept.len--;

	kept.len -= secret_set_unfinished(a->secrets, kept, false);
	a->text.len = a->line + kept.len;
	a->context = MIN(a->context, a->text.len);
	buf_puts(&a->text, ASSEMBLE_CUT_MARK);
	a->cut = true;
}

static void
truncate_line(struct assembler *a, size_t len)
{
	a->text.len = a->line + len;
	a->context = MIN(a->context, a->text.len);
}

static void
erase_rows(struct assembler *a, size_t rows)
{
	if (a->redraw == NULL)
		a->redraw = redraw_new();
	redraw_erase(a->redraw, rows);
	a->redraw_lines = REDRAW_ROWS;
}

/* Carries out the cursor's movements, now that text is to be written there. */
static void
overwrite(struct assembler *a)
{
	struct span line = open_line(a);

	if (a->returned && a->is_row)
		erase_rows(a, 1);
	if (a->returned) {
		a->replaced |= line.len > 0 || a->shown;
		line.len = 0;
		a->cut = a->shown = a->is_row = false;
	}
	for (; a->backspaces > 0 && line.len > 0 && !a->cut; a->backspaces--)
		while (--line.len > 0 && (line.data[line.len] & 0xc0) == 0x80)
			continue;
	truncate_line(a, line.len);
	if (a->gap && line.len > 0 && !a->cut)
		buf_putc(&a->text, ' ');
	a->returned = a->gap = false;
	a->backspaces = 0;
}

/* Adds clean text that holds no line ending. */
static void
add_text(struct assembler *a, struct span text)
{
	if (text.len == 0)
		return;
	if (a->returned || a->gap || a->backspaces > 0)
		overwrite(a);
	if (a->cut)
		return;
	buf_add(&a->text, text);
	a->grown += text.len;
	if (open_line(a).len > ASSEMBLE_LINE_MAX)
		cut_line(a);
}

/* Puts the lines that are due ahead of what is new in the unfinished one. */
static void
insert_due(struct assembler *a)
{
	size_t at = a->context > a->line ? a->context : a->line;
	size_t len = a->due.len;

	if (len == 0)
		return;
	buf_add(&a->due, span_skip(buf_span(&a->text), at));
	a->text.len = at;
	if (at > a->line) {
		buf_putc(&a->text, '\n');
		a->context = a->text.len;
	}
	a->line = a->text.len + len;
	buf_add(&a->text, buf_span(&a->due));
	a->due.len = 0;
}

static void
settle_rows(struct assembler *a)
{
	if (a->redraw != NULL)
		redraw_settle(a->redraw, &a->due);
	insert_due(a);
}

/* Forgets the rows, so that what is printed again is logged again. */
static void
stop_redrawing(struct assembler *a)
{
	settle_rows(a);
	redraw_free(steal(&a->redraw));
	a->redraw_lines = 0;
}

/* Returns whether the unfinished line is to be logged now. */
static bool
add_row(struct assembler *a)
{
	if (a->redraw == NULL)
		a->redraw = redraw_new();

	bool is_new = redraw_add(a->redraw, open_line(a), &a->due);
	if (!is_new)
		truncate_line(a, 0);
	insert_due(a);
	return is_new;
}

static void
end_line(struct assembler *a)
{
	if (a->redraw_lines == 0 || a->shown || add_row(a)) {
		bool nothing_new = a->shown && a->text.len == a->context;

		if (!a->shown || open_line(a).len > 0)
			buf_putc(&a->text, '\n');
		a->line = a->text.len;
		if (nothing_new)
			a->context = a->text.len;
	}
	a->returned = a->replaced = a->gap = a->cut = a->shown = a->is_row =
		false;
	a->backspaces = 0;
	if (a->redraw == NULL)
		return;
	if (a->redraw_lines <= 1)
		stop_redrawing(a);
	else
		a->redraw_lines--;
	/* Without a move upwards, a line that has ended is final. */
	if (!a->moved_up)
		settle_rows(a);
}

/* Takes any number of lines, PIECE_BYTES at most. */
static void
on_text(void *context, struct span text)
{
	struct assembler *a = context;

	if (a->screen != NULL) {
		alt_screen_write(a->screen, text, &a->due);
		insert_due(a);
		return;
	}
	for (const char *end;
	     (end = memchr(text.data, '\n', text.len)) != NULL;) {
		add_text(a, span_between(text.data, end));
		end_line(a);
		if (a->redraw_lines == 0) {
			const char *last = memrchr(text.data, '\n', text.len);

			buf_add(&a->text, span_between(end + 1, last + 1));
			a->line = a->text.len;
			end = last;
		}
		text = span_between(end + 1, span_end(text));
	}
	add_text(a, text);
}

static void
on_control(void *context, char byte)
{
	struct assembler *a = context;

	if (a->screen != NULL)
		on_text(a, (struct span){&byte, 1});
	else if (byte == '\r')
		a->returned = true;
	else
		a->backspaces++;
}

static bool
has_open_line(const struct assembler *a)
{
	return a->shown || open_line(a).len > 0;
}

/* The cursor leaves the line. Returns whether there was one to end. */
static bool
leave_line(struct assembler *a)
{
	bool open = has_open_line(a);

	if (open)
		end_line(a);
	return open;
}

/* How many blank lines end the finished lines that are not given out. */
static size_t
trailing_blanks(const struct assembler *a)
{
	size_t at = a->line;

	while (at > a->context && a->line - at < BLANKS_MAX &&
	       (at == 1 || a->text.data[at - 2] == '\n'))
		at--;
	return open_line(a).len == 0 ? a->line - at : 0;
}

static void
switch_screen(struct assembler *a, bool alternate)
{
	if (a->screen != NULL)
		alt_screen_log(a->screen, true, &a->due);
	alt_screen_free(steal(&a->screen));
	leave_line(a);
	stop_redrawing(a);
	if (alternate) {
		a->screen = alt_screen_new();
		alt_screen_resize(a->screen, a->rows, a->columns);
	}
}

static void
move_cursor(struct assembler *a, char final, int count)
{
	if (final == 'A' || final == 'F') {
		a->moved_up = true;
		erase_rows(a, (size_t)(count > 0 ? count : 1) + leave_line(a));
	} else if (final == 'B' || final == 'E') {
		leave_line(a);
	} else if (final == 'H' || final == 'f' ||
	           (final == 'J' && count == 2)) {
		if (!leave_line(a))
			a->text.len = a->line -= trailing_blanks(a);
		stop_redrawing(a);
	} else if (final == 'C') {
		a->gap = true;
	} else if ((final == 'G' && count <= 1) ||
	           (final == 'K' && count == 2) ||
	           (final == 'D' && (size_t)count >= open_line(a).len &&
	            count > 1)) {
		a->returned = true;
	}
}

static void
on_sequence(void *context, const struct control_sequence *sequence)
{
	struct assembler *a = context;
	int first = sequence->params[0];
	char final = sequence->final;

	if (sequence->marker == '?') {
		if ((first == 1049 || first == 1047 || first == 47) &&
		    (final == 'h' || final == 'l'))
			switch_screen(a, final == 'h');
		/* A program hides the cursor before it draws. */
		else if (first == 25 && final == 'l' && a->screen == NULL)
			a->redraw_lines = REDRAW_ROWS;
	} else if (sequence->marker != 0 || final == 'm') {
		return;
	} else if ((final == 'n' && first == 6) ||
	           (final == 'c' && first == 0)) {
		a->replies.len = MIN(a->replies.len, PIPE_BUF);
		buf_puts(&a->replies,
		         final == 'n' ? "\033[1;1R" : "\033[?1;2c");
	} else if (a->screen != NULL) {
		alt_screen_control(a->screen, sequence);
	} else {
		move_cursor(a, final, first);
	}
}

static const struct escape_handlers handlers = {
	.text = on_text, .control = on_control, .sequence = on_sequence};

/* Gives out the first len bytes, and keeps the last few of them as context. */
static void
give(struct assembler *a, size_t len, struct span prefix, struct buf *out)
{
	size_t keep = a->secrets != NULL ? MIN(len, CONTEXT_BYTES) : 0;

	if (len <= a->context)
		return;

	struct span text = secret_set_mask_after(
		a->secrets, (struct span){a->text.data, len}, a->context,
		&a->masked);
	for (struct span line; span_split(&text, '\n', &line);) {
		buf_add(out, prefix);
		buf_add(out, line);
		buf_putc(out, '\n');
	}
	a->shown |= len > a->line;
	buf_drop(&a->text, len - keep);
	a->line -= MIN(a->line, len - keep);
	a->context = keep;
}

/* The complete lines, short of those that may start a secret of more lines. */
static size_t
ready_length(const struct assembler *a)
{
	struct span lines = {buf_span(&a->text).data,
	                     a->line - trailing_blanks(a)};

	for (size_t open;
	     (open = secret_set_unfinished(a->secrets, lines, true)) > 0;) {
		const char *end = memrchr(lines.data, '\n', lines.len - open);

		lines.len = end != NULL ? (size_t)(end + 1 - lines.data) : 0;
		if (a->line - lines.len > HOLD_MAX)
			return a->line;
	}
	return lines.len;
}

void
assemble_chunk(struct assembler *assembler, struct span chunk,
               struct span prefix, struct buf *out)
{
	for (; chunk.len > 0; chunk = span_skip(chunk, PIECE_BYTES)) {
		escape_parse(
			&assembler->parser,
			(struct span){chunk.data, MIN(chunk.len, PIECE_BYTES)});
		if (assembler->line > assembler->context)
			give(assembler, ready_length(assembler), prefix, out);
	}
}

bool
assemble_waiting(const struct assembler *a)
{
	return a->text.len > a->context ||
	       (a->screen != NULL && alt_screen_holds(a->screen)) ||
	       (a->redraw != NULL && redraw_holds(a->redraw));
}

bool
assemble_redrawing(const struct assembler *a)
{
	return a->replaced || a->moved_up || a->screen != NULL;
}

bool
assemble_paint(const struct assembler *a, struct buf *out)
{
	if (a->screen != NULL)
		alt_screen_paint(a->screen, out);
	return a->screen != NULL;
}

bool
assemble_at_prompt(const struct assembler *a)
{
	return has_open_line(a) && !a->returned;
}

static void
take_pause(struct assembler *a, bool settled, struct span prefix,
           struct buf *out)
{
	bool typing = a->shown &&
	              a->grown <= (a->rows > 0 ? KEYSTROKE_BYTES : 1) &&
	              !settled;

	if (a->screen != NULL)
		alt_screen_log(a->screen, settled, &a->due);
	if (!a->shown && open_line(a).len > 0 &&
	    secret_set_unfinished(a->secrets, buf_span(&a->text), false) == 0) {
		a->shown = !add_row(a);
		a->is_row = true;
	}
	if (settled)
		settle_rows(a);
	insert_due(a);
	if (a->redraw != NULL)
		redraw_pause(a->redraw);
	a->moved_up = false;
	a->grown = 0;

	struct span text = buf_span(&a->text);
	if (!typing)
		give(a,
		     text.len - secret_set_unfinished(a->secrets, text, false),
		     prefix, out);
}

void
assemble_idle(struct assembler *assembler, struct span prefix, struct buf *out)
{
	take_pause(assembler, false, prefix, out);
}

void
assemble_settle(struct assembler *assembler, struct span prefix,
                struct buf *out)
{
	take_pause(assembler, true, prefix, out);
}

void
assemble_end(struct assembler *assembler, struct span prefix, struct buf *out)
{
	escape_end(&assembler->parser);
	switch_screen(assembler, false);
	give(assembler, assembler->text.len, prefix, out);
	clear(assembler);
	init(assembler, assembler->secrets);
}
