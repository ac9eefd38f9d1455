#include "atlas/log/filter.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/mask_by_shape.h"
#include "log/search/prefilter.h"
#include "log/search/regex_literals.h"

#include <pthread.h>

struct filter {
	enum level level;
	bool unmasked;
	struct pattern *pattern;
	struct prefilter
		*prefilters[LITERAL_SETS_MAX]; /* a line has to pass them all */
	size_t prefilter_count;
	struct deadline deadline;
	struct buf key;
};

struct filter_state {
	const struct filter *filter;
	struct pattern_matcher *matcher;
	size_t lead; /* the prefilter that last skipped furthest */
	struct log_view view;
	struct buf scratch;
};

/* Planning one takes longer than most scans, so it is kept for good. */
static void
add_level_prefilter(struct filter *filter)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct prefilter *prefilters[LEVEL_ERROR + 1];

	pthread_mutex_lock(&lock);
	if (prefilters[filter->level] == NULL) {
		struct needles needles = level_needles(filter->level);

		prefilters[filter->level] = prefilter_new(&needles);
	}
	filter->prefilters[filter->prefilter_count++] =
		prefilters[filter->level];
	pthread_mutex_unlock(&lock);
	buf_printf(&filter->key, "level %s", level_name(filter->level));
}

static void
add_pattern_prefilters(struct filter *filter)
{
	struct span regex = pattern_regex(filter->pattern);
	struct literals literals = regex_literals(regex);

	for (size_t i = 0; i < literals.count; i++)
		filter->prefilters[filter->prefilter_count++] =
			prefilter_new(&literals.sets[i]);
	buf_puts(&filter->key, filter->unmasked ? "raw " : "masked ");
	buf_add(&filter->key, regex);
}

struct filter *
filter_new(const struct filter_terms *terms, struct error *err)
{
	struct pattern *pattern = NULL;

	if (terms->query != NULL &&
	    (pattern = pattern_new(span_of(terms->query), err)) == NULL)
		return NULL;

	struct filter *filter = xmalloc(sizeof(*filter));
	*filter = (struct filter){
		.level = terms->level,
		.unmasked = terms->unmasked,
		.pattern = pattern,
		.deadline = {.steady_ms =
	                             clock_steady_ms() + FILTER_SECONDS * 1000,
	                     .cancelled = terms->cancelled},
	};
	/* A trace may match outside its head, so only its level is sought. */
	if (filter->level != LEVEL_NONE)
		add_level_prefilter(filter);
	else if (pattern != NULL)
		add_pattern_prefilters(filter);
	return filter;
}

void
filter_free(struct filter *filter)
{
	if (filter == NULL)
		return;
	for (size_t i = 0;
	     i < filter->prefilter_count && filter->level == LEVEL_NONE; i++)
		prefilter_free(filter->prefilters[i]);
	pattern_free(filter->pattern);
	buf_free(&filter->key);
	free(filter);
}

struct span
filter_key(const struct filter *filter)
{
	return buf_span(&filter->key);
}

bool
filter_in_time(const struct filter *filter, struct error *err)
{
	return deadline_check(&filter->deadline, err);
}

struct filter_state *
filter_state_new(const struct filter *filter)
{
	struct filter_state *state = xmalloc(sizeof(*state));

	*state = (struct filter_state){.filter = filter};
	if (filter->pattern != NULL)
		state->matcher =
			pattern_matcher_new(filter->pattern, &filter->deadline);
	return state;
}

void
filter_state_free(struct filter_state *state)
{
	if (state == NULL)
		return;
	pattern_matcher_free(state->matcher);
	buf_free(&state->view.memory);
	buf_free(&state->scratch);
	free(state);
}

/*
 * The prefilters take turns to skip to their next line until all agree on one,
 * so most of the way is covered by whichever is rarest in this log.
 */
static struct span
pass_prefilters(struct filter_state *state, struct span lines)
{
	const struct filter *filter = state->filter;
	size_t turn = state->lead;

	for (size_t agreed = 0; agreed < filter->prefilter_count; agreed++) {
		const char *found =
			prefilter_find(filter->prefilters[turn], lines);

		if (found == NULL) {
			state->lead = turn;
			return span_skip(lines, lines.len);
		}

		const char *end =
			memrchr(lines.data, '\n', (size_t)(found - lines.data));
		if (end != NULL) {
			lines = span_between(end + 1, span_end(lines));
			agreed = 0;
		}
		turn = turn + 1 < filter->prefilter_count ? turn + 1 : 0;
	}
	return lines;
}

struct span
filter_skip(struct filter_state *state, struct span lines)
{
	enum level least = state->filter->level;

	for (;;) {
		struct span rest = lines = pass_prefilters(state, lines);

		if (least == LEVEL_NONE || lines.len == 0)
			return lines;
		if (level_of(line_parse(log_take_line(&rest)).text) >= least)
			return lines;
		lines = rest;
	}
}

static bool
has_literals(const struct filter *filter, struct span line)
{
	for (size_t i = 0;
	     i < filter->prefilter_count && filter->level == LEVEL_NONE; i++)
		if (prefilter_find(filter->prefilters[i], line) == NULL)
			return false;
	return true;
}

/*
 * Whether a pattern matches, fails or takes long must tell nothing of a secret.
 * So it sees only the masked line, and is not run on one that came this far
 * because of literals inside the secret.
 */
static bool
line_matches(struct filter_state *state, struct span raw, struct error *err)
{
	struct span line = raw;

	if (state->matcher == NULL)
		return true;
	if (!state->filter->unmasked)
		line = mask_line_in(state->view.bytes, raw, &state->scratch);
	return (line.data == raw.data || has_literals(state->filter, line)) &&
	       pattern_matches(state->matcher, line, err);
}

static bool
trace_matches(struct filter_state *state, struct span window,
              const struct trace *trace, struct error *err)
{
	struct span rest = {window.data + trace->start,
	                    trace->end - trace->start};

	while (rest.len > 0 && err->text == NULL) {
		struct span line = log_take_line(&rest);

		if (trace_holds(trace, line) && line_matches(state, line, err))
			return true;
	}
	return false;
}

/* Takes the first of the lines off, and says whether the filter takes it. */
static bool
take(struct filter_state *state, struct trace_finder *finder,
     struct span *lines, struct trace *trace, struct error *err)
{
	size_t head = (size_t)(lines->data - finder->window.data);
	struct span line = log_take_line(lines);

	if (finder->threshold != LEVEL_NONE)
		return trace_find(finder, head, trace) &&
		       trace_matches(state, finder->window, trace, err);
	*trace = (struct trace){
		.start = head,
		.head = head,
		.cause = head,
		.end = (size_t)(lines->data - finder->window.data)};
	return line_matches(state, line, err);
}

bool
filter_each(struct filter_state *state, struct log_file *log, size_t from,
            size_t to, filter_found_fn *found, void *arg, struct error *err)
{
	struct log_view *view = &state->view;
	struct trace_finder finder = {.threshold = state->filter->level};
	size_t margin = finder.threshold != LEVEL_NONE ? TRACE_MARGIN : 0;
	size_t before = margin + (state->matcher != NULL ? MASK_CONTEXT : 0);

	finder.window = log_read_lines(
		log, view, from > before ? from - before : 0, to + margin);

	size_t base = log_view_offset(view, finder.window.data);
	struct span lines = log_lines_within(finder.window, base, from, to);

	while ((lines = pass_prefilters(state, lines)).len > 0) {
		struct trace trace;

		if (take(state, &finder, &lines, &trace, err)) {
			trace.start += base;
			trace.head += base;
			trace.cause += base;
			trace.end += base;
			if (!found(&trace, arg))
				break;
		}
		if (err->text != NULL)
			return false;
	}
	return true;
}

static bool
note_first(const struct trace *trace, void *any)
{
	(void)trace;
	*(bool *)any = true;
	return false;
}

bool
filter_may_take(struct filter_state *state, struct log_file *log, size_t from,
                size_t to, struct error *err)
{
	bool any = state->filter->level != LEVEL_NONE;

	return any ||
	       !filter_each(state, log, from, to, note_first, &any, err) || any;
}
