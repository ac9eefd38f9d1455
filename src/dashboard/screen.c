#include "dashboard/screen.h"
#include "atlas/base/cells.h"
#include "atlas/base/io.h"
#include "dashboard/dashboard_broker.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <signal.h>
#include <sys/ioctl.h>

#define ESCAPE_WAIT_MS 25

/* The terminal brackets pasted text, so that it runs no commands here. */
#define PASTE_ON "\033[?2004h"
#define PASTE_OFF "\033[?2004l"
enum {
	KEY_PASTE_START = KEY_MAX + 1000,
	KEY_PASTE_END,
};

#define NO_HUE (-1)

/* Backgrounds may be light or dark, so the wide palette keeps to mid tones. */
static const struct style_spec {
	short hue;      /* of 8 */
	short wide_hue; /* of 256; 0 for the same */
	attr_t always;
	attr_t without_colour;
} looks[STYLE_SOURCE + STYLE_SOURCES] = {
	[STYLE_PLAIN] = {.hue = NO_HUE},
	[STYLE_FAINT] = {.hue = NO_HUE,
                         .wide_hue = 244,
                         .without_colour = A_DIM},
	[STYLE_STRONG] = {.hue = NO_HUE, .always = A_BOLD},
	[STYLE_KEY] = {.hue = COLOR_CYAN, .always = A_BOLD},
	[STYLE_BADGE] = {.hue = COLOR_CYAN, .always = A_BOLD | A_REVERSE},
	[STYLE_GOOD] = {.hue = COLOR_GREEN},
	[STYLE_WARN] = {.hue = COLOR_YELLOW},
	[STYLE_BAD] = {.hue = COLOR_RED, .without_colour = A_BOLD},
	[STYLE_AGENT] = {.hue = COLOR_MAGENTA, .without_colour = A_BOLD},
	[STYLE_MATCH] = {.hue = NO_HUE, .always = A_REVERSE},
	[STYLE_FOUND] = {.hue = COLOR_YELLOW,
                         .always = A_BOLD | A_REVERSE,
                         .without_colour = A_UNDERLINE},
	[STYLE_SOURCE] = {.hue = COLOR_BLUE, .wide_hue = 33},
	{.hue = COLOR_GREEN, .wide_hue = 36},
	{.hue = COLOR_YELLOW, .wide_hue = 173},
	{.hue = COLOR_MAGENTA, .wide_hue = 105},
	{.hue = COLOR_CYAN, .wide_hue = 38},
	{.hue = COLOR_GREEN, .wide_hue = 106},
};

static const struct {
	const char *unicode;
	const char *ascii;
} glyphs[] = {
	[GLYPH_IDLE] = {"○", "-"},         [GLYPH_GOOD] = {"●", "*"},
	[GLYPH_BUSY] = {"◐", "~"},         [GLYPH_BAD] = {"✗", "!"},
	[GLYPH_CURSOR] = {"▌", ">"},       [GLYPH_CUT] = {"…", ">"},
	[GLYPH_REMARK] = {"»", ">"},       [GLYPH_ACROSS] = {"─", "-"},
	[GLYPH_DOWN] = {"│", "|"},         [GLYPH_TOP_LEFT] = {"╭", "+"},
	[GLYPH_TOP_RIGHT] = {"╮", "+"},    [GLYPH_BOTTOM_LEFT] = {"╰", "+"},
	[GLYPH_BOTTOM_RIGHT] = {"╯", "+"},
};

static const struct {
	wint_t code;
	uint32_t key;
} special_keys[] = {
	{KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},
	{KEY_LEFT, PRESS_LEFT},     {KEY_RIGHT, PRESS_RIGHT},
	{KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
	{KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},
	{KEY_BTAB, PRESS_BACK_TAB}, {KEY_BACKSPACE, PRESS_BACKSPACE},
	{KEY_ENTER, PRESS_ENTER},
};

/* There is one terminal, and a crash must be able to restore it. */
static struct {
	bool unicode;
	bool entered;
	bool pasting;
	attr_t styles[ARRAY_LEN(looks)];
} screen;

static void
choose_styles(void)
{
	const char *refused = getenv("NO_COLOR");
	bool colour = (refused == NULL || *refused == '\0') && has_colors() &&
	              start_color() == OK && use_default_colors() == OK;

	for (size_t i = 0; i < ARRAY_LEN(looks); i++) {
		const struct style_spec *look = &looks[i];
		int hue = COLORS == 256 && look->wide_hue != 0 ? look->wide_hue
		                                               : look->hue;

		screen.styles[i] = look->always;
		if (colour && hue != NO_HUE &&
		    init_pair((short)i, (short)hue, NO_HUE) == OK)
			screen.styles[i] |= COLOR_PAIR(i);
		else
			screen.styles[i] |= look->without_colour;
	}
}

static void
bracket_pastes(const char *sequence)
{
	/* Those that report a mouse are of xterm's family. */
	if (tigetstr("kmous") != NULL)
		io_write_all(STDOUT_FILENO, span_of(sequence));
}

static void
on_crash(int number)
{
	screen_leave();
	dashboard_broker_signal(number);
}

static void
never_called(int number)
{
	(void)number;
}

bool
screen_open(struct error *err)
{
	static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
	const struct sigaction action = {.sa_handler = on_crash,
	                                 .sa_flags = (int)SA_RESETHAND};
	const char *type = getenv("TERM");

	screen.unicode = cells_init();
	/* Else ncurses takes it over, and drops it during each refresh. */
	signal(SIGTSTP, never_called);
	use_env(false); /* LINES and COLUMNS would outlast a resize */
	use_tioctl(true);
	if (newterm(NULL, stdout, stdin) == NULL || tigetstr("cup") == NULL) {
		endwin();
		return error_set(err,
		                 "cannot draw on a terminal of type '%s'; set "
		                 "TERM, or use '" PROGRAM " logs -f'",
		                 type != NULL ? type : "");
	}
	for (size_t i = 0; i < ARRAY_LEN(crashes); i++)
		sigaction(crashes[i], &action, NULL);
	raw();
	noecho();
	nodelay(stdscr, true);
	typeahead(-1);
	set_escdelay(ESCAPE_WAIT_MS);
	define_key("\033[200~", KEY_PASTE_START);
	define_key("\033[201~", KEY_PASTE_END);
	curs_set(0);
	mouseinterval(0);
	choose_styles();
	screen_use_mouse(true);
	screen_enter();
	return true;
}

void
screen_leave(void)
{
	if (!screen.entered)
		return;
	screen.entered = false;
	bracket_pastes(PASTE_OFF);
	endwin();
}

void
screen_enter(void)
{
	screen.entered = true;
	screen.pasting = false;
	refresh();
	reset_prog_mode();
	keypad(stdscr, true);
	bracket_pastes(PASTE_ON);
	screen_resize();
}

void
screen_resize(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 &&
	    size.ws_col > 0)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

void
screen_use_mouse(bool use)
{
	mousemask(use ? BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED : 0,
	          NULL);
}

static void
read_mouse(struct keypress *press)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return;
	press->y = event.y;
	if (event.bstate & BUTTON1_PRESSED)
		press->key = PRESS_CLICK;
	else if (event.bstate & BUTTON4_PRESSED)
		press->key = PRESS_WHEEL_UP;
	else if (event.bstate & BUTTON5_PRESSED)
		press->key = PRESS_WHEEL_DOWN;
}

/*
 * The rest of an escape sequence that ncurses does not know would otherwise be
 * taken for keys, and some of those stop services.
 */
static uint32_t
after_escape(void)
{
	int next = getch();

	if (next == ERR || next == PRESS_ESCAPE)
		return PRESS_ESCAPE;
	if (next == '[' || next == 'O')
		do
			next = getch();
		while (next != ERR && (next < '@' || next == '['));
	return PRESS_OTHER;
}

bool
screen_read(struct keypress *press)
{
	wint_t code;
	int kind = get_wch(&code);

	*press =
		(struct keypress){.key = PRESS_OTHER, .pasted = screen.pasting};
	if (kind == OK && code == PRESS_ESCAPE)
		press->key = after_escape();
	else if (kind == OK && (code == '\b' || code == 0x7f))
		press->key = PRESS_BACKSPACE;
	else if (kind == OK)
		press->key = code == '\r' ? PRESS_ENTER : code;
	if (kind != KEY_CODE_YES)
		return kind == OK;
	if (code == KEY_MOUSE)
		read_mouse(press);
	if (code == KEY_PASTE_START || code == KEY_PASTE_END)
		screen.pasting = code == KEY_PASTE_START;
	for (size_t i = 0; i < ARRAY_LEN(special_keys); i++)
		if (special_keys[i].code == code)
			press->key = special_keys[i].key;
	return true;
}

int
screen_width(void)
{
	return COLS;
}

int
screen_height(void)
{
	return LINES;
}

void
screen_clear(void)
{
	erase();
}

void
screen_show(void)
{
	move(LINES - 1, 0);
	refresh();
}

const char *
screen_glyph(enum glyph glyph)
{
	return screen.unicode ? glyphs[glyph].unicode : glyphs[glyph].ascii;
}

void
pen_span(struct pen *pen, enum style style, struct span text)
{
	int start = pen->x;

	if (pen->x >= pen->end || move(pen->y, pen->x) == ERR)
		return;
	attrset((int)screen.styles[style]);
	for (text = cells_fit(text, pen->end - pen->x); text.len > 0;) {
		struct cell cell = cells_next(&text);
		int copies = cell.glyph == ' ' ? cell.width : 1;

		/* A mark that came first would sit on the cell before ours. */
		if (cell.glyph == 0 || (cell.width == 0 && pen->x == start))
			continue;
		while (copies-- > 0)
			addnwstr(&cell.glyph, 1);
		pen->x += cell.width;
	}
}

void
pen_text(struct pen *pen, enum style style, const char *text)
{
	struct span whole = span_of(text);
	int room = pen->end - pen->x;

	if (cells_fit(whole, room).len == whole.len) {
		pen_span(pen, style, whole);
		return;
	}
	pen_span(pen, style, cells_fit(whole, room - 1));
	pen_span(pen, style, span_of(screen_glyph(GLYPH_CUT)));
	pen->x = pen->x > pen->end ? pen->x : pen->end;
}

void
pen_right(struct pen *pen, enum style style, const char *text)
{
	int start = pen->end - cells_width(span_of(text));
	struct pen right = {pen->y, start > pen->x ? start : pen->x, pen->end};

	pen->end = right.x;
	pen_text(&right, style, text);
}

void
pen_fill(struct pen *pen, enum style style, const char *glyph)
{
	for (int left = pen->end - pen->x; left > 0; left--)
		pen_span(pen, style, span_of(glyph));
}

struct pen
pen_field(struct pen *pen, int width)
{
	struct pen field = *pen;

	pen->x += width;
	field.end = pen->x < pen->end ? pen->x : pen->end;
	return field;
}
