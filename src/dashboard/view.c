#include "dashboard/view.h"
#include "atlas/base/alloc.h"
#include "atlas/base/cells.h"
#include "atlas/base/clock.h"
#include "atlas/log/mask_by_shape.h"
#include "atlas/log/pattern.h"

/* How long one search may take, before keys work again. */
#define FIND_MS 2000

static void
forget_query(struct view *view)
{
	free(steal(&view->query));
	pattern_matcher_free(steal(&view->matcher));
	pattern_free(steal(&view->pattern));
}

void
view_free(struct view *view)
{
	forget_query(view);
	buf_free(&view->masked);
	buf_free(&view->window);
}

static struct pane_line *
neighbour(const struct view *view, struct pane_line *from,
          enum direction direction)
{
	struct entries *list = view->source != NULL ? &view->source->entries
	                                            : &view->scrollback->all;

	if (from == NULL)
		return direction == OLDER ? TAILQ_LAST(list, entries)
		                          : TAILQ_FIRST(list);
	if (view->source != NULL)
		return direction == OLDER ? TAILQ_PREV(from, entries, in_source)
		                          : TAILQ_NEXT(from, in_source);
	return direction == OLDER ? TAILQ_PREV(from, entries, in_all)
	                          : TAILQ_NEXT(from, in_all);
}

struct pane_line *
view_step(const struct view *view, struct pane_line *from,
          enum direction direction)
{
	do
		from = neighbour(view, from, direction);
	while (from != NULL && from->level < view->threshold);
	return from;
}

static struct span
mask_in_context(struct view *view, const struct pane_line *entry)
{
	const struct pane_line *at = entry, *older;
	struct buf *window = &view->window;

	for (size_t len = 0;
	     len < MASK_CONTEXT &&
	     (older = TAILQ_PREV(at, entries, in_source)) != NULL;
	     at = older)
		len += older->len;
	for (window->len = 0; at != entry; at = TAILQ_NEXT(at, in_source)) {
		buf_add(window, entry_raw(at));
		buf_putc(window, '\n');
	}
	buf_add(window, entry_raw(entry));
	return mask_line_in(
		buf_span(window),
		span_skip(buf_span(window), window->len - entry->len),
		&view->masked);
}

/* A private key's last line may be too short to be known by its own shape. */
static bool
may_end_key(struct view *view, const struct pane_line *entry)
{
	const struct pane_line *older = TAILQ_PREV(entry, entries, in_source);

	return older != NULL && entry->len < older->len &&
	       mask_line(entry_raw(older), &view->masked).data != older->raw;
}

struct span
view_text(struct view *view, const struct pane_line *entry)
{
	struct span text = entry_raw(entry);

	if (!view->unmasked)
		text = mask_needs_context(text) || may_end_key(view, entry)
		               ? mask_in_context(view, entry)
		               : mask_line(text, &view->masked);
	return span_skip(text, LINE_PREFIX_LEN);
}

struct span
view_row(const struct view *view, struct span *text)
{
	struct span whole = *text;

	if (!view->unwrapped)
		return cells_wrap(text, view->width);
	*text = span_skip(whole, whole.len);
	return whole;
}

/* How many rows the line has up to the one that holds the byte at offset. */
static int
rows_through(struct view *view, const struct pane_line *entry, size_t offset)
{
	struct span text = view_text(view, entry);
	size_t done = 0;
	int rows = 0;

	do {
		done += view_row(view, &text).len;
		rows++;
	} while (text.len > 0 && done <= offset);
	return rows;
}

static int
rows_of(struct view *view, const struct pane_line *entry)
{
	return rows_through(view, entry, SIZE_MAX);
}

struct view_position {
	struct pane_line *entry; /* NULL if no line is in view */
	int below;               /* how many of its rows follow */
};

/* The pane's last row. The filter or the width may have changed since. */
static struct view_position
bottom(struct view *view)
{
	struct pane_line *anchor = view->scrollback->anchor;

	if (anchor == NULL || anchor->level < view->threshold) {
		struct pane_line *older = view_step(view, anchor, OLDER);

		return (struct view_position){
			older != NULL ? older : view_step(view, anchor, NEWER),
			0};
	}
	int rows = rows_of(view, anchor);
	return (struct view_position){anchor, view->hidden < rows ? view->hidden
	                                                          : rows - 1};
}

/* Moves by that many rows, and returns how many of them there were not. */
static int
move(struct view *view, struct view_position *at, enum direction direction,
     int rows)
{
	while (at->entry != NULL) {
		int room = direction == NEWER
		                   ? at->below
		                   : rows_of(view, at->entry) - 1 - at->below;
		int step = rows < room ? rows : room;

		at->below += direction == NEWER ? -step : step;
		rows -= step;

		struct pane_line *next =
			rows > 0 ? view_step(view, at->entry, direction) : NULL;
		if (next == NULL)
			break;
		*at = (struct view_position){
			next, direction == NEWER ? rows_of(view, next) - 1 : 0};
		rows--;
	}
	return rows;
}

static void
hold(struct view *view, struct view_position at)
{
	view->scrollback->anchor = at.entry;
	view->hidden = at.below;
}

struct pane_line *
view_top(struct view *view, int *above)
{
	struct view_position top = bottom(view);

	move(view, &top, OLDER, view->height - 1);
	*above = top.entry != NULL ? rows_of(view, top.entry) - 1 - top.below
	                           : 0;
	return top.entry;
}

/* The pane's last row as it is drawn: near the oldest line, it stays full. */
static struct view_position
drawn_bottom(struct view *view)
{
	struct view_position at = bottom(view);

	move(view, &at, OLDER, view->height - 1);
	move(view, &at, NEWER, view->height - 1);
	return at;
}

void
view_follow(struct view *view, bool follow)
{
	view->scrollback->found = NULL;
	hold(view, follow ? (struct view_position){0} : drawn_bottom(view));
}

void
view_show(struct view *view, struct pane_source *source)
{
	view->source = source;
	view_follow(view, true);
}

void
view_scroll(struct view *view, enum direction direction, int rows)
{
	struct view_position at = drawn_bottom(view);

	move(view, &at, direction, rows);
	hold(view, at);
	at = drawn_bottom(view);
	view->scrollback->found = NULL;
	if (move(view, &at, NEWER, 1) > 0)
		view_follow(view, true);
}

void
view_oldest(struct view *view)
{
	struct pane_line *oldest = view_step(view, NULL, NEWER);

	if (oldest == NULL)
		return;
	hold(view, (struct view_position){oldest, rows_of(view, oldest) - 1});
	view_scroll(view, OLDER, 0);
}

bool
view_search(struct view *view, struct span query, struct error *err)
{
	forget_query(view);
	view->scrollback->found = NULL;
	if (query.len == 0)
		return true;
	if ((view->pattern = pattern_new(query, err)) == NULL)
		return false;
	view->matcher = pattern_matcher_new(view->pattern, NULL);
	view->query = xstrndup(query.data, query.len);
	return true;
}

struct span
view_match(struct view *view, struct span text, size_t from)
{
	auto_error struct error err = {0};
	struct span match =
		view->matcher != NULL
			? pattern_find(view->matcher, text, from, &err)
			: span_skip(text, text.len);

	view->gave_up = err.text != NULL;
	return match;
}

/* Holds the pane with the row of a match in its middle. */
static void
centre(struct view *view, struct pane_line *entry, size_t offset)
{
	struct view_position at = {entry,
	                           rows_of(view, entry) -
	                                   rows_through(view, entry, offset)};

	move(view, &at, NEWER, view->height / 2);
	hold(view, at);
	view->scrollback->found = entry;
}

bool
view_find(struct view *view, enum direction direction, struct error *err)
{
	struct pane_line *entry = view->scrollback->found;
	int64_t deadline = clock_steady_ms() + FIND_MS;
	int above;

	if (entry != NULL)
		entry = view_step(view, entry, direction);
	else if (direction == OLDER)
		entry = drawn_bottom(view).entry;
	else
		entry = view_top(view, &above);
	for (; entry != NULL; entry = view_step(view, entry, direction)) {
		struct span text = view_text(view, entry);
		struct span match = view_match(view, text, 0);

		if (match.len > 0) {
			centre(view, entry, (size_t)(match.data - text.data));
			return true;
		}
		if (view->gave_up || clock_steady_ms() > deadline)
			return error_set(err, "the search takes too long; try "
			                      "a simpler pattern");
	}
	return false;
}
