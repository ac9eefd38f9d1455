#include "atlas/base/ascii.h"

#include <endian.h>

/* Longer than nearly every word, and shorter than most generated secrets. */
#define WORD_MAX 15

const uint16_t ascii_classes[256] = {
	['a' ... 'f'] = ASCII_LOWER | ASCII_HEX,
	['g' ... 'z'] = ASCII_LOWER,
	['A' ... 'F'] = ASCII_UPPER | ASCII_HEX,
	['G' ... 'Z'] = ASCII_UPPER,
	['0' ... '9'] = ASCII_DIGIT | ASCII_HEX,
	[' '] = ASCII_BLANK,
	['\t'] = ASCII_BLANK,
	['_'] = ASCII_UNDERSCORE,
	['-'] = ASCII_DASH,
	['.'] = ASCII_DOT,
	[':'] = ASCII_COLON,
	['"'] = ASCII_QUOTE,
	['\''] = ASCII_QUOTE,
	['`'] = ASCII_QUOTE,
	['+'] = ASCII_PLUS_SLASH,
	['/'] = ASCII_PLUS_SLASH,
};

size_t
ascii_count(struct span text, unsigned classes)
{
	size_t count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += ascii_is(text.data[i], classes);
	return count;
}

bool
ascii_listed(struct span word, const char *list)
{
	if (word.len == 0)
		return false;

	char first = ascii_lower(word.data[0]);
	for (const char *at = list; first != '\0' && (at = strchr(at, first));
	     at++) {
		size_t same = 1;

		if (at > list && at[-1] != ' ')
			continue;
		while (same < word.len && at[same] != ' ' && at[same] != '\0' &&
		       at[same] == ascii_lower(word.data[same]))
			same++;
		if (same == word.len && at[same] == ' ')
			return true;
	}
	return false;
}

/* The first eight bytes of a row's word, as a number that sorts as they do. */
static uint64_t
row_key(const char *row)
{
	uint64_t key;

	memcpy(&key, row, sizeof(key));
	return be64toh(key);
}

/* This runs on every word of a line, so the search has no branch to guess. */
const void *
ascii_lookup_in(struct span word, const void *table, size_t count, size_t size)
{
	const char *row = table, *end = row + count * size;
	uint64_t key = 0;

	if (word.len == 0 || word.len >= ASCII_ROW_WORD)
		return NULL;
	for (size_t i = 0; i < word.len && i < sizeof(key); i++)
		key |= (uint64_t)(uint8_t)ascii_lower(word.data[i])
		       << (56 - 8 * i);
	for (; count > 1; count -= count / 2)
		row += (row_key(row + (count / 2 - 1) * size) < key) *
		       (count / 2) * size;
	for (; row < end && row_key(row) == key; row += size)
		if (strlen(row) == word.len && ascii_starts(word, row))
			return row;
	return NULL;
}

bool
ascii_is_word(struct span text)
{
	if (text.len > WORD_MAX || !ascii_is(ascii_at(text, 0), ASCII_LETTER))
		return false;
	return ascii_all(span_skip(text, 1), ASCII_LOWER) ||
	       ascii_all(text, ASCII_UPPER);
}

/* On a short line, memmem() takes longer to prepare than this does to end. */
const char *
ascii_find(struct span text, const char *string)
{
	for (const char *at;
	     (at = memchr(text.data, string[0], text.len)) != NULL;) {
		text = span_between(at, span_end(text));
		if (span_starts(text, string))
			return at;
		text = span_skip(text, 1);
	}
	return NULL;
}

struct span
ascii_before(struct span text, const char *string)
{
	const char *at = ascii_find(text, string);

	return at != NULL ? span_between(text.data, at) : text;
}

bool
ascii_mentions(const char *text, const char *word)
{
	for (const char *at = text;
	     *at != '\0' && (at = strstr(at, word)) != NULL; at++)
		if ((at == text || !ascii_is(at[-1], ASCII_ALNUM)) &&
		    !ascii_is(at[strlen(word)], ASCII_ALNUM))
			return true;
	return false;
}

bool
ascii_is_graphic(struct span text)
{
	while (text.len > 0 && text.data[0] > ' ' && text.data[0] <= '~')
		text = span_skip(text, 1);
	return text.len == 0;
}

size_t
ascii_colour(struct span text)
{
	size_t len = 2;

	if (!span_starts(text, "\x1b["))
		return 0;
	while (len < text.len && text.data[len] < '@')
		len++;
	return len + (len < text.len);
}
