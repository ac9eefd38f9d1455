/* Paints the dashboard, top to bottom. */
#ifndef ATLAS_DASHBOARD_DRAW_H
#define ATLAS_DASHBOARD_DRAW_H

#include "atlas/status/summary.h"
#include "dashboard/dashboard.h"

void draw_dashboard(struct dashboard *dashboard);

/* The parts, each in its own file. The table returns how many rows it took. */
int draw_table(struct dashboard *dashboard, int y, int most);
void draw_pane(struct dashboard *dashboard, int y, int rows);
void draw_dialog(struct dashboard *dashboard);

struct tone_look {
	enum glyph glyph;
	enum style style;
};

struct tone_look draw_tone(enum tone tone);

/* The colour of a name. source may be NULL. */
enum style draw_source_style(const struct pane_source *source);

/* Masks the secrets in text, unless the user has asked to see them. */
void draw_mask(const struct dashboard *dashboard, struct buf *text);

#endif
