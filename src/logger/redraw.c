#include "logger/redraw.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/utf8.h"

/* Oldest first. */
struct redraw_rows {
	struct redraw_row {
		uint64_t words;
		uint64_t logged; /* the hash of the text that the log has */
		char *held;      /* its present text if that differs, or NULL */
	} items[REDRAW_ROWS];
	size_t count;
};

struct redraw {
	struct redraw_rows shown;  /* above the cursor */
	struct redraw_rows erased; /* that the next lines may replace */
	bool drawn;                /* a line has come since the last erasure */
};

struct redraw *
redraw_new(void)
{
	return xcalloc(1, sizeof(struct redraw));
}

void
redraw_free(struct redraw *redraw)
{
	for (size_t i = 0; redraw != NULL && i < redraw->shown.count; i++)
		free(redraw->shown.items[i].held);
	free(redraw);
}

/* From general punctuation to Braille and arrows: bars, boxes and spinners. */
static bool
is_symbol(uint32_t point)
{
	return (point >= 0x2000 && point < 0x2c00) || point >= 0x1f000;
}

uint64_t
redraw_words(struct span line)
{
	uint64_t hash = 0;

	while (line.len > 0) {
		uint32_t point = 0;
		size_t len = utf8_decode(line, &point);

		if (point < 0x80 ? ascii_is((char)point, ASCII_LETTER)
		                 : !is_symbol(point))
			hash = hash * 1099511628211U + point;
		line = span_skip(line, len > 0 ? len : 1);
	}
	return hash;
}

static struct redraw_row
take(struct redraw_rows *rows, size_t index)
{
	struct redraw_row row = rows->items[index];

	memmove(rows->items + index, rows->items + index + 1,
	        (--rows->count - index) * sizeof(row));
	return row;
}

static void
push(struct redraw_rows *rows, struct redraw_row row)
{
	if (rows->count == REDRAW_ROWS)
		free(take(rows, 0).held);
	rows->items[rows->count++] = row;
}

void
redraw_pause(struct redraw *redraw)
{
	redraw->erased.count = 0;
}

void
redraw_erase(struct redraw *redraw, size_t rows)
{
	if (redraw->drawn)
		redraw->erased.count = 0;
	redraw->drawn = false;
	for (; rows > 0 && redraw->shown.count > 0; rows--) {
		struct redraw_row row =
			take(&redraw->shown, redraw->shown.count - 1);

		free(steal(&row.held));
		push(&redraw->erased, row);
	}
}

bool
redraw_add(struct redraw *redraw, struct span line, struct buf *out)
{
	struct redraw_row row = {redraw_words(line), span_hash(line), NULL};
	size_t at = redraw->erased.count;

	while (at > 0 && redraw->erased.items[at - 1].words != row.words)
		at--;
	if (at == 0 || redraw->shown.count == REDRAW_ROWS)
		redraw_settle(redraw, out);
	if (at > 0) {
		uint64_t logged = take(&redraw->erased, at - 1).logged;

		if (logged != row.logged)
			row.held = xstrndup(line.data, line.len);
		row.logged = logged;
	}
	push(&redraw->shown, row);
	redraw->drawn = true;
	return at == 0;
}

bool
redraw_holds(const struct redraw *redraw)
{
	for (size_t i = 0; i < redraw->shown.count; i++)
		if (redraw->shown.items[i].held != NULL)
			return true;
	return false;
}

void
redraw_settle(struct redraw *redraw, struct buf *out)
{
	for (size_t i = 0; i < redraw->shown.count; i++) {
		struct redraw_row *row = &redraw->shown.items[i];
		auto_free char *held = steal(&row->held);

		if (held == NULL)
			continue;
		row->logged = span_hash(span_of(held));
		buf_puts(out, held);
		buf_putc(out, '\n');
	}
}
