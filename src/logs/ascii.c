#include "atlas/logs/ascii.h"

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

bool
ascii_is_word(struct span text)
{
	if (text.len > WORD_MAX || !ascii_is(ascii_at(text, 0), ASCII_LETTER))
		return false;
	return ascii_all(span_skip(text, 1), ASCII_LOWER) ||
	       ascii_all(text, ASCII_UPPER);
}

bool
ascii_fits(struct span text, const char *pattern)
{
	for (size_t i = 0; pattern[i] != '\0'; i++) {
		char c = ascii_at(text, i);

		if (pattern[i] == '#' ? !ascii_is(c, ASCII_DIGIT)
		                      : c != pattern[i])
			return false;
	}
	return true;
}

const char *
ascii_find(struct span text, const char *string)
{
	return memmem(text.data, text.len, string, strlen(string));
}
