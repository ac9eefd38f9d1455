#include "log/mask/unescape.h"

#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"

/* Numeric escapes. Those of a byte do not stand for a character. */
static const struct {
	const char *start;
	size_t least, most; /* digits */
	unsigned base;
	bool byte;
	const char *end;
} numeric[] = {
	{"%", 2, 2, 16, true, ""},    {"\\x", 2, 2, 16, true, ""},
	{"\\u", 4, 4, 16, false, ""}, {"&#x", 1, 4, 16, false, ";"},
	{"&#", 1, 5, 10, false, ";"},
};

static const struct {
	const char *escape;
	char byte;
} named[] = {
	{"\\n", '\n'}, {"\\r", '\r'}, {"\\t", '\t'},   {"&amp;", '&'},
	{"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''},
};

void
unescaped_free(struct unescaped *copy)
{
	buf_free(&copy->text);
	free(copy->edits);
}

static size_t
decode_numeric(struct span text, struct escape_scan *scan)
{
	for (size_t i = 0; i < ARRAY_LEN(numeric); i++) {
		if (text.data[0] != numeric[i].start[0] ||
		    !span_starts(text, numeric[i].start))
			continue;

		struct span rest = span_skip(text, strlen(numeric[i].start));
		unsigned digit =
			numeric[i].base == 16 ? ASCII_HEX : ASCII_DIGIT;
		uint32_t point = 0;
		size_t len = 0;

		for (; len < numeric[i].most &&
		       ascii_is(ascii_at(rest, len), digit);
		     len++)
			point = point * numeric[i].base +
			        ((unsigned char)rest.data[len] & 15U) +
			        (rest.data[len] > '9' ? 9U : 0U);
		rest = span_skip(rest, len);
		if (len < numeric[i].least ||
		    !span_starts(rest, numeric[i].end))
			return rest.len == 0 ? text.len : 0;
		scan->meaning[0] = (char)point;
		scan->len =
			numeric[i].byte ? 1 : utf8_encode(point, scan->meaning);
		return text.len - rest.len + strlen(numeric[i].end);
	}
	return 0;
}

/* Reads the escape that text starts with. Returns its length, or 0. */
static size_t
decode(struct span text, struct escape_scan *scan)
{
	if (text.data[0] == '\\' && text.len > 1 && text.data[1] >= ' ' &&
	    !ascii_is(text.data[1], ASCII_ALNUM)) {
		scan->meaning[scan->len++] = text.data[1];
		return 2;
	}
	for (size_t i = 0; i < ARRAY_LEN(named); i++) {
		if (text.data[0] != named[i].escape[0])
			continue;

		size_t len = strlen(named[i].escape);
		if (memcmp(text.data, named[i].escape,
		           text.len < len ? text.len : len) != 0)
			continue;
		if (text.len < len)
			return text.len;
		scan->meaning[scan->len++] = named[i].byte;
		return len;
	}
	return decode_numeric(text, scan);
}

static bool
is_margin(char c)
{
	return ascii_is(c, ASCII_BLANK | ASCII_QUOTE) || c == '|';
}

/* Without the padding, border or quote that a wrapped line ends with. */
static struct span
trim_line_end(struct span text)
{
	for (;;) {
		char last = ascii_at(text, text.len - 1);

		if (is_margin(last) || last == '\\' || span_ends(text, " +"))
			text.len--;
		else if (span_ends(text, "│"))
			text.len -= strlen("│");
		else
			return text;
	}
}

static struct span
skip_margin(struct span text)
{
	while (is_margin(ascii_at(text, 0)) || span_starts(text, "│"))
		text = span_skip(text,
		                 is_margin(text.data[0]) ? 1 : strlen("│"));
	return text;
}

static const char *
find_byte(const char *from, const char *end, char byte)
{
	const char *found = memchr(from, byte, (size_t)(end - from));

	return found != NULL ? found : end;
}

static const char first_bytes[] = "%\\&\n";

struct escape_scan
escape_scan_begin(struct span text, bool line_breaks)
{
	struct escape_scan scan = {.rest = text, .next[3] = span_end(text)};

	for (size_t i = 0; i < ARRAY_LEN(scan.next) - !line_breaks; i++)
		scan.next[i] =
			find_byte(text.data, span_end(text), first_bytes[i]);
	return scan;
}

bool
escape_scan_next(struct escape_scan *scan)
{
	const char *end = span_end(scan->rest), *at, *after;

	scan->len = 0;
	for (const char *from = scan->rest.data;; from = at + 1) {
		at = end;
		for (size_t i = 0; i < ARRAY_LEN(scan->next); i++) {
			if (scan->next[i] < from)
				scan->next[i] =
					find_byte(from, end, first_bytes[i]);
			at = scan->next[i] < at ? scan->next[i] : at;
		}
		if (at == end)
			return false;
		scan->line_break = *at == '\n';
		if (scan->line_break) {
			after = skip_margin(span_between(at + 1, end)).data;
			at = span_end(trim_line_end(
				span_between(scan->rest.data, at)));
			break;
		}
		if ((after = at + decode(span_between(at, end), scan)) > at)
			break;
	}
	scan->found = span_between(at, after);
	scan->rest = span_between(after, end);
	return true;
}

bool
unescape(struct unescaped *copy, struct span text, bool unwrap)
{
	struct escape_scan scan = escape_scan_begin(text, unwrap);

	for (const char *done = text.data; escape_scan_next(&scan);
	     done = scan.rest.data) {
		buf_add(&copy->text, span_between(done, scan.found.data));
		buf_add(&copy->text, (struct span){scan.meaning, scan.len});
		copy->nested |=
			scan.len == 1 && ascii_among(scan.meaning[0], "%\\&");
		*array_push(copy->edits, copy->count) = (struct unescape_edit){
			.at = copy->text.len,
			.from = (size_t)(scan.found.data - text.data),
			.to = (size_t)(scan.rest.data - text.data),
			.line_break = scan.line_break,
		};
	}
	if (copy->count > 0)
		buf_add(&copy->text, scan.rest);
	return copy->count > 0;
}

/* How many edits lie at or before an offset of the copy. */
static size_t
edits_before(const struct unescaped *copy, size_t offset)
{
	size_t low = 0, high = copy->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (copy->edits[middle].at <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t
unescaped_start(const struct unescaped *copy, size_t offset)
{
	size_t count = edits_before(copy, offset);

	return count == 0 ? offset
	                  : copy->edits[count - 1].to + offset -
	                            copy->edits[count - 1].at;
}

size_t
unescaped_end(const struct unescaped *copy, size_t offset)
{
	size_t end = unescaped_start(copy, offset);

	for (size_t i = edits_before(copy, offset);
	     i > 0 && copy->edits[i - 1].at == offset &&
	     copy->edits[i - 1].line_break;
	     i--)
		end = copy->edits[i - 1].from;
	return end;
}
