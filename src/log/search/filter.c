#include "atlas/log/filter.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/mask_by_shape.h"
#include "log/search/cacheline.h"
#include "log/search/prefilter.h"
#include "log/search/regex_literals.h"

#include <pthread.h>

struct filter {
	enum level level;
	bool unmasked;
	struct pattern *pattern;
	struct sieve *sieves[CLUES_MAX]; /* a line has to pass them all */
	size_t sieve_count;
	struct deadline deadline;
	struct buf key;
};

struct sifter {
	const struct filter *filter;
	struct pattern_matcher *matcher;
	size_t lead; /* the sieve that last skipped furthest */
	struct log_view view;
	struct buf scratch;
};

/* Planning one takes longer than most scans, so it is kept for good. */
static void
add_level_sieve(struct filter *filter)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct sieve *sieves[LEVEL_ERROR + 1];

	pthread_mutex_lock(&lock);
	if (sieves[filter->level] == NULL) {
		struct needles needles = level_needles(filter->level);

		sieves[filter->level] = sieve_new(&needles);
	}
	filter->sieves[filter->sieve_count++] = sieves[filter->level];
	pthread_mutex_unlock(&lock);
	buf_printf(&filter->key, "level %s", level_name(filter->level));
}

static void
add_pattern_sieves(struct filter *filter)
{
	struct span regex = pattern_regex(filter->pattern);
	struct clues clues = clues_of(regex);

	for (size_t i = 0; i < clues.count; i++)
		filter->sieves[filter->sieve_count++] =
			sieve_new(&clues.sets[i]);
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
	/* A record's match need not be in its head, so a level sieves alone. */
	if (filter->level != LEVEL_NONE)
		add_level_sieve(filter);
	else if (pattern != NULL)
		add_pattern_sieves(filter);
	return filter;
}

void
filter_free(struct filter *filter)
{
	if (filter == NULL)
		return;
	for (size_t i = 0;
	     i < filter->sieve_count && filter->level == LEVEL_NONE; i++)
		sieve_free(filter->sieves[i]);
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

struct sifter *
sifter_new(const struct filter *filter)
{
	struct sifter *sifter = alloc_apart(sizeof(*sifter));

	*sifter = (struct sifter){.filter = filter};
	if (filter->pattern != NULL)
		sifter->matcher =
			pattern_matcher_new(filter->pattern, &filter->deadline);
	return sifter;
}

void
sifter_free(struct sifter *sifter)
{
	if (sifter == NULL)
		return;
	pattern_matcher_free(sifter->matcher);
	buf_free(&sifter->view.memory);
	buf_free(&sifter->scratch);
	free(sifter);
}

/*
 * The sieves take turns to skip to their next line until all agree on one, so
 * most of the way is covered by whichever is rarest in this log.
 */
static struct span
pass_sieves(struct sifter *sifter, struct span lines)
{
	const struct filter *filter = sifter->filter;
	size_t turn = sifter->lead;

	for (size_t agreed = 0; agreed < filter->sieve_count; agreed++) {
		const char *found = sieve_find(filter->sieves[turn], lines);

		if (found == NULL) {
			sifter->lead = turn;
			return span_skip(lines, lines.len);
		}

		const char *end =
			memrchr(lines.data, '\n', (size_t)(found - lines.data));
		if (end != NULL) {
			lines = span_between(end + 1, span_end(lines));
			agreed = 0;
		}
		turn = turn + 1 < filter->sieve_count ? turn + 1 : 0;
	}
	return lines;
}

static struct span
skim(struct sifter *sifter, struct span lines)
{
	enum level least = sifter->filter->level;

	for (;;) {
		struct span rest = lines = pass_sieves(sifter, lines);

		if (least == LEVEL_NONE || lines.len == 0)
			return lines;
		/* Parsers get a copy, which cannot change under them. */
		sifter->scratch.len = 0;
		buf_add(&sifter->scratch, log_take_line(&rest));
		if (level_of(line_parse(buf_span(&sifter->scratch)).text) >=
		    least)
			return lines;
		lines = rest;
	}
}

struct span
sifter_skim(struct sifter *sifter, struct span lines, struct span bytes,
            size_t *newlines)
{
	const struct sieve *sieve = sifter->filter->sieves[sifter->lead];

	if (sieve != NULL && sieve_sweeps(sieve))
		return sieve_sweep(sieve, bytes, newlines) ? skim(sifter, lines)
		                                           : SPAN("");
	/* The slower pass goes first, to hide the wait for memory. */
	lines = skim(sifter, lines);
	*newlines = sieve_count_newlines(bytes);
	return lines;
}

static bool
has_clues(const struct filter *filter, struct span line)
{
	for (size_t i = 0;
	     i < filter->sieve_count && filter->level == LEVEL_NONE; i++)
		if (sieve_find(filter->sieves[i], line) == NULL)
			return false;
	return true;
}

/*
 * Whether a pattern matches, fails or takes long must tell nothing of a secret.
 * So it sees only the masked line, and is not run on one that came this far
 * because of clues inside the secret.
 */
static bool
line_matches(struct sifter *sifter, struct span raw, struct error *err)
{
	struct span line = raw;

	if (sifter->matcher == NULL)
		return true;
	if (!sifter->filter->unmasked)
		line = mask_line_in(sifter->view.bytes, raw, &sifter->scratch);
	return (line.data == raw.data || has_clues(sifter->filter, line)) &&
	       pattern_matches(sifter->matcher, line, err);
}

static bool
record_matches(struct sifter *sifter, struct span window,
               const struct record *record, struct error *err)
{
	struct span rest = {window.data + record->start,
	                    record->end - record->start};

	while (rest.len > 0 && err->text == NULL) {
		struct span line = log_take_line(&rest);

		if (record_holds(record, line) &&
		    line_matches(sifter, line, err))
			return true;
	}
	return false;
}

/* Takes the first of the lines off, and says whether the filter takes it. */
static bool
take(struct sifter *sifter, struct record_finder *finder, struct span *lines,
     struct record *record, struct error *err)
{
	size_t head = (size_t)(lines->data - finder->window.data);
	struct span line = log_take_line(lines);

	if (finder->threshold != LEVEL_NONE)
		return record_find(finder, head, record) &&
		       record_matches(sifter, finder->window, record, err);
	*record = (struct record){
		.start = head,
		.head = head,
		.cause = head,
		.end = (size_t)(lines->data - finder->window.data)};
	return line_matches(sifter, line, err);
}

bool
sifter_sift(struct sifter *sifter, struct log_file *log, size_t from, size_t to,
            sifter_found_fn *found, void *arg, struct error *err)
{
	struct log_view *view = &sifter->view;
	struct record_finder finder = {.threshold = sifter->filter->level};
	size_t margin = finder.threshold != LEVEL_NONE ? RECORD_MARGIN : 0;
	size_t before = margin + (sifter->matcher != NULL ? MASK_CONTEXT : 0);

	finder.window = log_read_lines(
		log, view, from > before ? from - before : 0, to + margin);

	size_t base = log_view_offset(view, finder.window.data);
	struct span lines = log_lines_within(finder.window, base, from, to);

	while ((lines = pass_sieves(sifter, lines)).len > 0) {
		struct record record;

		if (take(sifter, &finder, &lines, &record, err)) {
			record.start += base;
			record.head += base;
			record.cause += base;
			record.end += base;
			if (!found(&record, arg))
				break;
		}
		if (err->text != NULL)
			return false;
	}
	return true;
}

static bool
note_first(const struct record *record, void *any)
{
	(void)record;
	*(bool *)any = true;
	return false;
}

bool
sifter_may_take(struct sifter *sifter, struct log_file *log, size_t from,
                size_t to, struct error *err)
{
	bool any = sifter->filter->level != LEVEL_NONE;

	return any ||
	       !sifter_sift(sifter, log, from, to, note_first, &any, err) ||
	       any;
}
