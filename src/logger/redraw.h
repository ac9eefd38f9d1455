/*
 * Keeps a display that is drawn again and again, by moving the cursor up, from
 * filling the log. A line that replaces one with the same words is not logged
 * at once: never if it is identical, and else once the display has settled.
 */
#ifndef ATLAS_LOGGER_REDRAW_H
#define ATLAS_LOGGER_REDRAW_H

#include "atlas/base/buf.h"

#define REDRAW_ROWS 64

struct redraw;

struct redraw *redraw_new(void);
void redraw_free(struct redraw *redraw);

/* A hash of a line's letters, which a spinner or a counter leaves the same. */
uint64_t redraw_words(struct span line);

/* The cursor has moved up. */
void redraw_erase(struct redraw *redraw, size_t rows);

/*
 * Returns whether the line is to be logged now. If so, the lines that were held
 * back come first, and are appended.
 */
bool redraw_add(struct redraw *redraw, struct span line, struct buf *out);

/* The writer has paused, so what follows replaces nothing that it erased. */
void redraw_pause(struct redraw *redraw);

bool redraw_holds(const struct redraw *redraw);

/* Appends the lines that were held back. */
void redraw_settle(struct redraw *redraw, struct buf *out);

#endif
