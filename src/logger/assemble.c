/*
 * A chunk is cleaned into a buffer of plain lines. Those that are complete are
 * then masked together, and copied out behind the prefix.
 */
#include "logger/assemble.h"

#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"

#define ESC 0x1b
#define BEL 0x07
#define DEL 0x7f

/* Input is taken in pieces that stay in the first-level cache. */
#define PIECE_BYTES ASSEMBLE_LINE_MAX
#define BLOCK_BYTES 32

/* Of what was given out, so that a secret which began there is still seen. */
#define CONTEXT_BYTES 64

/* Past this, each line of a secret is masked on its own. */
#define HOLD_MAX (2 * (size_t)ASSEMBLE_LINE_MAX)

/* Where in an escape sequence (ECMA-48) the input stands. */
enum escape {
	ESCAPE_NONE,
	ESCAPE_START,        /* after ESC */
	ESCAPE_INTERMEDIATE, /* after ESC and one of " !...-./" */
	ESCAPE_CONTROL,      /* after ESC [ */
	ESCAPE_STRING,       /* after ESC ] and its like, until BEL or ESC */
};

struct assembler {
	const struct secret_set *secrets;
	struct buf text; /* clean, and not yet given out */
	size_t line;     /* where its unfinished line starts */
	size_t context;  /* its first bytes were given out, but may start a
	                    secret */
	struct buf masked;
	enum escape escape;
	char character[4]; /* one that is still arriving */
	size_t character_len;
	bool returned; /* a CR came, and no text since */
	bool cut;      /* the rest of the line is being dropped */
	bool shown;    /* the line was given out unfinished */
};

struct assembler *
assembler_new(const struct secret_set *secrets)
{
	struct assembler *assembler = xcalloc(1, sizeof(*assembler));

	assembler->secrets = secrets;
	return assembler;
}

void
assembler_free(struct assembler *assembler)
{
	if (assembler == NULL)
		return;
	buf_free(&assembler->text);
	buf_free(&assembler->masked);
	free(assembler);
}

void
assembler_set_secrets(struct assembler *assembler,
                      const struct secret_set *secrets)
{
	assembler->secrets = secrets;
}

static size_t
smaller(size_t a, size_t b)
{
	return a < b ? a : b;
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
	a->context = smaller(a->context, a->text.len);
	buf_puts(&a->text, ASSEMBLE_CUT_MARK);
	a->cut = true;
}

/* Adds clean text that holds no line ending. */
static void
add_text(struct assembler *a, struct span text)
{
	if (text.len == 0)
		return;
	if (a->returned) {
		a->text.len = a->line;
		a->context = smaller(a->context, a->line);
		a->returned = a->cut = false;
	}
	if (a->cut)
		return;
	buf_add(&a->text, text);
	if (open_line(a).len > ASSEMBLE_LINE_MAX)
		cut_line(a);
}

static void
end_line(struct assembler *a)
{
	bool nothing_new = a->shown && a->text.len == a->context;

	buf_putc(&a->text, '\n');
	a->line = a->text.len;
	if (nothing_new)
		a->context = a->text.len;
	a->returned = a->cut = a->shown = false;
}

/* Adds clean text of any number of lines, PIECE_BYTES at most. */
static void
add_lines(struct assembler *a, struct span text)
{
	const char *first = memchr(text.data, '\n', text.len);

	if (first != NULL) {
		const char *last = memrchr(text.data, '\n', text.len);

		add_text(a, span_between(text.data, first));
		end_line(a);
		buf_add(&a->text, span_between(first + 1, last + 1));
		a->line = a->text.len;
		text = span_between(last + 1, span_end(text));
	}
	add_text(a, text);
}

static bool
is_plain(unsigned char byte)
{
	return (byte >= ' ' && byte < DEL) || byte == '\n' || byte == '\t';
}

/* is_plain() for BLOCK_BYTES at once, on any processor's vector unit. */
static bool
is_plain_block(const char *block)
{
	typedef signed char bytes __attribute__((vector_size(16)));
	bytes odd = {0}, in;
	uint64_t halves[2];

	for (size_t i = 0; i < BLOCK_BYTES; i += sizeof(in)) {
		memcpy(&in, block + i, sizeof(in));
		odd |= ((in < ' ') | (in == DEL)) &
		       ~((in == '\n') | (in == '\t'));
	}
	memcpy(halves, &odd, sizeof(halves));
	return (halves[0] | halves[1]) == 0;
}

/* How many bytes at the start of text are printable ASCII, tab or LF. */
static size_t
plain_ascii(struct span text)
{
	size_t len = 0;

	while (len + BLOCK_BYTES <= text.len && is_plain_block(text.data + len))
		len += BLOCK_BYTES;
	while (len < text.len && is_plain((unsigned char)text.data[len]))
		len++;
	return len;
}

static bool
is_printable(uint32_t point)
{
	return (point >= ' ' && point < DEL) || point >= 0xa0;
}

/* How many bytes at the start of text need no cleaning. */
static size_t
clean_length(struct span text)
{
	size_t len = 0;

	for (;;) {
		uint32_t point;

		len += plain_ascii(span_skip(text, len));
		if (len == text.len || (text.data[len] & 0x80) == 0)
			return len;

		size_t more = utf8_decode(span_skip(text, len), &point);
		if (more == 0 || !is_printable(point))
			return len;
		len += more;
	}
}

/* Whatever has arrived of a character will not become one. */
static void
drop_character(struct assembler *a)
{
	for (; a->character_len > 0; a->character_len--)
		add_text(a, SPAN(UTF8_REPLACEMENT));
}

static void
add_character_byte(struct assembler *a, unsigned char byte)
{
	uint32_t point;

	a->character[a->character_len++] = (char)byte;

	struct span character = {a->character, a->character_len};
	if (utf8_decode(character, &point) > 0) {
		a->character_len = 0;
		if (is_printable(point))
			add_text(a, character);
	} else if (character.len == sizeof(a->character)) {
		drop_character(a);
	}
}

static enum escape
escape_after(enum escape escape, unsigned char byte)
{
	switch (escape) {
	case ESCAPE_START:
		if (byte == '[')
			return ESCAPE_CONTROL;
		if (strchr("]PX^_", byte) != NULL)
			return ESCAPE_STRING;
		return byte < '0' ? ESCAPE_INTERMEDIATE : ESCAPE_NONE;
	case ESCAPE_INTERMEDIATE:
		return byte < '0' ? escape : ESCAPE_NONE;
	case ESCAPE_CONTROL:
		return byte < '@' ? escape : ESCAPE_NONE;
	case ESCAPE_STRING:
	case ESCAPE_NONE:
		break;
	}
	return escape;
}

/* A line ending also ends a sequence, so a stray ESC cannot swallow a log. */
static void
add_control(struct assembler *a, unsigned char byte)
{
	if (byte == ESC)
		a->escape = ESCAPE_START;
	else if (byte == BEL || byte == '\n' || byte == '\r')
		a->escape = ESCAPE_NONE;

	if (byte == '\n')
		end_line(a);
	else if (byte == '\r')
		a->returned = true;
	else if (byte == '\t' && a->escape == ESCAPE_NONE)
		add_text(a, SPAN("\t"));
}

static void
add_byte(struct assembler *a, unsigned char byte)
{
	if ((byte & 0xc0) != 0x80)
		drop_character(a);
	if (byte > DEL && a->escape != ESCAPE_STRING)
		a->escape = ESCAPE_NONE;

	if (byte < ' ' || byte == DEL)
		add_control(a, byte);
	else if (a->escape != ESCAPE_NONE)
		a->escape = escape_after(a->escape, byte);
	else
		add_character_byte(a, byte);
}

static void
clean(struct assembler *a, struct span piece)
{
	while (piece.len > 0) {
		size_t len = 0;

		if (a->escape == ESCAPE_NONE && a->character_len == 0)
			len = clean_length(piece);
		if (len > 0)
			add_lines(a, (struct span){piece.data, len});
		else
			add_byte(a, (unsigned char)piece.data[len++]);
		piece = span_skip(piece, len);
	}
}

/* Gives out the first len bytes, and keeps the last few of them as context. */
static void
give(struct assembler *a, size_t len, struct span prefix, struct buf *out)
{
	size_t keep = a->secrets != NULL ? smaller(len, CONTEXT_BYTES) : 0;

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
	a->line -= smaller(a->line, len - keep);
	a->context = keep;
}

/* The complete lines, short of those that may start a secret of more lines. */
static size_t
ready_length(const struct assembler *a)
{
	struct span lines = {buf_span(&a->text).data, a->line};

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
		clean(assembler,
		      (struct span){chunk.data,
		                    smaller(chunk.len, PIECE_BYTES)});
		if (assembler->line > assembler->context)
			give(assembler, ready_length(assembler), prefix, out);
	}
}

bool
assemble_waiting(const struct assembler *assembler)
{
	return assembler->text.len > assembler->context;
}

void
assemble_idle(struct assembler *assembler, struct span prefix, struct buf *out)
{
	struct span text = buf_span(&assembler->text);

	give(assembler,
	     text.len - secret_set_unfinished(assembler->secrets, text, false),
	     prefix, out);
}

void
assemble_end(struct assembler *assembler, struct span prefix, struct buf *out)
{
	drop_character(assembler);
	give(assembler, assembler->text.len, prefix, out);
	buf_free(&assembler->text);
	buf_free(&assembler->masked);
	*assembler = (struct assembler){.secrets = assembler->secrets};
}
