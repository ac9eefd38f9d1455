#include "atlas/log/pattern.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "log/search/prefilter.h"
#include "log/search/regex_literals.h"
#include "log/search/regex_relax.h"

#include <pcre2.h>
#include <sys/param.h>

#define UNICODE (PCRE2_UTF | PCRE2_UCP)

/*
 * A match cannot be interrupted, and PCRE2's own limit counts only some steps,
 * anew for each place where a match could start. So a line first gets a limit
 * that keeps even the worst case to about this many steps. If that is too few,
 * it is matched again by slower code that is called back at each step.
 */
#define UNWATCHED_STEPS 1000000000U
#define WATCHED_STEPS 20000000U
#define STEPS_PER_LOOK 64

/* A unit of work is to pass one byte, which takes a nanosecond or two. */
#define STEP_WORK 16

/* Past this much work for each byte, the relaxed forms are quicker. */
#define PLAIN_WORK 64

/*
 * Without a deadline, each byte earns some work and what a line leaves is
 * saved. A line starts with no less and no more than these bounds.
 */
#define EARNED_WORK 128
#define CREDIT_MIN ((size_t)1 << 20)
#define CREDIT_MAX ((size_t)32 << 20)

/* From this length on, a line is checked for required literals first. */
#define LONG_LINE 256

#define STACK_MAX_BYTES (8 << 20)

struct pattern {
	struct buf regex;
	uint32_t options;
	pcre2_code *unicode;
	pcre2_code *ascii; /* quicker on ASCII lines; may be NULL */
	bool compiled;     /* to machine code, both */
};

struct pattern_matcher {
	const struct pattern *pattern;
	const struct deadline *deadline;
	pcre2_match_data *match;
	pcre2_match_context *context;
	struct buf repaired;

	/* Made on first use. All but the first may stay NULL. */
	pcre2_code *watched;
	pcre2_jit_stack *stack;
	pcre2_code *strict, *loose;
	struct prefilter *prefilter;
	bool prepared;

	size_t credit;    /* the work that is left for this line and the next */
	size_t work_left; /* of the attempt in progress */
	size_t position, steps;
	size_t from; /* this and the next: for pattern_find() */
	uint32_t options;
	struct error *err;
};

static bool
is_ascii(struct span text)
{
	uint64_t seen = 0, word;
	size_t at = 0;

	for (; at + sizeof(word) <= text.len; at += sizeof(word)) {
		memcpy(&word, text.data + at, sizeof(word));
		seen |= word;
	}
	for (; at < text.len; at++)
		seen |= (unsigned char)text.data[at];
	return (seen & 0x8080808080808080U) == 0;
}

static void
add_regex(struct buf *regex, struct span query)
{
	if (query.len > 2 && span_starts(query, "/") && span_ends(query, "/")) {
		buf_add(regex, (struct span){query.data + 1, query.len - 2});
		return;
	}
	for (size_t i = 0; i < query.len; i++) {
		if (query.data[i] != '\0' &&
		    strchr("\\^$.|?*+()[]{}", query.data[i]) != NULL)
			buf_putc(regex, '\\');
		buf_putc(regex, query.data[i]);
	}
}

static pcre2_code *
compile(struct span regex, uint32_t options, size_t *offset, struct error *err)
{
	PCRE2_UCHAR why[128];
	int code;
	pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)regex.data, regex.len,
	                                     PCRE2_NEVER_BACKSLASH_C | options,
	                                     &code, offset, NULL);

	if (compiled == NULL) {
		pcre2_get_error_message(code, why, sizeof(why));
		error_set(err, "invalid regex: %s", why);
	}
	return compiled;
}

static bool
make_machine_code(pcre2_code *code)
{
	size_t size = 0;

	/* With (*NO_JIT) compiling succeeds and makes nothing. */
	pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
	pcre2_pattern_info(code, PCRE2_INFO_JITSIZE, &size);
	return size > 0;
}

/* POSIX classes and numeric escapes mean other things without Unicode. */
static bool
is_alike_in_ascii(struct span regex)
{
	static const char *const signs[] = {"[:", "\\x", "\\o", "\\N", "(*"};

	for (size_t i = 0; i < ARRAY_LEN(signs); i++)
		if (memmem(regex.data, regex.len, signs[i], strlen(signs[i])))
			return false;
	return is_ascii(regex);
}

/* The relaxed forms cannot be made of a regex that sets a flag. */
static void
take_caseless_flag(struct pattern *pattern)
{
	if (!span_starts(pattern_regex(pattern), "(?i)"))
		return;
	buf_drop(&pattern->regex, strlen("(?i)"));
	pattern->options = PCRE2_CASELESS;
}

struct pattern *
pattern_new(struct span query, struct error *err)
{
	if (query.len > PATTERN_MAX_BYTES) {
		error_set(err, "the query is longer than %d bytes",
		          PATTERN_MAX_BYTES);
		return NULL;
	}

	struct pattern *pattern = xcalloc(1, sizeof(*pattern));
	add_regex(&pattern->regex, query);
	pattern->options = PCRE2_CASELESS;

	struct span regex = pattern_regex(pattern);
	auto_error struct error ignored = {0};
	size_t at;

	pattern->unicode = compile(regex, PCRE2_CASELESS | UNICODE, &at, err);
	if (pattern->unicode == NULL) {
		error_set(err, "%s at offset %zu", err->text, at);
		pattern_free(pattern);
		return NULL;
	}
	if (is_alike_in_ascii(regex))
		pattern->ascii = compile(regex, PCRE2_CASELESS, &at, &ignored);
	pattern->compiled =
		make_machine_code(pattern->unicode) &&
		(pattern->ascii == NULL || make_machine_code(pattern->ascii));
	take_caseless_flag(pattern);
	return pattern;
}

struct pattern *
pattern_new_interpreted(struct span regex, struct error *err)
{
	size_t at;
	pcre2_code *code =
		compile(regex, UNICODE | PCRE2_AUTO_CALLOUT, &at, err);

	if (code == NULL)
		return NULL;
	/* It is only checked here: a matcher compiles its own. */
	pcre2_code_free(code);

	struct pattern *pattern = xcalloc(1, sizeof(*pattern));
	buf_add(&pattern->regex, regex);
	take_caseless_flag(pattern);
	return pattern;
}

void
pattern_free(struct pattern *pattern)
{
	if (pattern == NULL)
		return;
	pcre2_code_free(pattern->unicode);
	pcre2_code_free(pattern->ascii);
	buf_free(&pattern->regex);
	free(pattern);
}

struct span
pattern_regex(const struct pattern *pattern)
{
	return buf_span(&pattern->regex);
}

/* One step can pass a whole line, so the distance counts as work too. */
static int
count_step(pcre2_callout_block *block, void *data)
{
	struct pattern_matcher *matcher = data;
	size_t here = block->current_position, last = matcher->position;
	size_t work = STEP_WORK + MAX(here, last) - MIN(here, last);

	matcher->position = here;
	matcher->work_left -= MIN(work, matcher->work_left);
	if (matcher->work_left == 0)
		return PCRE2_ERROR_MATCHLIMIT;
	if (matcher->deadline == NULL ||
	    ++matcher->steps % STEPS_PER_LOOK != 0 ||
	    deadline_check(matcher->deadline, matcher->err))
		return 0;
	return PCRE2_ERROR_CALLOUT;
}

struct pattern_matcher *
pattern_matcher_new(const struct pattern *pattern,
                    const struct deadline *deadline)
{
	struct pattern_matcher *matcher = xmalloc(sizeof(*matcher));

	*matcher = (struct pattern_matcher){
		.pattern = pattern,
		.deadline = deadline,
		.match = xcheck(pcre2_match_data_create(1, NULL)),
		.context = xcheck(pcre2_match_context_create(NULL)),
		.credit = deadline != NULL ? SIZE_MAX : CREDIT_MAX,
	};
	pcre2_set_heap_limit(matcher->context, STACK_MAX_BYTES / 1024);
	pcre2_set_callout(matcher->context, count_step, matcher);
	return matcher;
}

void
pattern_matcher_free(struct pattern_matcher *matcher)
{
	if (matcher == NULL)
		return;
	pcre2_match_data_free(matcher->match);
	pcre2_match_context_free(matcher->context);
	pcre2_code_free(matcher->watched);
	pcre2_code_free(matcher->strict);
	pcre2_code_free(matcher->loose);
	prefilter_free(matcher->prefilter);
	pcre2_jit_stack_free(matcher->stack);
	buf_free(&matcher->repaired);
	free(matcher);
}

static int
match_unwatched(struct pattern_matcher *matcher, const pcre2_code *code,
                struct span line)
{
	const struct pattern *pattern = matcher->pattern;
	uint64_t worst = (uint64_t)(line.len + 1) * (line.len + 1) *
	                 (pattern->regex.len / 32 + 1);

	if (worst > UNWATCHED_STEPS || !pattern->compiled)
		return PCRE2_ERROR_MATCHLIMIT;
	pcre2_set_match_limit(matcher->context,
	                      UNWATCHED_STEPS / (uint32_t)worst);
	return pcre2_jit_match(code, (PCRE2_SPTR)line.data, line.len,
	                       matcher->from, matcher->options, matcher->match,
	                       matcher->context);
}

static pcre2_code *
compile_watched(const struct pattern *pattern, struct span regex,
                struct error *err)
{
	size_t at;
	pcre2_code *code =
		compile(regex, pattern->options | UNICODE | PCRE2_AUTO_CALLOUT,
	                &at, err);

	if (code != NULL && pattern->compiled)
		make_machine_code(code);
	return code;
}

static pcre2_code *
compile_relaxed(const struct pattern *pattern, enum relaxation kind)
{
	auto_buf struct buf relaxed = {0};
	auto_error struct error ignored = {0};

	return regex_relax(&relaxed, pattern_regex(pattern), kind)
	               ? compile_watched(pattern, buf_span(&relaxed), &ignored)
	               : NULL;
}

/* Makes what only long or awkward lines need. */
static void
prepare(struct pattern_matcher *matcher)
{
	const struct pattern *pattern = matcher->pattern;

	if (matcher->prepared)
		return;
	matcher->prepared = true;
	matcher->strict = compile_relaxed(pattern, RELAX_STRICT);
	matcher->loose = compile_relaxed(pattern, RELAX_LOOSE);
	if (pattern->compiled) {
		matcher->stack =
			pcre2_jit_stack_create(32 << 10, STACK_MAX_BYTES, NULL);
		pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
	}

	CLEANUP(literals_free)
	struct literals literals = regex_literals(pattern_regex(pattern));
	if (literals.count > 0)
		matcher->prefilter = prefilter_new(&literals.sets[0]);
}

static int
match_watched(struct pattern_matcher *matcher, const pcre2_code *code,
              struct span line, size_t work)
{
	matcher->work_left = work = MIN(work, matcher->credit);
	matcher->position = 0;
	pcre2_set_match_limit(matcher->context, WATCHED_STEPS);

	int result = pcre2_match(code, (PCRE2_SPTR)line.data, line.len,
	                         matcher->from,
	                         PCRE2_NO_UTF_CHECK | matcher->options,
	                         matcher->match, matcher->context);
	if (matcher->deadline == NULL)
		matcher->credit -= work - matcher->work_left;
	return result;
}

/* Whether a match ran into some limit other than the deadline. */
static bool
gave_up(int result)
{
	return result < PCRE2_ERROR_NOMATCH && result != PCRE2_ERROR_CALLOUT;
}

static int
match_relaxed(struct pattern_matcher *matcher, struct span line)
{
	if (matcher->strict == NULL || matcher->loose == NULL)
		return PCRE2_ERROR_MATCHLIMIT;

	int result = match_watched(matcher, matcher->strict, line, SIZE_MAX);
	if (result != PCRE2_ERROR_NOMATCH)
		return result;
	result = match_watched(matcher, matcher->loose, line, SIZE_MAX);
	return result >= 0 ? PCRE2_ERROR_MATCHLIMIT : result;
}

static int
match_slowly(struct pattern_matcher *matcher, struct span line)
{
	const struct pattern *pattern = matcher->pattern;
	size_t size = MAX(line.len, LONG_LINE);

	if (matcher->watched == NULL)
		matcher->watched = compile_watched(
			pattern, pattern_regex(pattern), matcher->err);
	if (matcher->watched == NULL)
		return PCRE2_ERROR_CALLOUT;
	if (line.len >= LONG_LINE)
		prepare(matcher);
	if (matcher->prefilter != NULL &&
	    prefilter_find(matcher->prefilter, line) == NULL)
		return PCRE2_ERROR_NOMATCH;
	if (matcher->deadline == NULL)
		matcher->credit = MAX(
			MIN(matcher->credit + EARNED_WORK * size, CREDIT_MAX),
			CREDIT_MIN);

	int result = match_watched(matcher, matcher->watched, line,
	                           PLAIN_WORK * size);
	if (!gave_up(result))
		return result;
	prepare(matcher);
	result = match_relaxed(matcher, line);
	return gave_up(result) ? match_watched(matcher, matcher->watched, line,
	                                       SIZE_MAX)
	                       : result;
}

bool
pattern_matches(struct pattern_matcher *matcher, struct span line,
                struct error *err)
{
	const pcre2_code *code = matcher->pattern->ascii;

	if (matcher->deadline != NULL &&
	    !deadline_check(matcher->deadline, err))
		return false;
	matcher->err = err;
	if (!is_ascii(line)) {
		matcher->repaired.len = 0;
		utf8_repair(&matcher->repaired, line);
		line = buf_span(&matcher->repaired);
		code = NULL;
	}

	int result = match_unwatched(
		matcher, code != NULL ? code : matcher->pattern->unicode, line);
	if (gave_up(result))
		result = match_slowly(matcher, line);
	if (gave_up(result))
		error_set(err, "the regex backtracks too much: simplify it, "
		               "starting with repeats inside repeats");
	return result >= 0;
}

struct span
pattern_find(struct pattern_matcher *matcher, struct span line, size_t from,
             struct error *err)
{
	const size_t *ends = pcre2_get_ovector_pointer(matcher->match);

	matcher->from = from;
	matcher->options = PCRE2_NOTEMPTY;

	bool found = pattern_matches(matcher, line, err);

	matcher->from = matcher->options = 0;
	/* \K can turn the ends round. */
	return found && from <= ends[0] && ends[0] < ends[1] &&
	                       ends[1] <= line.len
	               ? span_between(line.data + ends[0], line.data + ends[1])
	               : span_skip(line, line.len);
}

/* Of a long match the start tells most, unless the regex starts with a gap. */
size_t
pattern_match_focus(const struct pattern_matcher *matcher)
{
	const size_t enough = 200;
	const size_t *match = pcre2_get_ovector_pointer(matcher->match);
	struct span regex = pattern_regex(matcher->pattern);

	regex = span_skip(regex, span_starts(regex, "^"));
	return span_starts(regex, ".*") || span_starts(regex, ".+")
	               ? match[1]
	               : MIN(match[1], match[0] + enough);
}
