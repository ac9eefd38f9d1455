/* UTF-8, whatever the locale. */
#ifndef ATLAS_BASE_UTF8_H
#define ATLAS_BASE_UTF8_H

#include "atlas/base/buf.h"

#include <stdio.h>

#define UTF8_MAX 4
#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/*
 * Reads the character that text starts with and returns its length, or 0 if
 * it is invalid or cut short.
 */
size_t utf8_decode(struct span text, uint32_t *point);

/* Writes a character, which takes up to UTF8_MAX bytes. Returns how many. */
size_t utf8_encode(uint32_t point, char *out);
void utf8_add(struct buf *out, uint32_t point);

/* At most the first count characters; an invalid byte counts as one. */
struct span utf8_prefix(struct span text, size_t count);

/* At most the first count bytes, with no character cut short. */
struct span utf8_within(struct span text, size_t count);

bool utf8_is_valid(struct span text);

/* Appends text with U+FFFD for each invalid byte. */
void utf8_repair(struct buf *out, struct span text);

/*
 * The same, but with U+FFFD also for each control character other than tab
 * and newline, so that the text cannot drive a terminal.
 */
void utf8_printable(struct buf *out, struct span text);

/* As fprintf(), in one write, with the text made printable. */
void utf8_print(FILE *to, const char *format, ...) PRINTF_LIKE(2);

#endif
