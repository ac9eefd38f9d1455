#include "dashboard/scrollback.h"
#include "atlas/base/alloc.h"
#include "atlas/log/trace.h"

/* How far before new lines their error may have begun. */
#define JUDGE_CONTEXT (TRACE_MARGIN / 2)

static size_t
entry_bytes(const struct pane_line *entry)
{
	return sizeof(*entry) + entry->len;
}

void
scrollback_init(struct scrollback *scrollback)
{
	*scrollback = (struct scrollback){0};
	TAILQ_INIT(&scrollback->all);
}

static void
forget_oldest(struct scrollback *scrollback, struct pane_source *source)
{
	struct pane_line *entry = TAILQ_FIRST(&source->entries);

	if (scrollback->anchor == entry)
		scrollback->anchor = TAILQ_NEXT(entry, in_source);
	if (scrollback->found == entry)
		scrollback->found = NULL;
	TAILQ_REMOVE(&source->entries, entry, in_source);
	TAILQ_REMOVE(&scrollback->all, entry, in_all);
	source->bytes -= entry_bytes(entry);
	scrollback->bytes -= entry_bytes(entry);
	free(entry);
}

void
scrollback_free(struct scrollback *scrollback)
{
	for (size_t i = 0; i < scrollback->source_count; i++) {
		struct pane_source *source = scrollback->sources[i];

		while (source->bytes > 0)
			forget_oldest(scrollback, source);
		json_decref(source->status.source);
		free(source->name);
		free(source);
	}
	scrollback_init(scrollback);
}

struct pane_source *
scrollback_source(struct scrollback *scrollback, struct span name)
{
	name.len = strnlen(name.data, name.len);
	for (size_t i = 0; i < scrollback->source_count; i++)
		if (span_is(name, scrollback->sources[i]->name))
			return scrollback->sources[i];
	if (scrollback->source_count == SCROLLBACK_SOURCES_MAX)
		return NULL;

	struct pane_source *source = xmalloc(sizeof(*source));
	*source = (struct pane_source){.name = xstrndup(name.data, name.len),
	                               .index = scrollback->source_count,
	                               .kind = SOURCE_OTHER};
	source->status = service_status_make(STATUS_OF_SERVICE, source->name);
	TAILQ_INIT(&source->entries);
	scrollback->sources[scrollback->source_count++] = source;
	return source;
}

/* Drops the oldest eighth of the largest source. */
static void
evict(struct scrollback *scrollback)
{
	struct pane_source *largest = scrollback->sources[0];

	for (size_t i = 1; i < scrollback->source_count; i++)
		if (scrollback->sources[i]->bytes > largest->bytes)
			largest = scrollback->sources[i];
	for (size_t keep = largest->bytes - largest->bytes / 8 - 1;
	     largest->bytes > keep;)
		forget_oldest(scrollback, largest);
}

void
scrollback_add(struct scrollback *scrollback, struct pane_source *source,
               struct new_line line)
{
	size_t len = line.text.len < SCROLLBACK_LINE_MAX ? line.text.len
	                                                 : SCROLLBACK_LINE_MAX;
	struct pane_line *entry =
		xmalloc(sizeof(*entry) + LINE_PREFIX_LEN + len);
	char *text = entry->raw + LINE_PREFIX_LEN;

	*entry = (struct pane_line){.source = source,
	                            .wall_ms = line.wall_ms,
	                            .level = line.level,
	                            .remark = line.remark,
	                            .len = (uint16_t)(LINE_PREFIX_LEN + len)};
	line_prefix(entry->raw, line.wall_ms, line.stream);
	memcpy(text, line.text.data, len);
	for (char *at = text;
	     (at = memchr(at, '\n', (size_t)(text + len - at))) != NULL;)
		*at = ' ';
	TAILQ_INSERT_TAIL(&source->entries, entry, in_source);
	TAILQ_INSERT_TAIL(&scrollback->all, entry, in_all);
	source->unjudged++;
	source->bytes += entry_bytes(entry);
	scrollback->bytes += entry_bytes(entry);
	while (scrollback->bytes > SCROLLBACK_BYTES)
		evict(scrollback);
}

static const struct pane_line *
output_before(const struct pane_source *source, const struct pane_line *entry)
{
	do
		entry = entry != NULL ? TAILQ_PREV(entry, entries, in_source)
		                      : TAILQ_LAST(&source->entries, entries);
	while (entry != NULL && entry->remark);
	return entry;
}

static bool
is_complete(const struct pane_source *source, const struct pane_source *recent,
            int64_t gap_ms)
{
	const struct pane_line *own = NULL, *entry = NULL, *older;

	while ((older = output_before(recent, entry)) != NULL) {
		entry = older;
		own = output_before(source, own);
		if (own == NULL || own->len != entry->len ||
		    memcmp(own->raw + LINE_STAMP_LEN,
		           entry->raw + LINE_STAMP_LEN,
		           entry->len - LINE_STAMP_LEN) != 0)
			return false;
	}
	return own == NULL || own->wall_ms < gap_ms ||
	       output_before(source, own) == NULL;
}

void
scrollback_repair(struct scrollback *scrollback,
                  const struct scrollback *recent, int64_t gap_ms)
{
	for (size_t i = 0; i < recent->source_count; i++) {
		const struct pane_source *from = recent->sources[i];
		struct pane_source *source =
			scrollback_source(scrollback, span_of(from->name));
		const struct pane_line *entry;

		if (source == NULL || is_complete(source, from, gap_ms))
			continue;
		while (source->bytes > 0)
			forget_oldest(scrollback, source);
		TAILQ_FOREACH(entry, &from->entries, in_source) {
			struct line line = line_parse(entry_raw(entry));

			scrollback_add(
				scrollback, source,
				(struct new_line){.text = line.text,
			                          .wall_ms = entry->wall_ms,
			                          .stream = line.stream,
			                          .remark = entry->remark});
		}
	}
}

struct sort_key {
	struct pane_line *entry;
	int64_t wall_ms; /* never before that of the source's previous line */
	size_t order;
};

static int
compare_keys(const void *left, const void *right)
{
	const struct sort_key *a = left, *b = right;

	if (a->wall_ms != b->wall_ms)
		return a->wall_ms < b->wall_ms ? -1 : 1;
	return COMPARE(a->order, b->order);
}

void
scrollback_merge(struct scrollback *scrollback)
{
	auto_free int64_t *latest =
		xcalloc(scrollback->source_count + 1, sizeof(*latest));
	auto_free struct sort_key *keys = NULL;
	struct pane_line *entry;
	size_t count = 0;

	TAILQ_FOREACH(entry, &scrollback->all, in_all) {
		int64_t *time = &latest[entry->source->index];

		*time = entry->wall_ms > *time ? entry->wall_ms : *time;
		struct sort_key key = {entry, *time, count};
		*array_push(keys, count) = key;
	}
	if (count == 0)
		return;
	qsort(keys, count, sizeof(*keys), compare_keys);
	TAILQ_INIT(&scrollback->all);
	for (size_t i = 0; i < count; i++)
		TAILQ_INSERT_TAIL(&scrollback->all, keys[i].entry, in_all);
}

/* Remarks are left out of the window in which traces are sought. */
static size_t
window_len(const struct pane_line *entry)
{
	return entry->remark ? 0 : (size_t)entry->len + 1;
}

/* Gives a trace's lines its level. Its head is that entry. */
static void
spread_level(const struct trace *trace, struct pane_line *entry)
{
	size_t offset = trace->head;

	while (offset > trace->start) {
		entry = TAILQ_PREV(entry, entries, in_source);
		offset -= window_len(entry);
	}
	for (; offset < trace->end; entry = TAILQ_NEXT(entry, in_source)) {
		if (!entry->remark && entry->level < trace->level &&
		    trace_holds(trace, entry_raw(entry)))
			entry->level = trace->level;
		offset += window_len(entry);
	}
}

/* Judges each new line alone, and returns the first that the window needs. */
static struct pane_line *
judge_lines(struct pane_source *source)
{
	struct pane_line *first = NULL, *entry;
	size_t context = 0;

	TAILQ_FOREACH_REVERSE(entry, &source->entries, entries, in_source) {
		if (source->unjudged > 0 && !entry->remark)
			entry->level = level_of(
				span_skip(entry_raw(entry), LINE_PREFIX_LEN));
		if (source->unjudged > 0)
			source->unjudged--;
		else if ((context += entry->len) > JUDGE_CONTEXT)
			break;
		first = entry;
	}
	source->unjudged = 0;
	return first;
}

static void
judge_source(struct pane_source *source)
{
	struct pane_line *first = judge_lines(source), *entry;
	auto_buf struct buf window = {0};
	struct trace trace;
	size_t offset = 0;

	for (entry = first; entry != NULL; entry = TAILQ_NEXT(entry, in_source))
		if (!entry->remark) {
			buf_add(&window, entry_raw(entry));
			buf_putc(&window, '\n');
		}

	struct trace_finder finder = {.window = buf_span(&window),
	                              .threshold = LEVEL_WARN};
	for (entry = first; entry != NULL;
	     entry = TAILQ_NEXT(entry, in_source)) {
		if (!entry->remark && entry->level >= LEVEL_WARN &&
		    trace_find(&finder, offset, &trace))
			spread_level(&trace, entry);
		offset += window_len(entry);
	}
}

void
scrollback_judge(struct scrollback *scrollback)
{
	for (size_t i = 0; i < scrollback->source_count; i++)
		if (scrollback->sources[i]->unjudged > 0)
			judge_source(scrollback->sources[i]);
}
