/* Needles: short literals to search for, with a set of bytes at each place. */
#ifndef ATLAS_LOG_NEEDLE_H
#define ATLAS_LOG_NEEDLE_H

#include "atlas/base/span.h"

#define NEEDLE_MAX 32

struct byte_set {
	uint64_t bits[4];
};

/* No set holds a newline, so a needle always lies within one line. */
struct needle {
	size_t len;
	bool rare;      /* an unusual form, not worth tuning a search for */
	size_t stretch; /* if not 0, it stands for this many bytes of at[0] */
	struct byte_set at[NEEDLE_MAX];
};

/* Any one of several. {0} is none. */
struct needles {
	struct needle *items;
	size_t count;
};

static inline bool
byte_set_has(const struct byte_set *set, unsigned char byte)
{
	return (set->bits[byte >> 6] >> (byte & 63) & 1) != 0;
}

/* With any_case, an ASCII letter brings its other case. */
void byte_set_add(struct byte_set *set, unsigned char byte, bool any_case);

/* The least member from byte on, or 256. */
unsigned byte_set_next(const struct byte_set *set, unsigned byte);

/* A guess at the share of a log's bytes that are this one, or in a set. */
double byte_share(unsigned byte);
double byte_set_share(const struct byte_set *set);

/* Of at most the first NEEDLE_MAX bytes. */
struct needle needle_of(struct span text, bool any_case);

static inline bool
needle_starts(const struct needle *needle, struct span text)
{
	if (text.len < needle->len)
		return false;
	for (size_t i = 0; i < needle->len; i++)
		if (!byte_set_has(&needle->at[i], (unsigned char)text.data[i]))
			return false;
	return true;
}

/* Adds a copy, unless it is there already. */
void needles_add(struct needles *needles, const struct needle *needle);

/* A guess at the share of a log's bytes at which one of them starts. */
double needles_share(const struct needles *needles);

void needles_free(struct needles *needles);

#endif
