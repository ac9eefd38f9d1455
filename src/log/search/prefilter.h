/*
 * The loops that see every byte of a log: a search for many literals at once,
 * by a variant of the Teddy algorithm, and the count of newlines.
 */
#ifndef ATLAS_LOG_PREFILTER_H
#define ATLAS_LOG_PREFILTER_H

#include "atlas/log/needle.h"

struct prefilter;

/* Takes the needles, of which there is at least one and none empty. */
struct prefilter *prefilter_new(struct needles *needles);
void prefilter_free(struct prefilter *prefilter);

/* Points into a needle in the first line of text that has one, or is NULL. */
const char *prefilter_find(const struct prefilter *prefilter, struct span text);

size_t count_newlines(struct span text);

#endif
