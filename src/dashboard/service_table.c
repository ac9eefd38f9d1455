/* The services, the tunnel and the actions that have run, a row each. */
#include "dashboard/service_table.h"
#include "atlas/base/alloc.h"
#include "atlas/base/cells.h"
#include "atlas/base/clock.h"
#include "dashboard/draw.h"

#define NAME_TITLE (column_styles[COLUMN_NAME].title)
#define NAME_MAX_WIDTH 24
#define MARGIN 4 /* for the cursor and the item's digit */
#define GAP 2

/* The note keeps this much room; the columns that matter least give way. */
#define NOTE_MIN_WIDTH 16

static const int column_widths[USUAL_COLUMNS] = {
	[COLUMN_STATE] = 11, [COLUMN_PORT] = 5, [COLUMN_UPTIME] = 7,
	[COLUMN_MEMORY] = 7, [COLUMN_CPU] = 4,
};

static const enum column first_to_go[] = {COLUMN_CPU, COLUMN_MEMORY,
                                          COLUMN_UPTIME, COLUMN_PORT};

struct table_columns {
	int name;
	int widths[USUAL_COLUMNS]; /* 0 for one that is left out */
};

struct service_table
table_of(const struct dashboard *dashboard)
{
	const struct scrollback *scrollback = &dashboard->model.scrollback;
	struct service_table table = {.count = 1};

	for (enum source_kind kind = 0; kind <= SOURCE_ACTION; kind++)
		for (size_t i = 0; i < scrollback->source_count; i++)
			if (scrollback->sources[i]->kind == kind)
				table.items[table.count++] =
					scrollback->sources[i];
	while (table.chosen < table.count &&
	       table.items[table.chosen] != dashboard->view.source)
		table.chosen++;
	return table;
}

static struct table_columns
fit_columns(const struct service_table *table)
{
	struct table_columns columns = {.name = (int)strlen(NAME_TITLE)};
	int room = screen_width() - 1 - MARGIN;

	for (size_t i = 1; i < table->count; i++) {
		int width = cells_width(
			cells_fit(span_of(source_label(table->items[i])),
		                  NAME_MAX_WIDTH));

		columns.name = width > columns.name ? width : columns.name;
	}
	columns.name = columns.name < room / 3 ? columns.name : room / 3;
	room -= columns.name + GAP;
	for (enum column column = 0; column < COLUMN_NOTE; column++)
		room -= (columns.widths[column] = column_widths[column]) + GAP;
	for (size_t i = 0; i < ARRAY_LEN(first_to_go) && room < NOTE_MIN_WIDTH;
	     i++) {
		room += columns.widths[first_to_go[i]] + GAP;
		columns.widths[first_to_go[i]] = 0;
	}
	columns.widths[COLUMN_NOTE] = room;
	return columns;
}

static void
put_cell(struct pen *pen, const struct table_columns *columns,
         enum column column, enum style style, const char *text)
{
	if (columns->widths[column] <= 0)
		return;
	pen->x += GAP;

	struct pen field = pen_field(pen, columns->widths[column]);
	(column_styles[column].numeric ? pen_right : pen_text)(&field, style,
	                                                       text);
}

static void
draw_titles(const struct table_columns *columns, int y)
{
	struct pen pen = {.y = y, .x = MARGIN, .end = screen_width()};
	struct pen name = pen_field(&pen, columns->name);

	pen_text(&name, STYLE_FAINT, NAME_TITLE);
	for (enum column column = 0; column < USUAL_COLUMNS; column++)
		put_cell(&pen, columns, column, STYLE_FAINT,
		         column_styles[column].title);
}

static void
draw_cells(struct dashboard *dashboard, struct pen *pen,
           const struct table_columns *columns,
           const struct pane_source *source)
{
	struct tone_look look = draw_tone(summary_tone(&source->status));
	int64_t age_s = (clock_steady_ms() - source->status_ms) / 1000;

	for (enum column column = 0; column < USUAL_COLUMNS; column++) {
		auto_buf struct buf text = {0};
		enum style style = STYLE_PLAIN;

		if (column == COLUMN_STATE)
			buf_printf(&text, "%s ", screen_glyph(look.glyph));
		summary_cell(&source->status, column, age_s, &text);
		if (column == COLUMN_NOTE)
			draw_mask(dashboard, &text);
		if (column == COLUMN_STATE || column == COLUMN_NOTE)
			style = look.style;
		if (column == COLUMN_NOTE && style == STYLE_GOOD)
			style = STYLE_FAINT;
		put_cell(pen, columns, column, style, buf_string(&text));
	}
}

static void
draw_item(struct dashboard *dashboard, const struct service_table *table,
          size_t index, const struct table_columns *columns, int y)
{
	const struct pane_source *source = table->items[index];
	struct pen pen = {.y = y, .end = screen_width()};
	bool chosen = index == table->chosen;
	const char digit[] = {' ', (char)(index <= 9 ? '0' + index : ' '), ' ',
	                      '\0'};

	pen_text(&pen, STYLE_KEY, chosen ? screen_glyph(GLYPH_CURSOR) : " ");
	pen_text(&pen, chosen ? STYLE_KEY : STYLE_FAINT, digit);

	struct pen name = pen_field(&pen, columns->name);
	pen_text(&name, chosen ? STYLE_STRONG : draw_source_style(source),
	         source != NULL ? source_label(source) : "all");
	if (source != NULL)
		draw_cells(dashboard, &pen, columns, source);
}

/* Scrolls as little as keeps the chosen item in sight. */
static size_t
first_shown(const struct service_table *table, size_t top, size_t rows)
{
	if (table->chosen < top)
		top = table->chosen;
	if (table->chosen < table->count && table->chosen >= top + rows)
		top = table->chosen + 1 - rows;
	return top + rows > table->count ? table->count - rows : top;
}

int
draw_table(struct dashboard *dashboard, int y, int most)
{
	struct service_table table = table_of(dashboard);
	struct table_columns columns = fit_columns(&table);
	bool whole = table.count < (size_t)most;
	size_t rows = whole ? table.count : (size_t)most - 2;

	dashboard->table_rows = (int)rows;
	dashboard->note_width = columns.widths[COLUMN_NOTE];
	dashboard->table_top = first_shown(&table, dashboard->table_top, rows);
	draw_titles(&columns, y++);
	for (size_t i = 0; i < rows; i++)
		draw_item(dashboard, &table, dashboard->table_top + i, &columns,
		          y++);
	if (whole)
		return (int)rows + 1;

	struct pen pen = {.y = y, .x = MARGIN, .end = screen_width()};
	auto_free char *rest =
		xasprintf("%zu above, %zu below", dashboard->table_top,
	                  table.count - dashboard->table_top - rows);
	pen_text(&pen, STYLE_FAINT, rest);
	return most;
}
