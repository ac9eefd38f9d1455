/* Which rows of the scrollback the log pane shows. */
#ifndef ATLAS_DASHBOARD_VIEW_H
#define ATLAS_DASHBOARD_VIEW_H

#include "dashboard/scrollback.h"

enum direction {
	OLDER,
	NEWER,
};

/*
 * The pane's last row belongs to scrollback->anchor; while that is NULL the
 * pane follows the newest line.
 */
struct view {
	struct scrollback *scrollback;
	struct pane_source *source; /* NULL for all */
	enum level threshold;
	bool unwrapped;
	bool unmasked;
	int width; /* of the text, in cells */
	int height;
	int hidden; /* rows of the anchor that are below the pane */
	char *query;
	struct pattern *pattern;
	struct pattern_matcher *matcher;
	bool gave_up; /* on the last match */
	struct buf masked;
	struct buf window; /* a line, after those that it is masked by */
};

void view_free(struct view *view);

/* The next line in view. From NULL, the newest if OLDER, else the oldest. */
struct pane_line *view_step(const struct view *view, struct pane_line *from,
                            enum direction direction);

/* A line's text as it is shown, valid until the next call on the view. */
struct span view_text(struct view *view, const struct pane_line *entry);

/* Takes the first row off what is left of such a text. */
struct span view_row(const struct view *view, struct span *text);

/* The line at the top of the pane or NULL, and how many rows of it are above.
 */
struct pane_line *view_top(struct view *view, int *above);

void view_show(struct view *view, struct pane_source *source);
void view_scroll(struct view *view, enum direction direction, int rows);
void view_oldest(struct view *view);
void view_follow(struct view *view, bool follow);

/* Sets what to find: text or a /regex/, in any case. Empty is nothing. */
bool view_search(struct view *view, struct span query, struct error *err);

/* The first match in text that starts at from or later; empty if none. */
struct span view_match(struct view *view, struct span text, size_t from);

/* Moves to the next line with a match. If there is none, err stays unset. */
bool view_find(struct view *view, enum direction direction, struct error *err);

#endif
