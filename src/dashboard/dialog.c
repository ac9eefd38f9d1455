/* The boxes that ask or explain. */
#include "atlas/base/alloc.h"
#include "atlas/base/cells.h"
#include "dashboard/draw.h"
#include "dashboard/keys.h"

#define TEXT_MAX_WIDTH 66
#define PADDING 3 /* on each side, the frame included */

struct dialog {
	const char *title;
	const char *footer;
	int key_width;
	struct dialog_row {
		const char *key;
		char *text;
		bool chosen;
	} * rows;
	size_t count;
};

static void
dialog_free(struct dialog *dialog)
{
	for (size_t i = 0; i < dialog->count; i++)
		free(dialog->rows[i].text);
	free(dialog->rows);
}

static int
inner_width(void)
{
	int room = screen_width() - 2 * PADDING;

	return room < TEXT_MAX_WIDTH ? room : TEXT_MAX_WIDTH;
}

/* Adds text beside a key, or with key NULL across the box, wrapped. */
static void
add(struct dialog *dialog, const char *key, const char *text, bool chosen)
{
	int width = inner_width() - (key != NULL ? dialog->key_width : 0);
	struct span lines = span_of(text), rest = SPAN("");

	do {
		if (rest.len == 0)
			span_split(&lines, '\n', &rest);

		struct span row = cells_wrap(&rest, width);
		*array_push(dialog->rows, dialog->count) = (struct dialog_row){
			key, xstrndup(row.data, row.len), chosen};
		key = key != NULL ? "" : NULL;
	} while (rest.len > 0 || lines.len > 0);
}

static void
fill_help(struct dialog *dialog)
{
	*dialog = (struct dialog){
		.title = "Keys", .footer = "Esc closes", .key_width = 15};
	for (const struct binding *row = bindings; row->run != NULL; row++)
		if (row->help != NULL)
			add(dialog, row->shown, row->help, false);
}

static void
fill_actions(const struct dashboard *dashboard, struct dialog *dialog)
{
	json_t *action;
	size_t index;

	*dialog = (struct dialog){
		.title = "Actions",
		.footer = "its key or Enter runs one, Esc closes",
		.key_width = 3};
	json_array_foreach(dashboard->model.actions, index, action)
		add(dialog, json_get_string(action, "key"),
		    json_get_string(action, "label"),
		    index == dashboard->action);
}

static void
fill_confirm(const struct dashboard *dashboard, struct dialog *dialog)
{
	json_t *action =
		json_array_get(dashboard->model.actions, dashboard->action);
	auto_buf struct buf question = {0};

	*dialog = (struct dialog){.title = json_get_string(action, "label"),
	                          .key_width = 3};
	buf_puts(&question, action_question(action));
	draw_mask(dashboard, &question);
	add(dialog, NULL, buf_string(&question), false);
	add(dialog, NULL, "", false);
	add(dialog, "y", "Yes, run it", false);
	add(dialog, "n", "No", false);
}

static void
fill_quit(struct dialog *dialog)
{
	*dialog = (struct dialog){
		.title = "Quit", .footer = "Esc goes back", .key_width = 3};
	add(dialog, "d", "Detach: the services keep running", false);
	add(dialog, "s", "Stop everything", false);
}

static int
measure(const struct dialog *dialog)
{
	int widest = cells_width(span_of(dialog->title));

	if (dialog->footer != NULL && (int)strlen(dialog->footer) > widest)
		widest = (int)strlen(dialog->footer);
	for (size_t i = 0; i < dialog->count; i++) {
		const struct dialog_row *row = &dialog->rows[i];
		int width = cells_width(span_of(row->text)) +
		            (row->key != NULL ? dialog->key_width : 0);

		widest = width > widest ? width : widest;
	}
	return (widest < inner_width() ? widest : inner_width()) + 2 * PADDING;
}

/* Draws both sides and what fills the row, and returns a pen for the inside. */
static struct pen
draw_frame(struct pen pen, enum glyph left, const char *filling,
           enum glyph right)
{
	struct pen inside = {pen.y, pen.x + PADDING, pen.end - PADDING};

	pen_text(&pen, STYLE_KEY, screen_glyph(left));
	pen_right(&pen, STYLE_KEY, screen_glyph(right));
	pen_fill(&pen, STYLE_KEY, filling);
	return inside;
}

static void
draw_edge(struct pen pen, enum glyph left, enum glyph right, enum style style,
          const char *text)
{
	pen = draw_frame(pen, left, screen_glyph(GLYPH_ACROSS), right);
	if (text == NULL)
		return;

	auto_free char *padded = xasprintf(" %s ", text);
	pen.x--;
	pen.end++;
	pen_text(&pen, style, padded);
}

static void
draw_row(const struct dialog *dialog, struct pen pen, int index)
{
	pen = draw_frame(pen, GLYPH_DOWN, " ", GLYPH_DOWN);
	if (index < 0 || (size_t)index >= dialog->count)
		return;

	const struct dialog_row *row = &dialog->rows[index];
	if (row->chosen)
		pen_text(&(struct pen){pen.y, pen.x - 2, pen.x}, STYLE_KEY,
		         screen_glyph(GLYPH_CURSOR));
	if (row->key != NULL) {
		struct pen key = pen_field(&pen, dialog->key_width);

		pen_text(&key, STYLE_KEY, row->key);
	}
	pen_text(&pen, row->chosen ? STYLE_STRONG : STYLE_PLAIN, row->text);
}

/* Keeps the first row shown within bounds, and a chosen row in sight. */
static int
first_shown(const struct dialog *dialog, int top, int rows)
{
	for (int i = 0; i < (int)dialog->count; i++)
		if (dialog->rows[i].chosen && (i < top || i >= top + rows))
			top = i < top ? i : i + 1 - rows;
	if (top > (int)dialog->count - rows)
		top = (int)dialog->count - rows;
	return top > 0 ? top : 0;
}

static void
draw_box(struct dashboard *dashboard, const struct dialog *dialog)
{
	int width = measure(dialog), count = (int)dialog->count;
	int rows = count < screen_height() - 2 ? count : screen_height() - 2;
	int blank = rows + 4 <= screen_height();
	int top = first_shown(dialog, dashboard->dialog_top, rows);
	struct pen pen = {.y = (screen_height() - rows - 2) / 2 - blank,
	                  .x = (screen_width() - width) / 2};

	dashboard->dialog_top = top;
	pen.end = pen.x + width;
	draw_edge(pen, GLYPH_TOP_LEFT, GLYPH_TOP_RIGHT, STYLE_STRONG,
	          dialog->title);
	for (int i = -blank; i < rows + blank; i++) {
		pen.y++;
		draw_row(dialog, pen, top + i);
	}
	pen.y++;
	draw_edge(pen, GLYPH_BOTTOM_LEFT, GLYPH_BOTTOM_RIGHT, STYLE_FAINT,
	          top + rows < count ? "Down shows more" : dialog->footer);
}

void
draw_dialog(struct dashboard *dashboard)
{
	CLEANUP(dialog_free) struct dialog dialog = {0};

	switch (dashboard->mode) {
	case MODE_WATCH:
	case MODE_FIND:
		return;
	case MODE_HELP:
		fill_help(&dialog);
		break;
	case MODE_ACTIONS:
		fill_actions(dashboard, &dialog);
		break;
	case MODE_CONFIRM:
		fill_confirm(dashboard, &dialog);
		break;
	case MODE_QUIT:
		fill_quit(&dialog);
		break;
	}
	draw_box(dashboard, &dialog);
}
