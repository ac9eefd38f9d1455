/* The bytes that can stand for one character of a caseless pattern. */
#ifndef ATLAS_LOG_CASEFOLD_H
#define ATLAS_LOG_CASEFOLD_H

#include "atlas/log/needle.h"

#define SPELLING_STRAYS 3

/*
 * Most spellings of a character are of one length, and usual covers those.
 * Strays cover the rest: the Kelvin sign for k, other scripts' digits for \d.
 * With usual.len 0 the character could be anything.
 */
struct spelling {
	struct needle usual;
	struct needle strays[SPELLING_STRAYS];
	size_t stray_count;
	bool open; /* it could also be any character outside ASCII */
};

/* Adds an ASCII character to a spelling that has only such, or is {0}. */
void spelling_add_ascii(struct spelling *spelling, char c);

/* The same for all that \d matches. */
void spelling_add_digits(struct spelling *spelling);

/* And for \s and \w. */
void spelling_add_spaces(struct spelling *spelling);
void spelling_add_word(struct spelling *spelling);

/* Sets the spelling of one valid character outside ASCII. */
void spelling_of_wide(struct spelling *spelling, struct span character);

#endif
