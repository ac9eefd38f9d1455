/* The terminal. Only this module knows ncurses' drawing calls. */
#ifndef ATLAS_DASHBOARD_SCREEN_H
#define ATLAS_DASHBOARD_SCREEN_H

#include "atlas/base/error.h"
#include "atlas/base/span.h"

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_KEY,
	STYLE_BADGE,
	STYLE_GOOD,
	STYLE_WARN,
	STYLE_BAD,
	STYLE_AGENT,
	STYLE_MATCH,
	STYLE_FOUND,
	STYLE_SOURCE, /* the first of STYLE_SOURCES that tell names apart */
};

#define STYLE_SOURCES 6

enum glyph {
	GLYPH_IDLE,
	GLYPH_GOOD,
	GLYPH_BUSY,
	GLYPH_BAD,
	GLYPH_CURSOR,
	GLYPH_CUT,
	GLYPH_REMARK,
	GLYPH_ACROSS,
	GLYPH_DOWN,
	GLYPH_TOP_LEFT,
	GLYPH_TOP_RIGHT,
	GLYPH_BOTTOM_LEFT,
	GLYPH_BOTTOM_RIGHT,
};

/* A key is a character, or one of these. */
enum {
	PRESS_UP = 0x110000,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_BACKSPACE,
	PRESS_WHEEL_UP,
	PRESS_WHEEL_DOWN,
	PRESS_CLICK,
	PRESS_OTHER,
};

#define PRESS_CONTROL(letter) ((letter) - '@')
#define PRESS_ESCAPE PRESS_CONTROL('[')
#define PRESS_INTERRUPT PRESS_CONTROL('C')
#define PRESS_ENTER '\n'

struct keypress {
	uint32_t key;
	int y;       /* of a click */
	bool pasted; /* so it is text, and no command */
};

/* Writes along one row, and never at or past end. */
struct pen {
	int y;
	int x;
	int end;
};

/* SIGTSTP and SIGWINCH must be blocked, and are the caller's to handle. */
bool screen_open(struct error *err);

/* Gives the terminal back as it was, and takes it again. */
void screen_leave(void);
void screen_enter(void);

void screen_resize(void);
void screen_use_mouse(bool use);
bool screen_read(struct keypress *press);

int screen_width(void);
int screen_height(void);
void screen_clear(void);
void screen_show(void);

/* One cell wide, and ASCII unless the locale is UTF-8. */
const char *screen_glyph(enum glyph glyph);

/* Any bytes. What does not fit is left out. */
void pen_span(struct pen *pen, enum style style, struct span text);

/* The same, but text that does not fit ends in a mark. */
void pen_text(struct pen *pen, enum style style, const char *text);

/* Writes at the right end, which then moves left of the text. */
void pen_right(struct pen *pen, enum style style, const char *text);

void pen_fill(struct pen *pen, enum style style, const char *glyph);

/* A pen for the next width cells, which pen passes over. */
struct pen pen_field(struct pen *pen, int width);

#endif
