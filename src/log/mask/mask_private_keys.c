/* Private keys in PEM, on one line or on many. */
#include "atlas/base/ascii.h"
#include "log/mask/mask_shapes.h"

#define KEY_LABEL "PRIVATE KEY"

struct span
shape_inline_key(struct span line, struct span word)
{
	if (!span_ends(word, KEY_BEGIN))
		return NOTHING;

	struct span rest = span_between(span_end(word), span_end(line));
	struct span label = ascii_take(rest, ASCII_ALNUM | ASCII_BLANK);
	if (ascii_find(label, KEY_LABEL) == NULL)
		return NOTHING;

	rest = ascii_skip(span_skip(rest, label.len), ASCII_DASH);

	struct span body = ascii_before(rest, "-----END");
	return ascii_count(body, ASCII_ALNUM) > 1 ? body : NOTHING;
}

/* Whether the last PEM boundary in the text opens a private key. */
static bool
key_is_open(struct span text)
{
	const char *last = NULL;

	for (const char *at; (at = ascii_find(text, KEY_LABEL)) != NULL;) {
		struct span label = ascii_take_last(span_between(text.data, at),
		                                    ASCII_ALNUM | ASCII_BLANK);

		text = span_between(at + strlen(KEY_LABEL), span_end(text));
		last = span_starts(label, "BEGIN") ? at : NULL;
	}
	return last != NULL && ascii_find(text, "-----END") == NULL;
}

/* Random base64 is two fifths capitals; names, paths and hex ids are not. */
static bool
looks_random(struct span text, size_t share)
{
	return ascii_count(text, ASCII_UPPER) * share >= text.len &&
	       ascii_count(text, ASCII_LOWER) > 0 &&
	       !ascii_all(text, ASCII_HEX);
}

/* A path or a class's name: few capitals, and long runs of small letters. */
static bool
reads_as_words(struct span text)
{
	size_t run = 0, late = 0;

	for (size_t i = 0; i < text.len; i++) {
		run = ascii_is(text.data[i], ASCII_LOWER) ? run + 1 : 0;
		late += run > 2;
	}
	return late * 3 > text.len &&
	       ascii_count(text, ASCII_UPPER) * 3 < text.len;
}

/* Without what a program puts after a line of a string that it dumps. */
static struct span
unquote_end(struct span line)
{
	if (span_ends(line, "' +") || span_ends(line, "\" +"))
		line.len -= strlen(" +");
	while (line.len > 0 && ascii_among(line.data[line.len - 1], " \t\"',"))
		line.len--;
	if (span_ends(line, "\\n"))
		line.len -= strlen("\\n");
	return line;
}

struct span
shape_key_line(struct span before, struct span line)
{
	line = unquote_end(line);

	size_t padding = span_ends(line, "==") ? 2 : span_ends(line, "=");
	struct span digits = ascii_take_last(
		(struct span){line.data, line.len - padding}, ASCII_BASE64);
	struct span body = {digits.data, digits.len + padding};
	struct span lead = span_between(line.data, body.data);

	if (digits.len == 0 ||
	    (lead.len > 0 &&
	     !ascii_is(body.data[-1], ASCII_BLANK | ASCII_QUOTE)))
		return NOTHING;
	/* The widths of PEM, of OpenSSH and of MIME. */
	if ((body.len == 64 || body.len == 70 || body.len == 76) &&
	    looks_random(digits, 8) && !reads_as_words(digits))
		return body;

	bool alone = ascii_all(lead, ASCII_BLANK | ASCII_QUOTE) ||
	             span_ends(lead, "| ");
	if (alone && body.len >= 16 && body.len < 76 && body.len % 2 == 0 &&
	    (padding > 0 || body.len >= 40) && looks_random(digits, 5) &&
	    !reads_as_words(digits))
		return body;
	bool possible = alone ? !ascii_all(body, ASCII_DIGIT)
	                      : padding > 0 || (body.len >= 16 &&
	                                        looks_random(digits, 8));
	return possible && key_is_open(before) ? body : NOTHING;
}
