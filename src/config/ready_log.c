#include "atlas/config/ready_log.h"
#include "atlas/base/alloc.h"
#include "atlas/base/buf.h"
#include "atlas/log/pattern.h"

struct ready_log {
	struct pattern *pattern;
	struct pattern_matcher *matcher;
};

/* What Rust's regex spells in a way that PCRE2 misreads or refuses. */
static const struct {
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

	if (strlen(pattern) > READY_LOG_MAX_BYTES) {
		error_set(err, "invalid regex: longer than %d bytes",
		          READY_LOG_MAX_BYTES);
		return NULL;
	}
	if (!translate(&source, pattern, err))
		return NULL;

	struct pattern *compiled =
		pattern_new_interpreted(buf_span(&source), err);
	if (compiled == NULL)
		return NULL;

	struct ready_log *ready = xmalloc(sizeof(*ready));
	*ready = (struct ready_log){
		.pattern = compiled,
		.matcher = pattern_matcher_new(compiled, NULL)};
	return ready;
}

void
ready_log_free(struct ready_log **ready)
{
	if (*ready == NULL)
		return;
	pattern_matcher_free((*ready)->matcher);
	pattern_free((*ready)->pattern);
	free(steal(ready));
}

bool
ready_log_matches(struct ready_log *ready, struct span line)
{
	auto_error struct error ignored = {0};

	return pattern_matches(ready->matcher, line, &ignored);
}
