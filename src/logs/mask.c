#include "atlas/logs/mask.h"

#include "atlas/logs/ascii.h"
#include "atlas/logs/line.h"
#include "atlas/logs/secret_name.h"
#include "atlas/logs/shapes.h"

struct masking {
	const char *done; /* up to here the line is written or hidden */
	bool changed;
	struct buf *out;
};

/* Whether text is all one mark, of either layer. */
static bool
is_mark(struct span text)
{
	if (!span_starts(text, "[masked:"))
		return span_is(text, MASK_MARK);
	return span_is(
		ascii_skip(span_skip(text, strlen("[masked:")), ASCII_NAME),
		"]");
}

static void
hide(struct masking *masking, struct span secret)
{
	if (secret.len == 0 || span_end(secret) <= masking->done ||
	    is_mark(secret))
		return;
	if (secret.data >= masking->done) {
		buf_add(masking->out, span_between(masking->done, secret.data));
		buf_puts(masking->out, MASK_MARK);
	}
	masking->done = span_end(secret);
	masking->changed = true;
}

/* The password in Go's "user:password@tcp(host)", if the word is that "tcp". */
static struct span
dsn_password(struct span line, struct span word)
{
	const char *at = word.data - 1, *start = at, *colon = at - 1;

	while (start > line.data && !ascii_among(start[-1], " \t\"'=("))
		if (*--start == ':')
			colon = start;
	return span_between(colon + 1, at);
}

/* Most words are followed by a space and another word, and introduce nothing.
 */
static bool
may_introduce(struct span word, char next, char then)
{
	if (next != ' ')
		return ascii_among(next, ":=\"'`\\>\t\x1b") &&
		       !ascii_all(word, ASCII_DIGIT);
	return !ascii_is(then, ASCII_ALNUM) || word.data[0] == '-' ||
	       (word.len == strlen("bearer") &&
	        ascii_lower(word.data[0]) == 'b');
}

static void
mask_word(struct masking *masking, struct span line, struct span word)
{
	size_t start = (size_t)(word.data - line.data);
	char next = ascii_at(line, start + word.len);
	char then = ascii_at(line, start + word.len + 1);

	if (word.len >= SHAPE_TOKEN_MIN)
		hide(masking, shape_token(line, word));
	if (next == '(' && start > 1 && word.data[-1] == '@' &&
	    span_is(word, "tcp"))
		hide(masking, dsn_password(line, word));
	if (next == ':' && then == '/')
		hide(masking, shape_url(line, word));
	if (next == ' ' && word.data[word.len - 1] == 'N')
		hide(masking, shape_inline_key(line, word));
	if (may_introduce(word, next, then) && span_end(word) >= masking->done)
		hide(masking, shape_pair(line, word));
}

struct span
mask_line_in(struct span window, struct span raw, struct buf *scratch)
{
	struct masking masking = {.done = raw.data, .out = scratch};
	struct span line = line_parse(raw).text;
	struct span before = span_between(window.data, raw.data);

	scratch->len = 0;
	if (span_ends(line, "\r"))
		line.len--;
	if (before.len > MASK_CONTEXT)
		before = span_skip(before, before.len - MASK_CONTEXT);

	for (const char *at = line.data, *end = span_end(line); at < end;) {
		struct span word =
			ascii_take(span_between(at, end), ASCII_NAME);

		if (word.len > 1)
			mask_word(&masking, line, word);
		at = span_end(word) < end ? span_end(word) + 1 : end;
		at = at > masking.done ? at : masking.done;
	}
	hide(&masking, shape_key_line(before, line));

	if (!masking.changed)
		return raw;
	buf_add(scratch, span_between(masking.done, span_end(raw)));
	return buf_span(scratch);
}

struct span
mask_line(struct span raw, struct buf *scratch)
{
	return mask_line_in(raw, raw, scratch);
}

void
mask_text(struct buf *out, struct span text)
{
	auto_buf struct buf scratch = {0};
	struct span rest = text;

	for (struct span line; span_split(&rest, '\n', &line);) {
		buf_add(out, mask_line_in(text, line, &scratch));
		if (span_end(line) < span_end(text))
			buf_putc(out, '\n');
	}
}

bool
mask_is_secret_name(struct span name)
{
	return secret_name(name) != SECRET_NONE;
}
