#include "atlas/config/ready_log.h"
#include "atlas/base/alloc.h"
#include "atlas/base/buf.h"

#include <pcre2.h>

#define MATCH_MAX_STEPS 200000
#define MATCH_MAX_HEAP_KIB 8192

struct ready_log {
	pcre2_code *code;
	pcre2_match_context *limits;
	pcre2_match_data *match;
};

/* What Rust's regex spells in a way that PCRE2 misreads or refuses. */
static const struct spelling {
	const char *rust;
	const char *pcre;
	bool in_class; /* whether it means the same between brackets */
} spellings[] = {
	{.rust = "\\<", .pcre = "\\b(?=\\w)"},
	{.rust = "\\>", .pcre = "\\b(?<=\\w)"},
	{.rust = "\\b{start}", .pcre = "\\b(?=\\w)"},
	{.rust = "\\b{end}", .pcre = "\\b(?<=\\w)"},
	{.rust = "\\b{start-half}", .pcre = "(?<!\\w)"},
	{.rust = "\\b{end-half}", .pcre = "(?!\\w)"},
	{.rust = "(?u)", .pcre = ""},
	{.rust = "\\u{", .pcre = "\\x{", .in_class = true},
	{.rust = "\\U{", .pcre = "\\x{", .in_class = true},
	{.rust = "\\v", .pcre = "\\x0b", .in_class = true},
};

/* Rewrites what rest starts with, and returns its length; 0 to keep it. */
static size_t
respell(struct buf *out, struct span rest, bool in_class)
{
	for (size_t i = 0; i < ARRAY_LEN(spellings); i++)
		if ((spellings[i].in_class || !in_class) &&
		    span_starts(rest, spellings[i].rust)) {
			buf_puts(out, spellings[i].pcre);
			return strlen(spellings[i].rust);
		}

	size_t digits = span_starts(rest, "\\u")   ? 4
	                : span_starts(rest, "\\U") ? 8
	                                           : 0;
	if (digits == 0 || rest.len < 2 + digits)
		return 0;
	buf_printf(out, "\\x{%.*s}", (int)digits, rest.data + 2);
	return 2 + digits;
}

/* The length of an escape, a [:class:], a class's opening, or one byte. */
static size_t
token_length(struct span rest, bool in_class)
{
	const char *text = rest.data;
	size_t len = 1;

	if (text[0] == '\\')
		return rest.len > 1 ? 2 : 1;
	if (text[0] == '[' && !in_class) {
		len += text[len] == '^';
		return len + (text[len] == ']');
	}
	if (span_starts(rest, "[:")) {
		len = 2 + strspn(text + 2, "^abcdefghijklmnopqrstuvwxyz");
		return span_starts(span_skip(rest, len), ":]") ? len + 2 : 1;
	}
	return 1;
}

/* PCRE2 would take these for plain members of the class. */
static bool
is_set_operation(struct span rest, size_t len, char before)
{
	return (rest.data[0] == '[' && len == 1) || span_starts(rest, "&&") ||
	       span_starts(rest, "~~") ||
	       (span_starts(rest, "--") && before != '[');
}

static bool
translate(struct buf *out, const char *pattern, struct error *err)
{
	bool in_class = false;
	size_t len;

	for (struct span rest = span_of(pattern); rest.len > 0;
	     rest = span_skip(rest, len)) {
		if ((len = respell(out, rest, in_class)) > 0)
			continue;
		len = token_length(rest, in_class);
		if (in_class && is_set_operation(rest, len, rest.data[-1]))
			return error_set(
				err, "invalid regex: nested classes and &&, -- "
				     "and ~~ in a class are not supported");
		if (rest.data[0] == '[' || rest.data[0] == ']')
			in_class = rest.data[0] == '[';
		buf_add(out, (struct span){rest.data, len});
	}
	return true;
}

/* Whether a range's end, which text starts with, may lie beyond ASCII. */
static bool
is_wide(const char *text)
{
	text += strspn(text, " \t");
	/* \Q and \E could stand before anything. */
	if (text[0] == '\\' && text[1] != '\0')
		return strchr("xoNQE", text[1]) != NULL ||
		       (text[1] & 0x80) != 0;
	return (text[0] & 0x80) != 0;
}

size_t
ready_log_wide_ranges(const char *pattern)
{
	auto_error struct error err = {0};
	auto_buf struct buf source = {0};
	size_t count = 0;

	if (!translate(&source, pattern, &err))
		return 0;
	/* Case is ignored only after a flag. */
	for (const char *at = strstr(buf_string(&source), "(?");
	     at != NULL && (at = strchr(at, '-')) != NULL;)
		count += is_wide(++at);
	return count;
}

struct ready_log *
ready_log_compile(const char *pattern, struct error *err)
{
	auto_buf struct buf source = {0};
	PCRE2_UCHAR why[128];
	size_t offset;
	int problem;

	if (strlen(pattern) > READY_LOG_MAX_BYTES) {
		error_set(err, "invalid regex: longer than %d bytes",
		          READY_LOG_MAX_BYTES);
		return NULL;
	}
	if (!translate(&source, pattern, err))
		return NULL;

	pcre2_code *code = pcre2_compile(
		(PCRE2_SPTR)buf_string(&source), PCRE2_ZERO_TERMINATED,
		PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF |
			PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C,
		&problem, &offset, NULL);
	if (code == NULL) {
		pcre2_get_error_message(problem, why, sizeof(why));
		error_set(err, "invalid regex: %s", (const char *)why);
		return NULL;
	}

	struct ready_log *compiled = xmalloc(sizeof(*compiled));
	*compiled = (struct ready_log){
		.code = code,
		.limits = xcheck(pcre2_match_context_create(NULL)),
		.match = xcheck(pcre2_match_data_create(1, NULL)),
	};
	pcre2_set_match_limit(compiled->limits, MATCH_MAX_STEPS);
	pcre2_set_heap_limit(compiled->limits, MATCH_MAX_HEAP_KIB);
	return compiled;
}

void
ready_log_free(struct ready_log **pattern)
{
	if (*pattern == NULL)
		return;
	pcre2_code_free((*pattern)->code);
	pcre2_match_context_free((*pattern)->limits);
	pcre2_match_data_free((*pattern)->match);
	free(steal(pattern));
}

bool
ready_log_matches(struct ready_log *pattern, struct span line)
{
	return pcre2_match(pattern->code, (PCRE2_SPTR)line.data, line.len, 0, 0,
	                   pattern->match, pattern->limits) >= 0;
}
