#include "logger/alt_screen.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "logger/redraw.h"

#define ROWS_MAX 128
#define COLUMNS_MAX 400
#define PIECES_MAX 512

/* In the cell that the right half of a wide character takes. */
#define CONTINUED 1

struct screen_piece {
	int place; /* of its first cell */
	uint64_t words;
	uint64_t text;
};

struct alt_screen {
	int rows, columns;
	int y, x;
	int top, bottom; /* the rows that scroll, bottom not included */
	uint32_t last;   /* the character written last */
	bool changed;
	bool fresh[ROWS_MAX]; /* the row is written and not logged */
	struct screen_piece logged[PIECES_MAX];
	size_t logged_count;
	uint32_t cells[ROWS_MAX][COLUMNS_MAX]; /* 0 is blank */
};

static int
clamp(int value, int least, int most)
{
	return value < least ? least : value > most ? most : value;
}

struct alt_screen *
alt_screen_new(void)
{
	struct alt_screen *screen = xcalloc(1, sizeof(*screen));

	alt_screen_resize(screen, 0, 0);
	return screen;
}

void
alt_screen_free(struct alt_screen *screen)
{
	free(screen);
}

static void
move_to(struct alt_screen *screen, int y, int x)
{
	screen->y = clamp(y, 0, screen->rows - 1);
	screen->x = clamp(x, 0, screen->columns - 1);
}

void
alt_screen_resize(struct alt_screen *screen, int rows, int columns)
{
	rows = rows > 0 ? clamp(rows, 1, ROWS_MAX) : ROWS_MAX;
	columns = columns > 0 ? clamp(columns, 2, COLUMNS_MAX) : COLUMNS_MAX;
	if (rows == screen->rows && columns == screen->columns)
		return;
	screen->rows = screen->bottom = rows;
	screen->columns = columns;
	screen->top = 0;
	move_to(screen, screen->y, screen->x);
}

static void
blank(struct alt_screen *screen, int y, int from, int to)
{
	to = clamp(to, 0, screen->columns);
	if (to > from)
		memset(&screen->cells[y][from], 0,
		       (size_t)(to - from) * sizeof(uint32_t));
}

/* Moves the rows from top on up by count, or down if that is negative. */
static void
scroll(struct alt_screen *screen, int top, int count)
{
	for (int i = top; i < screen->bottom; i++) {
		int to = count > 0 ? i : screen->bottom - 1 - (i - top);
		int from = to + count;
		bool inside = from >= top && from < screen->bottom;

		screen->fresh[to] = inside && screen->fresh[from];
		if (inside)
			memcpy(screen->cells[to], screen->cells[from],
			       (size_t)screen->columns * sizeof(uint32_t));
		else
			blank(screen, to, 0, screen->columns);
	}
}

/* Moves the rest of the row left by count, or right if that is negative. */
static void
shift(struct alt_screen *screen, int count)
{
	uint32_t *row = screen->cells[screen->y];

	for (int i = screen->x; i < screen->columns; i++) {
		int to = count > 0 ? i : screen->columns - 1 - (i - screen->x);
		int from = to + count;

		row[to] = from >= screen->x && from < screen->columns
		                  ? row[from]
		                  : 0;
	}
}

static void
line_feed(struct alt_screen *screen, struct buf *out)
{
	if (screen->y != screen->bottom - 1) {
		screen->y = clamp(screen->y + 1, 0, screen->rows - 1);
		return;
	}
	if (screen->fresh[screen->top])
		alt_screen_log(screen, true, out);
	scroll(screen, screen->top, 1);
}

/* The East Asian scripts and emoji; wcwidth() would need a locale. */
static bool
is_wide(uint32_t point)
{
	return (point >= 0x2e80 && point < 0xa4d0) ||
	       (point >= 0xac00 && point < 0xd7a4) ||
	       (point >= 0xff01 && point < 0xff61) || point >= 0x1f300;
}

static void
put(struct alt_screen *screen, uint32_t point)
{
	screen->fresh[screen->y] = true;
	screen->cells[screen->y][screen->x++] = screen->last = point;
	if (is_wide(point) && screen->x < screen->columns)
		screen->cells[screen->y][screen->x++] = CONTINUED;
}

void
alt_screen_write(struct alt_screen *screen, struct span text, struct buf *out)
{
	uint32_t point;

	for (size_t len; text.len > 0 && (len = utf8_decode(text, &point)) > 0;
	     text = span_skip(text, len)) {
		if (point == '\n' ||
		    (point >= ' ' && screen->x == screen->columns))
			line_feed(screen, out);
		if (point == '\r' ||
		    (point >= ' ' && screen->x == screen->columns))
			screen->x = 0;
		if (point == '\b' || point == '\t')
			move_to(screen, screen->y,
			        point == '\b' ? screen->x - 1
			                      : (screen->x | 7) + 1);
		if (point >= ' ')
			put(screen, point);
		screen->changed = true;
	}
}

/* how is 0 for what follows the cursor, 1 for what precedes it, else all. */
static void
erase(struct alt_screen *screen, int how, bool other_rows)
{
	blank(screen, screen->y, how == 0 ? screen->x : 0,
	      how == 1 ? screen->x + 1 : screen->columns);
	for (int y = 0; other_rows && y < screen->rows; y++)
		if (y < screen->y ? how != 0 : y > screen->y && how != 1)
			blank(screen, y, 0, screen->columns);
}

void
alt_screen_control(struct alt_screen *screen,
                   const struct control_sequence *sequence)
{
	int first = sequence->params[0], second = sequence->params[1];
	int n = first > 0 ? first : 1, y = screen->y, x = screen->x;

	switch (sequence->marker == 0 ? sequence->final : 0) {
	case 'H':
	case 'f':
		move_to(screen, first - 1, second - 1);
		break;
	case 'A':
	case 'F':
		move_to(screen, y - n, sequence->final == 'A' ? x : 0);
		break;
	case 'B':
	case 'E':
		move_to(screen, y + n, sequence->final == 'B' ? x : 0);
		break;
	case 'C':
	case 'D':
		move_to(screen, y, sequence->final == 'C' ? x + n : x - n);
		break;
	case 'G':
		move_to(screen, y, n - 1);
		break;
	case 'd':
		move_to(screen, n - 1, x);
		break;
	case 'J':
	case 'K':
		erase(screen, first, sequence->final == 'J');
		break;
	case 'X':
		blank(screen, y, x, x + n);
		break;
	case 'P':
	case '@':
		shift(screen, sequence->final == 'P' ? n : -n);
		break;
	case 'M':
	case 'L':
		scroll(screen, y, sequence->final == 'M' ? n : -n);
		break;
	case 'S':
	case 'T':
		scroll(screen, screen->top, sequence->final == 'S' ? n : -n);
		break;
	case 'b':
		while (n-- > 0 && screen->x < screen->columns)
			put(screen, screen->last);
		break;
	case 'r':
		screen->top = clamp(first - 1, 0, screen->rows - 1);
		screen->bottom = clamp(second > 0 ? second : screen->rows,
		                       screen->top + 1, screen->rows);
		move_to(screen, 0, 0);
		break;
	default:
		break;
	}
}

/* Box drawing and block elements. */
static bool
is_border(uint32_t point)
{
	return point >= 0x2500 && point < 0x25a0;
}

/* Takes the next piece of a row, from *x on. */
static struct span
next_piece(const struct alt_screen *screen, int y, int *x, struct buf *space)
{
	for (space->len = 0; *x < screen->columns; (*x)++) {
		uint32_t point = screen->cells[y][*x];

		if (is_border(point)) {
			(*x)++;
			break;
		}
		if (point != CONTINUED)
			utf8_add(space, point != 0 ? point : ' ');
	}

	/* Indentation stays, since it tells a stack trace's frames. */
	struct span text = span_trim(buf_span(space));
	return text.len > 0 ? span_between(space->data, span_end(text)) : text;
}

static bool
has_text(const struct screen_piece *piece, const struct screen_piece *old)
{
	return piece->text == old->text;
}

static bool
is_updated(const struct screen_piece *piece, const struct screen_piece *old)
{
	return piece->place == old->place && piece->words == old->words;
}

/* Pairs a piece with one that was logged, whose text it then stands for. */
static bool
take_logged(struct alt_screen *screen, struct screen_piece *piece,
            bool (*pairs)(const struct screen_piece *,
                          const struct screen_piece *))
{
	for (size_t i = 0; i < screen->logged_count; i++) {
		struct screen_piece *old = &screen->logged[i];

		if (!pairs(piece, old))
			continue;
		piece->text = old->text;
		memmove(old, old + 1,
		        (--screen->logged_count - i) * sizeof(*old));
		return true;
	}
	return false;
}

/*
 * All pieces are first paired by their text, wherever they have scrolled to.
 * Only a piece that is then left over can have been updated in its place.
 */
void
alt_screen_log(struct alt_screen *screen, bool settled, struct buf *out)
{
	struct screen_piece pieces[PIECES_MAX];
	bool known[PIECES_MAX];
	auto_buf struct buf space = {0}, texts = {0};
	size_t count = 0;

	for (int y = 0; y < screen->rows; y++) {
		for (int x = 0; x < screen->columns && count < PIECES_MAX;) {
			int place = y * COLUMNS_MAX + x;
			struct span text = next_piece(screen, y, &x, &space);

			if (text.len == 0)
				continue;
			pieces[count] = (struct screen_piece){
				place, redraw_words(text), span_hash(text)};
			known[count] =
				take_logged(screen, &pieces[count], has_text);
			buf_printf(&texts, "%.*s\n", SPAN_ARGS(text));
			count++;
		}
		screen->fresh[y] = false;
	}

	struct span rest = buf_span(&texts), text;
	screen->changed = false;
	for (size_t i = 0; i < count && span_split(&rest, '\n', &text); i++) {
		if (known[i])
			continue;
		if (!settled && take_logged(screen, &pieces[i], is_updated))
			screen->changed = true;
		else
			buf_printf(out, "%.*s\n", SPAN_ARGS(text));
	}
	memcpy(screen->logged, pieces, count * sizeof(*pieces));
	screen->logged_count = count;
}

void
alt_screen_paint(const struct alt_screen *screen, struct buf *out)
{
	buf_puts(out, "\033[?1047h\033[2J");
	for (int y = 0; y < screen->rows; y++) {
		const uint32_t *row = screen->cells[y];
		int end = screen->columns;

		while (end > 0 && row[end - 1] == 0)
			end--;
		if (end > 0)
			buf_printf(out, "\033[%dH", y + 1);
		for (int x = 0; x < end; x++)
			if (row[x] != CONTINUED)
				utf8_add(out, row[x] != 0 ? row[x] : ' ');
	}
	buf_printf(out, "\033[%d;%dH", screen->y + 1, screen->x + 1);
}

bool
alt_screen_holds(const struct alt_screen *screen)
{
	return screen->changed;
}
