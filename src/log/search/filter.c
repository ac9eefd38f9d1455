#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/mask_by_shape.h"
#include "log/index/grams.h"
#include "log/level/signature.h"
#include "log/search/filter_run.h"
#include "log/search/prefilter.h"
#include "log/search/regex_dfa.h"
#include "log/search/where.h"

#include <pthread.h>

/* So many bytes show whether a way of ruling lines out is worth its cost. */
#define TRIAL_BYTES ((size_t)256 << 10)

struct filter {
	struct filter_terms terms;
	struct pattern *pattern, *exclude;
	struct where *where;
	struct gram_query *grams;
	/* A line has to pass them all. */
	struct prefilter *prefilters[LITERAL_SETS_MAX];
	size_t prefilter_count;
	struct deadline deadline;
};

struct filter_state {
	const struct filter *filter;
	struct pattern_matcher *matcher, *excluder;
	size_t lead; /* the prefilter that last skipped furthest */
	struct buf scratch;

	/* In blocks that need no masking, a DFA can stand in for the literals.
	 */
	enum {
		DFA_UNTRIED,
		DFA_IN_USE,
		DFA_USELESS
	} dfa_use;
	struct regex_dfa *dfa;
	size_t passed,
		refused; /* bytes of lines: all, and those matched in vain */
};

/* Planning one takes longer than most scans, so it is kept for good. */
static void
add_level_prefilter(struct filter *filter)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct prefilter *prefilters[LEVEL_ERROR + 1];

	pthread_mutex_lock(&lock);
	if (prefilters[filter->terms.level] == NULL) {
		struct needles needles = level_needles(filter->terms.level);

		prefilters[filter->terms.level] = prefilter_new(&needles);
	}
	filter->prefilters[filter->prefilter_count++] =
		prefilters[filter->terms.level];
	pthread_mutex_unlock(&lock);
}

static void
add_pattern_prefilters(struct filter *filter)
{
	struct span regex = pattern_regex(filter->pattern);
	struct literals literals = regex_literals(regex);

	filter->grams = gram_query_new(&literals);
	for (size_t i = 0; i < literals.count; i++)
		filter->prefilters[filter->prefilter_count++] =
			prefilter_new(&literals.sets[i]);
}

/* Without a query, the conditions give one that narrows the search. */
static bool
compile_terms(struct filter *filter, const struct filter_terms *terms,
              struct error *err)
{
	if (terms->where != NULL &&
	    (filter->where = where_new(span_of(terms->where), err)) == NULL)
		return false;
	if (terms->exclude != NULL &&
	    (filter->exclude = pattern_new(span_of(terms->exclude), err)) ==
	            NULL)
		return error_reword(err, "exclude: %s", err->text);

	struct span query = terms->query != NULL ? span_of(terms->query)
	                    : filter->where != NULL
	                            ? where_literal(filter->where)
	                            : SPAN("");
	return (terms->query == NULL && query.len == 0) ||
	       (filter->pattern = pattern_new(query, err)) != NULL;
}

struct deadline
filter_deadline(const struct filter_terms *terms)
{
	int64_t began_ms =
		terms->began_ms != 0 ? terms->began_ms : clock_steady_ms();

	return (struct deadline){.steady_ms = began_ms + FILTER_SECONDS * 1000,
	                         .cancelled = terms->cancelled};
}

struct filter *
filter_new(const struct filter_terms *terms, struct error *err)
{
	struct filter *filter = xmalloc(sizeof(*filter));
	*filter = (struct filter){
		.terms = *terms,
		.deadline = filter_deadline(terms),
	};
	filter->terms.query = filter->terms.where = filter->terms.exclude =
		NULL;
	if (!compile_terms(filter, terms, err)) {
		filter_free(filter);
		return NULL;
	}
	filter->terms.merged &= filter_is_plain(filter);
	/* A trace may match outside its head, so only its level is sought. */
	if (filter->terms.level != LEVEL_NONE)
		add_level_prefilter(filter);
	else if (filter->pattern != NULL)
		add_pattern_prefilters(filter);
	return filter;
}

void
filter_free(struct filter *filter)
{
	if (filter == NULL)
		return;
	for (size_t i = 0;
	     i < filter->prefilter_count && filter->terms.level == LEVEL_NONE;
	     i++)
		prefilter_free(filter->prefilters[i]);
	pattern_free(filter->pattern);
	pattern_free(filter->exclude);
	where_free(filter->where);
	gram_query_free(filter->grams);
	free(filter);
}

const struct filter_terms *
filter_terms_of(const struct filter *filter)
{
	return &filter->terms;
}

bool
filter_is_plain(const struct filter *filter)
{
	return filter->pattern == NULL && filter->where == NULL &&
	       filter->exclude == NULL;
}

struct gram_query *
filter_grams(const struct filter *filter)
{
	return filter->grams;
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
	if (filter->exclude != NULL)
		state->excluder =
			pattern_matcher_new(filter->exclude, &filter->deadline);
	return state;
}

void
filter_state_free(struct filter_state *state)
{
	if (state == NULL)
		return;
	pattern_matcher_free(state->matcher);
	pattern_matcher_free(state->excluder);
	buf_free(&state->scratch);
	free(state->dfa);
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
	enum level least = state->filter->terms.level;

	for (;;) {
		struct span rest = lines = pass_prefilters(state, lines);

		if (least == LEVEL_NONE || lines.len == 0)
			return lines;
		/* Parsers get a copy, which cannot change under them. */
		state->scratch.len = 0;
		buf_add(&state->scratch, log_take_line(&rest));
		if (level_of(line_parse(buf_span(&state->scratch)).text) >=
		    least)
			return lines;
		lines = rest;
	}
}

static bool
has_literals(const struct filter *filter, struct span line)
{
	for (size_t i = 0;
	     i < filter->prefilter_count && filter->terms.level == LEVEL_NONE;
	     i++)
		if (prefilter_find(filter->prefilters[i], line) == NULL)
			return false;
	return true;
}

static struct span
as_shown(struct filter_state *state, const struct filter_input *input,
         struct span raw)
{
	return state->filter->terms.unmasked || input->no_secrets
	               ? raw
	               : mask_line_in(input->view->bytes, raw, &state->scratch);
}

/*
 * Whether a pattern matches, fails or takes long must tell nothing of a secret.
 * So it sees only the masked line, and is not run on one that came this far
 * because of literals inside the secret.
 */
static bool
line_matches(struct filter_state *state, const struct filter_input *input,
             struct span raw, struct error *err)
{
	const struct where *where = state->filter->where;
	bool raw_first = where != NULL && where_ignores_masks(where);

	if (state->matcher == NULL && where == NULL)
		return true;
	if (raw_first && !where_matches(where, line_parse(raw).text))
		return false;

	struct span line = as_shown(state, input, raw);
	bool same = line.data == raw.data;

	return (same || has_literals(state->filter, line)) &&
	       (state->matcher == NULL ||
	        pattern_matches(state->matcher, line, err)) &&
	       (where == NULL || (raw_first && same) ||
	        where_matches(where, line_parse(line).text));
}

static bool
is_excluded(struct filter_state *state, const struct filter_input *input,
            struct span raw, struct error *err)
{
	return state->excluder != NULL &&
	       pattern_matches(state->excluder, as_shown(state, input, raw),
	                       err);
}

static bool
trace_matches(struct filter_state *state, const struct filter_input *input,
              struct span window, const struct trace *trace, struct error *err)
{
	struct span rest = {window.data + trace->start,
	                    trace->end - trace->start};
	bool matches = false;

	while (rest.len > 0 && err->text == NULL &&
	       (!matches || state->excluder != NULL)) {
		struct span line = log_take_line(&rest);

		if (!trace_holds(trace, line))
			continue;
		if (is_excluded(state, input, line, err))
			return false;
		matches = matches || line_matches(state, input, line, err);
	}
	return matches;
}

/* Takes the first of the lines off, and adds any trace that it is the head of.
 */
static void
take_trace(struct filter_state *state, const struct filter_input *input,
           struct trace_finder *finder, struct span *lines,
           struct findings *found, struct error *err)
{
	size_t base = log_view_offset(input->view, finder->window.data);
	size_t head = (size_t)(lines->data - finder->window.data);
	struct log_finding finding = {.count = 1, .first = base + head};
	struct trace *trace = &finding.trace;

	log_take_line(lines);
	if (!trace_find(finder, head, trace) ||
	    !trace_matches(state, input, finder->window, trace, err))
		return;
	if (state->filter->terms.signatures)
		finding.signature = trace_signature(finder->window, trace);
	trace->start += base;
	trace->head += base;
	trace->cause += base;
	trace->end += base;
	findings_add(found, &finding);
}

/* Tries the DFA if most lines reach the matcher, and drops it if they still do.
 */
static void
review_dfa(struct filter_state *state)
{
	if (state->passed < TRIAL_BYTES || state->dfa_use == DFA_USELESS)
		return;
	if (state->refused > state->passed / 2) {
		if (state->dfa_use == DFA_UNTRIED)
			state->dfa = regex_dfa_new(
				pattern_regex(state->filter->pattern));
		state->dfa_use =
			state->dfa_use == DFA_UNTRIED && state->dfa != NULL
				? DFA_IN_USE
				: DFA_USELESS;
	}
	state->passed = state->refused = 0;
}

static void
take_lines(struct filter_state *state, const struct filter_input *input,
           struct span lines, struct findings *found, struct error *err)
{
	bool raw = state->matcher != NULL &&
	           (input->no_secrets || state->filter->terms.unmasked);
	bool by_dfa = raw && state->dfa_use == DFA_IN_USE;

	state->passed += raw ? lines.len : 0;
	while (err->text == NULL &&
	       (lines = by_dfa ? regex_dfa_skip(state->dfa, lines)
	                       : pass_prefilters(state, lines))
	                       .len > 0) {
		size_t start = log_view_offset(input->view, lines.data);
		struct span line = log_take_line(&lines);
		struct log_finding finding = finding_of_line(
			start, log_view_offset(input->view, lines.data));

		if (!line_matches(state, input, line, err))
			state->refused += raw ? line.len : 0;
		else if (!is_excluded(state, input, line, err))
			findings_add(found, &finding);
	}
	review_dfa(state);
}

bool
filter_run(struct filter_state *state, const struct filter_input *input,
           struct findings *found, struct error *err)
{
	struct log_view *view = input->view;
	struct trace_finder finder = {.threshold = state->filter->terms.level};
	struct span lines =
		filter_skip(state, log_read_lines(input->log, view, input->from,
	                                          input->to));

	if (lines.len == 0)
		return true;

	/* Only now is it worth reading what lies around them. */
	size_t from = log_view_offset(view, lines.data);
	size_t margin = finder.threshold != LEVEL_NONE ? TRACE_MARGIN : 0;
	size_t before = margin + (input->no_secrets ? 0 : MASK_CONTEXT);

	finder.window = log_read_lines(input->log, view,
	                               from > before ? from - before : 0,
	                               input->to + margin);
	finder.window = log_lines_within(
		finder.window, log_view_offset(view, finder.window.data),
		input->floor, SIZE_MAX);
	lines = log_lines_within(finder.window,
	                         log_view_offset(view, finder.window.data),
	                         from, input->to);
	if (finder.threshold == LEVEL_NONE)
		take_lines(state, input, lines, found, err);
	else
		while (err->text == NULL &&
		       (lines = pass_prefilters(state, lines)).len > 0)
			take_trace(state, input, &finder, &lines, found, err);
	return err->text == NULL;
}
