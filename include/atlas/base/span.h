/* Bytes that somebody else owns. They need not end in NUL. */
#ifndef ATLAS_BASE_SPAN_H
#define ATLAS_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
	const char *data;
	size_t len;
};

#define SPAN(literal) ((struct span){"" literal, sizeof(literal) - 1})

/* The arguments of a "%.*s" conversion. */
#define SPAN_ARGS(span) (int)(span).len, (span).data

static inline struct span
span_of(const char *text)
{
	return (struct span){text, strlen(text)};
}

static inline struct span
span_between(const char *start, const char *end)
{
	return (struct span){start, (size_t)(end - start)};
}

static inline const char *
span_end(struct span span)
{
	return span.data + span.len;
}

/* What follows the first count bytes; empty if there are fewer. */
static inline struct span
span_skip(struct span span, size_t count)
{
	count = count < span.len ? count : span.len;
	return (struct span){span.data + count, span.len - count};
}

static inline bool
span_starts(struct span span, const char *prefix)
{
	size_t len = strlen(prefix);

	return span.len >= len && memcmp(span.data, prefix, len) == 0;
}

static inline bool
span_ends(struct span span, const char *suffix)
{
	size_t len = strlen(suffix);

	return span.len >= len &&
	       memcmp(span_end(span) - len, suffix, len) == 0;
}

static inline bool
span_is(struct span span, const char *text)
{
	return span.len == strlen(text) && span_starts(span, text);
}

/* Without leading and trailing ASCII white space. */
struct span span_trim(struct span span);

/* Takes what precedes the next separator off rest; false once rest is empty. */
bool span_split(struct span *rest, char separator, struct span *field);

/* What follows the first newline; empty if there is none. */
struct span span_after_line(struct span lines);

/* Whether a word is one of a list, in which spaces part them. */
bool span_listed(struct span word, const char *list);

/* For qsort() and tsearch(), of things that start with a pointer to text. */
int compare_strings(const void *left, const void *right);

/* Reads decimal digits and nothing else; false on overflow too. */
bool span_to_u64(struct span span, uint64_t *value);

/* A quick hash for tables and fingerprints. It resists no attacker. */
uint64_t span_hash(struct span span);

#endif
