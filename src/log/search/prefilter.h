/*
 * The loops that see every byte of a log. They use AVX2 if the processor
 * has it, and are safe on memory that changes while they run.
 */
#ifndef ATLAS_LOG_PREFILTER_H
#define ATLAS_LOG_PREFILTER_H

#include "atlas/log/needle.h"

struct sieve;

/* Takes the needles, of which there is at least one and none empty. */
struct sieve *sieve_new(struct needles *needles);
void sieve_free(struct sieve *sieve);

/* Points into a needle in the first line of text that has one, or is NULL. */
const char *sieve_find(const struct sieve *sieve, struct span text);

size_t sieve_count_newlines(struct span text);

/* Whether text has a needle. It counts the newlines too. */
bool sieve_sweep(const struct sieve *sieve, struct span text, size_t *newlines);

/* Whether that is one pass, which runs as fast as memory delivers. */
bool sieve_sweeps(const struct sieve *sieve);

/* What other processors run. */
const char *sieve_find_portable(const struct sieve *sieve, struct span text);
size_t sieve_count_newlines_portable(struct span text);

#endif
