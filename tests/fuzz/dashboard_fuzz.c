/* The subscribe stream and the audit log, as far as the rows of the pane. */
#include "atlas/base/cells.h"
#include "atlas/status/summary.h"
#include "dashboard/audit_tail.h"
#include "dashboard/dashboard_model.h"
#include "dashboard/view.h"

#include "fuzz.h"

static void
check_printable(struct span text)
{
	while (text.len > 0) {
		wchar_t glyph = cells_next(&text).glyph;

		REQUIRE(glyph == 0 || (glyph >= ' ' && glyph <= '~') ||
		        glyph >= 0xa0);
	}
}

static void
check_pane(struct view *view)
{
	int above;

	for (struct pane_line *entry = view_top(view, &above); entry != NULL;
	     entry = view_step(view, entry, NEWER))
		for (struct span text = view_text(view, entry); text.len > 0;) {
			struct span row = view_row(view, &text);

			REQUIRE(row.len > 0 && cells_width(row) <= view->width);
			check_printable(row);
		}
}

static void
check_rows(const struct scrollback *scrollback)
{
	auto_buf struct buf text = {0};

	for (size_t i = 0; i < scrollback->source_count; i++)
		for (enum column column = 0; column < USUAL_COLUMNS; column++)
			summary_cell(&scrollback->sources[i]->status, column, 1,
			             &text);
	check_printable(buf_span(&text));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool ready;
	auto_error struct error err = {0};
	struct span rest = {(const char *)data, size}, line;
	struct audit_event event = {0};
	struct dashboard_model model;
	struct view view = {
		.scrollback = &model.scrollback, .width = 12, .height = 4};

	ready = ready || cells_init();
	model_init(&model);
	/* A line's length picks what the user does after it. */
	while (span_split(&rest, '\n', &line)) {
		if (line.len == 0)
			model_expect_snapshot(&model);
		else if (!audit_tail_parse(line, model.actions, &event))
			model_take(&model, line, &err);
		scrollback_judge(&model.scrollback);
		view.threshold = line.len % 5 == 0 ? LEVEL_WARN : LEVEL_NONE;
		view_scroll(&view, line.len % 2 == 0 ? OLDER : NEWER,
		            (int)(line.len % 7));
	}
	scrollback_merge(&model.scrollback);
	check_pane(&view);
	view_oldest(&view);
	check_pane(&view);
	check_rows(&model.scrollback);
	view_free(&view);
	model_free(&model);
	buf_free(&event.text);
	return 0;
}
