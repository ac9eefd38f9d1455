/* Where a value ends, in a line whose syntax is not known. */
#ifndef ATLAS_LOG_MASK_EXTENT_H
#define ATLAS_LOG_MASK_EXTENT_H

#include "atlas/base/span.h"

/* The length of the quote that text starts with, however it is escaped. */
size_t value_quote(struct span text);

/* What is inside the quotes that text starts with, or all if they stay open. */
struct span value_quoted(struct span text, size_t quote);

/* Skips what a language prints before a string: the Some( of Some("a"). */
struct span value_unwrapped(struct span text);

/* Whether text starts with "name=" or "name:". */
bool value_starts_pair(struct span text);

/* A secret may hold any punctuation, so only a clear sign ends it early. */
struct span value_bare(struct span text);

/* The quoted or bare value that text starts with. */
struct span value_of(struct span text);

/* The rest of the line, or of the string that the header was quoted in. */
struct span value_of_header(struct span line, struct span name,
                            struct span text);

/* A bare value that may hold spaces, as in "(a=b c, d=e)". */
struct span value_of_field(struct span text);

/* The brackets that text starts with, or all of it if they stay open. */
struct span value_bracketed(struct span text);

/* The list of strings that text starts with, if any. */
struct span value_list(struct span text);

/* The string at an index, in the bracketed list that text starts with. */
struct span value_argument(struct span text, size_t index);

#endif
