/* The log pane, and the rule above it that says what it shows. */
#include "atlas/base/alloc.h"
#include "atlas/base/cells.h"
#include "dashboard/draw.h"

#include <inttypes.h>

#define NAME_MAX_WIDTH 14
#define NOTE_MAX_ROWS 3

static const char *
name_of(const struct pane_source *source)
{
	if (source == NULL)
		return "all";
	return source->kind == SOURCE_AUDIT ? "audit" : source_label(source);
}

static void
add_tag(struct pen *pen, enum style style, const char *text)
{
	auto_free char *padded = xasprintf(" %s ", text);

	if (cells_width(span_of(padded)) >= pen->end - pen->x)
		return;
	pen_right(pen, style, padded);
	pen_right(pen, STYLE_FAINT, screen_glyph(GLYPH_ACROSS));
}

static void
draw_tags(const struct dashboard *dashboard, struct pen *pen)
{
	const struct view *view = &dashboard->view;
	auto_free char *skipped = xasprintf("%" PRIu64 " lines skipped",
	                                    dashboard->model.skipped);

	if (view->scrollback->anchor == NULL)
		add_tag(pen, STYLE_FAINT, "following");
	else
		add_tag(pen, STYLE_WARN, "paused: f follows");
	if (view->threshold == LEVEL_WARN)
		add_tag(pen, STYLE_WARN, "warnings and errors");
	if (view->threshold == LEVEL_ERROR)
		add_tag(pen, STYLE_BAD, "errors only");
	if (view->unmasked)
		add_tag(pen, STYLE_WARN, "secrets shown");
	if (view->query != NULL) {
		auto_free char *query = xasprintf(
			"find: %.*s",
			SPAN_ARGS(cells_fit(span_of(view->query), 20)));

		add_tag(pen, STYLE_KEY, query);
	}
	if (dashboard->model.skipped > 0)
		add_tag(pen, STYLE_FAINT, skipped);
}

static void
draw_rule(const struct dashboard *dashboard, int y)
{
	struct pen pen = {.y = y, .end = screen_width()};
	const char *across = screen_glyph(GLYPH_ACROSS);

	pen_text(&pen, STYLE_FAINT, across);
	pen_right(&pen, STYLE_FAINT, across);
	pen.x++;
	pen_span(&pen, STYLE_STRONG,
	         cells_fit(span_of(name_of(dashboard->view.source)),
	                   pen.end / 3));
	pen.x++;
	draw_tags(dashboard, &pen);
	pen_fill(&pen, STYLE_FAINT, across);
}

/* The whole of a note that the table may have cut. Returns the rows it took. */
static int
draw_note(const struct dashboard *dashboard, int y, int most)
{
	const struct pane_source *source = dashboard->view.source;
	auto_buf struct buf note = {0};
	int rows = 0;

	if (source == NULL)
		return 0;
	summary_cell(&source->status, COLUMN_NOTE, 0, &note);
	draw_mask(dashboard, &note);
	if (cells_width(buf_span(&note)) <= dashboard->note_width)
		return 0;
	for (struct span rest = buf_span(&note); rest.len > 0 && rows < most;) {
		struct pen pen = {y + rows++, 1, screen_width() - 1};

		pen_span(&pen, draw_tone(summary_tone(&source->status)).style,
		         cells_wrap(&rest, pen.end - pen.x));
	}
	return rows;
}

static int
name_width(const struct dashboard *dashboard)
{
	const struct scrollback *scrollback = &dashboard->model.scrollback;
	int widest = 0, most = screen_width() / 6;

	if (dashboard->view.source != NULL)
		return 0;
	most = most < NAME_MAX_WIDTH ? most : NAME_MAX_WIDTH;
	for (size_t i = 0; i < scrollback->source_count; i++) {
		const struct pane_source *source = scrollback->sources[i];
		int width =
			cells_width(cells_fit(span_of(name_of(source)), most));

		if (source->bytes > 0 && width > widest)
			widest = width;
	}
	return widest;
}

/* Everything left of the text. entry is NULL on a line's further rows. */
static void
draw_margin(const struct dashboard *dashboard, struct pen *pen, int names,
            const struct pane_line *entry)
{
	struct pen time =
		pen_field(pen, dashboard->no_times ? 0 : LINE_STAMP_LEN);
	struct pen name = pen_field(pen, names);

	if (entry != NULL) {
		pen_span(&time, STYLE_FAINT, entry_raw(entry));
		pen_text(&name, draw_source_style(entry->source),
		         name_of(entry->source));
	}
	pen->x += names > 0;

	/* No output of a service can pass for a remark. */
	struct pen bar = pen_field(pen, 2);
	bool remark = entry != NULL && entry->remark;
	pen_text(&bar, remark ? STYLE_KEY : STYLE_FAINT,
	         screen_glyph(remark ? GLYPH_REMARK : GLYPH_DOWN));
}

static enum style
style_of(const struct pane_line *entry)
{
	switch (entry->level) {
	case LEVEL_ERROR:
		return STYLE_BAD;
	case LEVEL_WARN:
		return STYLE_WARN;
	case LEVEL_DEBUG:
		return STYLE_FAINT;
	case LEVEL_INFO:
	case LEVEL_NONE:
		break;
	}
	if (entry->source->kind == SOURCE_AUDIT)
		return STYLE_AGENT;
	return entry->remark ? STYLE_FAINT : STYLE_PLAIN;
}

/* A line that is being drawn, and the first match that is not yet behind. */
struct drawn_line {
	const struct pane_line *entry;
	struct span text;
	struct span match;
};

static void
draw_row(struct view *view, struct pen *pen, struct drawn_line *line,
         struct span row)
{
	enum style marked = line->entry == view->scrollback->found
	                            ? STYLE_FOUND
	                            : STYLE_MATCH;

	while (row.len > 0) {
		while (line->match.len > 0 && span_end(line->match) <= row.data)
			line->match =
				view_match(view, line->text,
			                   (size_t)(span_end(line->match) -
			                            line->text.data));

		bool inside = line->match.data <= row.data;
		const char *end =
			inside ? span_end(line->match) : line->match.data;
		struct span part = span_between(
			row.data, end < span_end(row) ? end : span_end(row));

		pen_span(pen, inside ? marked : style_of(line->entry), part);
		row = span_skip(row, part.len);
	}
}

/* The part of a line that is not wrapped which falls within the pane. */
static struct span
pan_row(const struct dashboard *dashboard, struct pen *pen, struct span row)
{
	row = span_skip(row, cells_fit(row, dashboard->pan).len);
	if (cells_fit(row, pen->end - pen->x).len < row.len)
		pen_right(pen, STYLE_FAINT, screen_glyph(GLYPH_CUT));
	return cells_fit(row, pen->end - pen->x);
}

/* Draws from y, which is above top for rows out of sight. Returns the next y.
 */
static int
draw_entry(struct dashboard *dashboard, const struct pane_line *entry, int y,
           int top, int names)
{
	struct view *view = &dashboard->view;
	struct drawn_line line = {.entry = entry,
	                          .text = view_text(view, entry)};
	struct span rest = line.text;
	int first = y > top ? y : top;

	line.match = view_match(view, line.text, 0);
	do {
		struct pen pen = {.y = y, .x = 1, .end = screen_width()};
		struct span row = view_row(view, &rest);

		if (y < top)
			continue;
		draw_margin(dashboard, &pen, names, y == first ? entry : NULL);
		draw_row(view, &pen, &line,
		         view->unwrapped ? pan_row(dashboard, &pen, row) : row);
	} while (++y < top + view->height && rest.len > 0);
	return y;
}

static void
draw_empty(const struct view *view, int y)
{
	struct pen pen = {.y = y, .x = 1, .end = screen_width()};
	const char *text = "No output yet.";

	if (view->threshold > LEVEL_NONE)
		text = "No line at this level. Esc shows them all.";
	else if (view->source != NULL && view->source->kind == SOURCE_AUDIT)
		text = "Nobody has started, stopped or run anything yet.";
	pen_text(&pen, STYLE_FAINT, text);
}

void
draw_pane(struct dashboard *dashboard, int y, int rows)
{
	struct view *view = &dashboard->view;
	int end = y + rows, names = name_width(dashboard), above;
	struct pen margin = {.x = 1}; /* has no room, so it only measures */

	draw_rule(dashboard, y++);
	y += draw_note(dashboard, y,
	               rows > 2 * NOTE_MAX_ROWS ? NOTE_MAX_ROWS : 0);
	draw_margin(dashboard, &margin, names, NULL);
	view->width = screen_width() - margin.x;
	view->height = end - y;

	struct pane_line *entry = view_top(view, &above);
	if (entry == NULL)
		draw_empty(view, y);
	for (int at = y - above; entry != NULL && at < end;) {
		at = draw_entry(dashboard, entry, at, y, names);
		entry = view_step(view, entry, NEWER);
	}
}
