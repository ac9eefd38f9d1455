/* Classes of ASCII bytes and small steps over text, whatever the locale. */
#ifndef ATLAS_BASE_ASCII_H
#define ATLAS_BASE_ASCII_H

#include "atlas/base/cleanup.h"
#include "atlas/base/span.h"

enum ascii_class {
	ASCII_LOWER = 1 << 0,
	ASCII_UPPER = 1 << 1,
	ASCII_DIGIT = 1 << 2,
	ASCII_BLANK = 1 << 3, /* space and tab */
	ASCII_UNDERSCORE = 1 << 4,
	ASCII_DASH = 1 << 5,
	ASCII_DOT = 1 << 6,
	ASCII_QUOTE = 1 << 7, /* single, double and back */
	ASCII_PLUS_SLASH = 1 << 8,
	ASCII_HEX = 1 << 9,
	ASCII_COLON = 1 << 10,

	ASCII_LETTER = ASCII_LOWER | ASCII_UPPER,
	ASCII_ALNUM = ASCII_LETTER | ASCII_DIGIT,
	ASCII_IDENT = ASCII_ALNUM | ASCII_UNDERSCORE,
	ASCII_NAME = ASCII_IDENT | ASCII_DASH | ASCII_DOT,
	ASCII_BASE64 = ASCII_ALNUM | ASCII_PLUS_SLASH,
};

extern const uint16_t ascii_classes[256];

static inline bool
ascii_is(char c, unsigned classes)
{
	return (ascii_classes[(unsigned char)c] & classes) != 0;
}

static inline bool
ascii_among(char c, const char *set)
{
	for (; *set != '\0'; set++)
		if (*set == c)
			return true;
	return false;
}

static inline char
ascii_lower(char c)
{
	return (char)(ascii_is(c, ASCII_UPPER) ? c | 0x20 : c);
}

/* The byte at an index, or NUL outside the text. */
static inline char
ascii_at(struct span text, size_t index)
{
	return (char)(index < text.len ? text.data[index] : '\0');
}

/* The bytes of those classes that text starts with. */
static inline struct span
ascii_take(struct span text, unsigned classes)
{
	size_t len = 0;

	while (len < text.len && ascii_is(text.data[len], classes))
		len++;
	return (struct span){text.data, len};
}

/* The bytes of those classes that text ends with. */
static inline struct span
ascii_take_last(struct span text, unsigned classes)
{
	size_t start = text.len;

	while (start > 0 && ascii_is(text.data[start - 1], classes))
		start--;
	return span_skip(text, start);
}

static inline struct span
ascii_skip(struct span text, unsigned classes)
{
	return span_skip(text, ascii_take(text, classes).len);
}

static inline bool
ascii_all(struct span text, unsigned classes)
{
	return ascii_take(text, classes).len == text.len;
}

/* The "string" that text starts with, quotes included; all if it stays open. */
static inline struct span
ascii_quoted(struct span text)
{
	size_t len = 1;

	while (len < text.len && text.data[len] != '"')
		len += text.data[len] == '\\' ? 2 : 1;
	return (struct span){text.data, len < text.len ? len + 1 : text.len};
}

size_t ascii_count(struct span text, unsigned classes);

/* Whether text starts with a prefix, given in lower case, in any case. */
static inline bool
ascii_starts(struct span text, const char *prefix)
{
	for (size_t i = 0; prefix[i] != '\0'; i++)
		if (ascii_lower(ascii_at(text, i)) != prefix[i])
			return false;
	return true;
}

/*
 * Whether a word is, in any case, one of a list of lower-case words with a
 * space after each.
 */
bool ascii_listed(struct span word, const char *list);

#define ASCII_ROW_WORD 16

/*
 * Finds the row for a word, in any case, in a sorted table whose rows start
 * with "char word[ASCII_ROW_WORD]" in lower case. NULL if there is none.
 */
#define ascii_lookup(word, table) \
	ascii_lookup_in((word), (table), ARRAY_LEN(table), sizeof((table)[0]))
const void *ascii_lookup_in(struct span word, const void *table, size_t count,
                            size_t size);

/* Whether text could be a word of a language: "word", "Word" or "WORD". */
bool ascii_is_word(struct span text);

/* Whether text starts with a pattern in which '#' stands for any digit. */
static inline bool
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

/* The first place where text holds a short string, or NULL. */
const char *ascii_find(struct span text, const char *string);

/* What comes before that place; all of text if there is none. */
struct span ascii_before(struct span text, const char *string);

/* Whether text holds a word with no letter or digit on either side of it. */
bool ascii_mentions(const char *text, const char *word);

/* Whether all of text is printable ASCII, and no space. */
bool ascii_is_graphic(struct span text);

/* The length of the "ESC [ ... m" that text starts with, or 0. */
size_t ascii_colour(struct span text);

#endif
