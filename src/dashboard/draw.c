/* The layout, with the lines above and below the table and the pane. */
#include "dashboard/draw.h"
#include "atlas/base/alloc.h"
#include "atlas/base/cells.h"
#include "atlas/base/clock.h"
#include "atlas/log/mask_by_shape.h"
#include "dashboard/keys.h"

#define MIN_WIDTH 30
#define MIN_HEIGHT 6
#define TABLE_MIN_ROWS 3

/* For this long, what an agent did stands out. */
#define RECENT_S 60

struct tone_look
draw_tone(enum tone tone)
{
	static const struct tone_look looks[] = {
		[TONE_IDLE] = {GLYPH_IDLE, STYLE_FAINT},
		[TONE_GOOD] = {GLYPH_GOOD, STYLE_GOOD},
		[TONE_BUSY] = {GLYPH_BUSY, STYLE_WARN},
		[TONE_BAD] = {GLYPH_BAD, STYLE_BAD},
	};

	return looks[tone];
}

enum style
draw_source_style(const struct pane_source *source)
{
	if (source == NULL || source->kind == SOURCE_OTHER)
		return STYLE_PLAIN;
	if (source->kind == SOURCE_AUDIT)
		return STYLE_AGENT;
	return (enum style)(STYLE_SOURCE + source->index % STYLE_SOURCES);
}

void
draw_mask(const struct dashboard *dashboard, struct buf *text)
{
	struct buf masked = {0};

	if (dashboard->view.unmasked)
		return;
	mask_text(&masked, buf_span(text));
	buf_free(text);
	*text = masked;
}

static void
draw_counts(const struct scrollback *scrollback, struct pen *pen)
{
	static const struct {
		enum tone tone;
		const char *word;
	} order[] = {{TONE_IDLE, "idle"},
	             {TONE_BAD, "failed"},
	             {TONE_BUSY, "not ready"},
	             {TONE_GOOD, "running"}};
	size_t counts[ARRAY_LEN(order)] = {0};

	for (size_t i = 0; i < scrollback->source_count; i++)
		if (scrollback->sources[i]->kind == SOURCE_SERVICE)
			counts[summary_tone(&scrollback->sources[i]->status)]++;
	for (size_t i = 0; i < ARRAY_LEN(order); i++) {
		struct tone_look look = draw_tone(order[i].tone);
		size_t count = counts[order[i].tone];
		auto_free char *text =
			xasprintf("  %s %zu %s", screen_glyph(look.glyph),
		                  count, order[i].word);

		if (count > 0 &&
		    cells_width(span_of(text)) <= pen->end - pen->x)
			pen_right(pen, look.style, text);
	}
}

static void
draw_title(const struct dashboard_model *model)
{
	struct pen pen = {.end = screen_width() - 1};

	pen_text(&pen, STYLE_BADGE, " atlas ");
	pen.x++;
	if (!model->live) {
		pen_text(&pen, STYLE_FAINT, "waiting for " PROGRAM " dev");
		return;
	}
	pen_span(&pen, STYLE_STRONG,
	         cells_fit(span_of(model->project), pen.end / 3));
	pen.x += 2;
	draw_counts(&model->scrollback, &pen);
	if (!model->started)
		pen_text(&pen, STYLE_WARN, "preparing");
}

static void
draw_audit_event(const struct dashboard *dashboard, struct pen *pen)
{
	const struct audit_event *event = &dashboard->audit.agent;
	int64_t age_s = (clock_wall_ms() - event->wall_ms) / 1000;
	enum style style = event->refused ? STYLE_WARN : STYLE_AGENT;
	auto_buf struct buf age = {0}, text = {0};

	buf_puts(&age, ", ");
	summary_duration(age_s, &age);
	buf_puts(&age, " ago ");
	buf_printf(&text, " %.*s", SPAN_ARGS(event->text));
	draw_mask(dashboard, &text);
	pen->end -= (int)age.len;
	pen_text(pen, age_s < RECENT_S ? style : STYLE_FAINT,
	         buf_string(&text));
	pen->end += (int)age.len;
	pen_text(pen, STYLE_FAINT, buf_string(&age));
}

/* The rule below the pane, with the last thing that an agent did. */
static void
draw_agent(const struct dashboard *dashboard, int y)
{
	struct pen pen = {.y = y, .end = screen_width()};

	pen_text(&pen, STYLE_FAINT, screen_glyph(GLYPH_ACROSS));
	if (dashboard->audit.agent.text.len > 0)
		draw_audit_event(dashboard, &pen);
	pen_fill(&pen, STYLE_FAINT, screen_glyph(GLYPH_ACROSS));
}

/* Writes nothing unless all of it fits. */
static void
add_hint(struct pen *pen, const char *key, const char *meaning)
{
	if (cells_width(span_of(key)) + 1 + cells_width(span_of(meaning)) >
	    pen->end - pen->x)
		return;
	pen_text(pen, STYLE_KEY, key);
	pen->x++;
	pen_text(pen, STYLE_FAINT, meaning);
	pen->x += 2;
}

static void
draw_hints(const struct dashboard *dashboard, struct pen *pen)
{
	const struct pane_source *source = dashboard->view.source;
	json_t *action;
	size_t index;

	add_hint(pen, "?", "help");
	add_hint(pen, "q", "quit");
	if (source != NULL && source->kind == SOURCE_SERVICE) {
		add_hint(pen, "r", "restart");
		add_hint(pen, "s", "start");
		add_hint(pen, "S", "stop");
		add_hint(pen, "Enter", "type");
	} else {
		add_hint(pen, "Tab", "select");
	}
	if (dashboard->view.query != NULL)
		add_hint(pen, "n N", "older, newer");
	else
		add_hint(pen, "/", "find");
	add_hint(pen, "L", "level");
	if (json_array_size(dashboard->model.actions) > 0)
		add_hint(pen, ":", "actions");
	json_array_foreach(dashboard->model.actions, index, action)
		if (keys_can_run(action))
			add_hint(pen, json_get_string(action, "key"),
			         json_get_string(action, "label"));
}

static void
draw_prompt(const struct dashboard *dashboard, struct pen *pen)
{
	struct span typed = buf_span(&dashboard->typed);

	pen_text(pen, STYLE_KEY, "find: ");
	for (int excess = cells_width(typed) + 1 - (pen->end - pen->x);
	     excess > 0 && typed.len > 0;)
		excess -= cells_next(&typed).width;
	pen_span(pen, STYLE_PLAIN, typed);
	pen_text(pen, STYLE_MATCH, " ");
	if (typed.len == 0)
		pen_text(pen, STYLE_FAINT, " text or /regex/, then Enter");
}

static void
draw_footer(const struct dashboard *dashboard, int y)
{
	struct pen pen = {.y = y, .x = 1, .end = screen_width() - 1};
	auto_buf struct buf notice = {0};

	if (dashboard->mode == MODE_FIND) {
		draw_prompt(dashboard, &pen);
	} else if (clock_steady_ms() < dashboard->notice_until_ms) {
		buf_puts(&notice, dashboard->notice);
		draw_mask(dashboard, &notice);
		pen_text(&pen, dashboard->notice_style, buf_string(&notice));
	} else {
		draw_hints(dashboard, &pen);
	}
}

static void
draw_parts(struct dashboard *dashboard)
{
	int y = 1, end = screen_height() - 1;
	int table_most = (end - y - 1) / 2;

	draw_title(&dashboard->model);
	draw_footer(dashboard, end);
	draw_agent(dashboard, --end);
	if (!dashboard->zoomed && table_most >= TABLE_MIN_ROWS)
		y += draw_table(dashboard, y, table_most);
	draw_pane(dashboard, y, end - y);
	draw_dialog(dashboard);
}

void
draw_dashboard(struct dashboard *dashboard)
{
	struct pen pen = {.end = screen_width()};

	scrollback_judge(&dashboard->model.scrollback);
	dashboard->table_rows = dashboard->note_width = 0;
	screen_clear();
	if (screen_width() >= MIN_WIDTH && screen_height() >= MIN_HEIGHT)
		draw_parts(dashboard);
	else
		pen_text(&pen, STYLE_WARN, "too small; D detaches");
	screen_show();
}
