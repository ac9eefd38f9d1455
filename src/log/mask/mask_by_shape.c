/*
 * Nearly every line holds no secret, so the first pass is only a table lookup
 * for each three bytes. The shapes are tried on the words that hold a known
 * trigram.
 */
#include "atlas/log/mask_by_shape.h"

#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "log/mask/mask_shapes.h"
#include "log/mask/secret_name.h"

#define SYMBOL_BITS 5
#define TRIGRAM_LEN 3
#define TRIGRAM_COUNT (1U << SYMBOL_BITS * TRIGRAM_LEN)

/* The trigrams that are neither in a secret's name nor a token's prefix. */
static const char *const other_trigrams[] = {
	"://", ":\\/", "%3a", "@tc", "-a ", "-p",  "-u",  "bea",
	"beg", "eyj",  "fie", "asi", "hin", "de=", "-w ", "ssi",
	"sse", "gin",  "psk", "nvi", "cov", "mlr", "cur", "@un",
	"nha", "pdo",  "qli", "uel", "tco", "d_u", NULL,
};

/* Both are filled in before main() and never change. */
static uint8_t symbols[256]; /* letters, a few signs, and 0 for the rest */
static uint32_t trigrams[TRIGRAM_COUNT / 32];

struct shape_scan {
	const char *done;  /* up to here the line has been reported */
	struct span ahead; /* found early, and reported in its turn */
	shape_fn *found;
	void *arg;
};

struct shape_masking {
	struct span *secrets;
	size_t count;
};

static unsigned
shift_in(unsigned recent, char c)
{
	return recent << SYMBOL_BITS | symbols[(unsigned char)c];
}

/* A trigram of two bytes goes with any third. */
static void
add_trigram(const char *text)
{
	unsigned trigram =
		shift_in(shift_in(shift_in(0, text[0]), text[1]), text[2]);

	trigrams[trigram / 32] |=
		text[2] != '\0' ? 1U << trigram % 32 : UINT32_MAX;
}

__attribute__((constructor)) static void
index_trigrams(void)
{
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz-_.:/";

	for (size_t i = 0; alphabet[i] != '\0'; i++) {
		unsigned char c = (unsigned char)alphabet[i];

		symbols[c] = (uint8_t)(i + 1);
		if (ascii_is(alphabet[i], ASCII_LOWER))
			symbols[c - 'a' + 'A'] = symbols[c];
	}
	symbols['@'] = symbols[':'];
	symbols['%'] = symbols['_'];

	for (size_t i = 0; shape_token_prefix(i) != NULL; i++)
		add_trigram(shape_token_prefix(i));
	for (size_t i = 0; secret_name_trigrams[i] != NULL; i++)
		add_trigram(secret_name_trigrams[i]);
	for (size_t i = 0; other_trigrams[i] != NULL; i++)
		add_trigram(other_trigrams[i]);
}

/* The middle byte of the first trigram in text, or NULL. */
static const char *
find_trigram(struct span text)
{
	unsigned recent = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < text.len; i++) {
		recent = shift_in(recent, text.data[i]);
		if (trigrams[recent % TRIGRAM_COUNT / 32] >> recent % 32 & 1)
			return text.data + i - 1;
	}
	return NULL;
}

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
report_now(struct shape_scan *scan, struct span secret)
{
	if (secret.len == 0 || span_end(secret) <= scan->done ||
	    is_mark(secret))
		return;
	scan->found(secret, scan->arg);
	scan->done = span_end(secret);
}

static void
report(struct shape_scan *scan, struct span secret)
{
	if (secret.len > 0 && scan->ahead.len > 0 &&
	    scan->ahead.data < secret.data)
		report_now(scan, scan->ahead);
	report_now(scan, secret);
}

static void
scan_word(struct shape_scan *scan, struct span line, struct span word)
{
	report(scan, shape_token(line, word));
	report(scan, shape_dsn(line, word));
	report(scan, shape_flag(line, word));
	report(scan, shape_argument(line, word));
	report(scan, shape_inline_key(line, word));
	if (span_end(word) >= scan->done)
		report(scan, shape_pair(line, word));
	if (span_end(word) < scan->done ||
	    (scan->ahead.len > 0 && span_end(scan->ahead) > word.data))
		return;
	report_now(scan, scan->ahead);
	scan->ahead = shape_nearby(line, word);
}

void
shapes_each(struct span line, shape_fn *found, void *arg)
{
	struct shape_scan scan = {line.data, NOTHING, found, arg};
	const char *end = span_end(line), *at = line.data;

	for (const char *trigram;
	     (trigram = find_trigram(span_between(at, end))) != NULL;) {
		struct span word = span_between(
			ascii_take_last(span_between(at, trigram), ASCII_NAME)
				.data,
			span_end(ascii_take(span_between(trigram, end),
		                            ASCII_NAME)));

		if (trigram > line.data && ascii_among(trigram[-1], ":%"))
			report(&scan, shape_url(line, trigram - 1));
		if (word.len > 0)
			scan_word(&scan, line, word);
		at = span_end(word) > trigram ? span_end(word) : trigram;
		at = at > scan.done ? at : scan.done;
	}
	report_now(&scan, scan.ahead);
}

static void
collect(struct span secret, void *arg)
{
	struct shape_masking *masking = arg;

	if (secret.len > 0 && !is_mark(secret))
		*array_push(masking->secrets, masking->count) = secret;
}

static int
leftmost_first(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(a->data, b->data);
}

struct span
mask_line_in(struct span window, struct span raw, struct buf *scratch)
{
	struct shape_masking masking = {0};
	struct line line = line_parse(raw);
	struct span before = span_between(window.data, raw.data);
	const char *done = raw.data;

	scratch->len = 0;
	line.text.len -= span_ends(line.text, "\r");
	if (before.len > MASK_CONTEXT)
		before = span_skip(before, before.len - MASK_CONTEXT);

	shapes_each(line.text, collect, &masking);
	shapes_below(before, line.stream, line.text, collect, &masking);
	collect(shape_key_line(before, line.text), &masking);
	if (masking.count == 0)
		return raw;

	qsort(masking.secrets, masking.count, sizeof(struct span),
	      leftmost_first);
	for (size_t i = 0; i < masking.count; i++) {
		struct span secret = masking.secrets[i];

		if (secret.data >= done) {
			buf_add(scratch, span_between(done, secret.data));
			buf_puts(scratch, MASK_MARK);
		}
		done = span_end(secret) > done ? span_end(secret) : done;
	}
	free(masking.secrets);
	buf_add(scratch, span_between(done, span_end(raw)));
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
