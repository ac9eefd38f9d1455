#include "atlas/log/pattern.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "log/search/cacheline.h"
#include "log/search/regex_relax.h"

#include <pcre2.h>

#define OPTIONS (PCRE2_CASELESS | PCRE2_NEVER_BACKSLASH_C)
#define UNICODE (PCRE2_UTF | PCRE2_UCP)

/*
 * A match cannot be interrupted, and PCRE2's own limit counts only some steps,
 * anew for each place where a match could start. So a line first gets a limit
 * that keeps even the worst case to about this many steps. If that is too few,
 * it is matched again by slower code that watches the clock.
 */
#define UNWATCHED_STEPS 1000000000U
#define WATCHED_STEPS 20000000U
#define STEPS_PER_LOOK 64

/* Past this many watched steps for each byte, relaxed_forms are quicker. */
#define PATIENCE 3

#define STACK_MAX_BYTES (4 << 20)

struct pattern {
	struct buf regex;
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
	pcre2_code *watched;        /* these are made on first use */
	pcre2_code *strict, *loose; /* relaxed_forms, if it has them */
	pcre2_jit_stack *stack;
	size_t steps_left;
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
compile(struct span regex, uint32_t options, struct error *err)
{
	PCRE2_UCHAR why[128];
	int code;
	size_t at;
	pcre2_code *compiled =
		pcre2_compile((PCRE2_SPTR)regex.data, regex.len,
	                      OPTIONS | options, &code, &at, NULL);

	if (compiled == NULL) {
		pcre2_get_error_message(code, why, sizeof(why));
		error_set(err, "invalid regex: %s at offset %zu", why, at);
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

	struct span regex = pattern_regex(pattern);
	auto_error struct error ignored = {0};

	pattern->unicode = compile(regex, UNICODE, err);
	if (pattern->unicode == NULL) {
		pattern_free(pattern);
		return NULL;
	}
	if (is_alike_in_ascii(regex))
		pattern->ascii = compile(regex, 0, &ignored);
	pattern->compiled =
		make_machine_code(pattern->unicode) &&
		(pattern->ascii == NULL || make_machine_code(pattern->ascii));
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

static int
watch_clock(pcre2_callout_block *block, void *data)
{
	struct pattern_matcher *matcher = data;

	(void)block;
	if (--matcher->steps_left == 0)
		return PCRE2_ERROR_MATCHLIMIT;
	if (matcher->steps_left % STEPS_PER_LOOK != 0 ||
	    deadline_check(matcher->deadline, matcher->err))
		return 0;
	return PCRE2_ERROR_CALLOUT;
}

static void *
allocate(size_t size, void *unused)
{
	(void)unused;
	return alloc_apart(size);
}

static void
release(void *memory, void *unused)
{
	(void)unused;
	free(memory);
}

struct pattern_matcher *
pattern_matcher_new(const struct pattern *pattern,
                    const struct deadline *deadline)
{
	struct pattern_matcher *matcher = alloc_apart(sizeof(*matcher));
	pcre2_general_context *memory =
		pcre2_general_context_create(allocate, release, NULL);

	*matcher = (struct pattern_matcher){
		.pattern = pattern,
		.deadline = deadline,
		.match = pcre2_match_data_create(1, memory),
		.context = pcre2_match_context_create(memory),
	};
	pcre2_general_context_free(memory);
	pcre2_set_heap_limit(matcher->context, STACK_MAX_BYTES / 1024);
	pcre2_set_callout(matcher->context, watch_clock, matcher);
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
	return pcre2_jit_match(code, (PCRE2_SPTR)line.data, line.len, 0, 0,
	                       matcher->match, matcher->context);
}

static pcre2_code *
compile_watched(struct span regex, struct error *err)
{
	pcre2_code *code = compile(regex, UNICODE | PCRE2_AUTO_CALLOUT, err);

	if (code != NULL)
		make_machine_code(code);
	return code;
}

static pcre2_code *
compile_relaxed(struct span regex, enum relaxation kind)
{
	auto_buf struct buf relaxed = {0};
	auto_error struct error ignored = {0};

	return regex_relax(&relaxed, regex, kind)
	               ? compile_watched(buf_span(&relaxed), &ignored)
	               : NULL;
}

static bool
prepare_watched(struct pattern_matcher *matcher)
{
	struct span regex = pattern_regex(matcher->pattern);

	matcher->watched = compile_watched(regex, matcher->err);
	if (matcher->watched == NULL)
		return false;
	matcher->strict = compile_relaxed(regex, RELAX_STRICT);
	matcher->loose = compile_relaxed(regex, RELAX_LOOSE);
	matcher->stack =
		pcre2_jit_stack_create(32 << 10, STACK_MAX_BYTES, NULL);
	pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
	return true;
}

static int
match_watched(struct pattern_matcher *matcher, const pcre2_code *code,
              struct span line, size_t steps)
{
	matcher->steps_left = steps;
	pcre2_set_match_limit(matcher->context, WATCHED_STEPS);
	return pcre2_match(code, (PCRE2_SPTR)line.data, line.len, 0,
	                   PCRE2_NO_UTF_CHECK, matcher->match,
	                   matcher->context);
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
	int result = match_watched(matcher, matcher->watched, line,
	                           PATIENCE * (line.len + 1));

	if (!gave_up(result))
		return result;
	result = match_watched(matcher, matcher->strict, line, SIZE_MAX);
	if (result != PCRE2_ERROR_NOMATCH)
		return result;
	result = match_watched(matcher, matcher->loose, line, SIZE_MAX);
	return result >= 0 ? PCRE2_ERROR_MATCHLIMIT : result;
}

static int
match_slowly(struct pattern_matcher *matcher, struct span line)
{
	int result = PCRE2_ERROR_MATCHLIMIT;

	if (matcher->watched == NULL && !prepare_watched(matcher))
		return PCRE2_ERROR_CALLOUT;
	if (matcher->strict != NULL && matcher->loose != NULL)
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

	if (!deadline_check(matcher->deadline, err))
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
