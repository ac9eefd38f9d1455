/* The bytes that can stand for one character of a caseless pattern. */
#ifndef ATLAS_LOG_CASEFOLD_H
#define ATLAS_LOG_CASEFOLD_H

#include "atlas/log/needle.h"

#define RARE_FORMS_MAX 3

/*
 * The usual forms of a character are those that are shortest in UTF-8.
 * Rare forms are the rest: the Kelvin sign for k, other scripts' digits for \d.
 * With usual.len 0 the character could be anything.
 */
struct char_forms {
	struct needle usual;
	struct needle rare[RARE_FORMS_MAX];
	size_t rare_count;
	bool open; /* it could also be any character outside ASCII */
};

/* Adds an ASCII character to forms that are all ASCII, or {0}. */
void char_forms_add_ascii(struct char_forms *forms, char c);

/* Adds all that \d matches. */
void char_forms_add_digits(struct char_forms *forms);

/* Adds all that \w matches. */
void char_forms_add_word(struct char_forms *forms);

/* Sets the forms of one valid character outside ASCII. */
void char_forms_of_wide(struct char_forms *forms, struct span character);

/*
 * Whether text has a character that is a rare form of some other. Text without
 * one holds no rare needle of any regex. For one thread only.
 */
bool casefold_has_rare_form(struct span text);

#endif
