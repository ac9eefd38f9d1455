/*
 * The alternate screen of a full-screen program, which paints cells in any
 * order. This keeps the cells, and logs each piece of a row, between the
 * borders of panes, that the screen did not have when it was last logged.
 */
#ifndef ATLAS_LOGGER_ALT_SCREEN_H
#define ATLAS_LOGGER_ALT_SCREEN_H

#include "atlas/base/buf.h"
#include "logger/escape.h"

struct alt_screen;

struct alt_screen *alt_screen_new(void);
void alt_screen_free(struct alt_screen *screen);

/* A size of 0 is not known. */
void alt_screen_resize(struct alt_screen *screen, int rows, int columns);

/*
 * Takes valid UTF-8, with no control characters but tab, LF, CR and backspace.
 * It logs to out before a row scrolls away unseen.
 */
void alt_screen_write(struct alt_screen *screen, struct span text,
                      struct buf *out);
void alt_screen_control(struct alt_screen *screen,
                        const struct control_sequence *sequence);

/*
 * Appends what is new, as whole lines. Unless the screen has settled, a piece
 * in which no word has changed is held back.
 */
void alt_screen_log(struct alt_screen *screen, bool settled, struct buf *out);

/* Appends what draws its text on a real terminal. */
void alt_screen_paint(const struct alt_screen *screen, struct buf *out);

/* Whether a settled screen would have something to log. */
bool alt_screen_holds(const struct alt_screen *screen);

#endif
