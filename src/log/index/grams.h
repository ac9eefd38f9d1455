/*
 * The filter of a block's text: a Bloom filter of its n-grams, in any case.
 *
 * A log has few distinct words and endless distinct numbers, so grams that hold
 * a digit have rows of their own and cannot crowd out the rest. Any 4 bytes are
 * a gram. So are 3 without a digit, for short words, and 6 with none but
 * perhaps the last, for phrases of words that are each common.
 */
#ifndef ATLAS_LOG_GRAMS_H
#define ATLAS_LOG_GRAMS_H

#include "log/search/regex_literals.h"

#define GRAM_WORD_ROWS ((size_t)12288)

/* Rows that say something other than that a gram is there. */
enum {
	ROW_MASKED = 2 * GRAM_WORD_ROWS, /* some text is masked by shape */
	ROW_RARE_FORM,                   /* see casefold_has_rare_form() */
	ROW_WARNING,                     /* a warning or error starts here */
	ROW_COUNT = ROW_MASKED + 64,
};

/* Text that is no gram is marked past the last row, which saves a branch. */
#define GRAM_MARKS (ROW_COUNT + GRAM_WORD_ROWS)

/*
 * Sets rows[i] to 1 for each gram of text. The hash differs from one salt to
 * the next, so that no pair of grams collides all through a log.
 */
void grams_mark(uint8_t rows[GRAM_MARKS], struct span text, size_t salt);

/* The grams that some required literals have. Threads may share one. */
struct gram_query;

struct gram_query *gram_query_new(const struct literals *literals);
void gram_query_free(struct gram_query *query);

/* A bit for each of up to 64 blocks that has that row set. */
typedef uint64_t gram_row_fn(size_t row, void *arg);

/* Those of the blocks that may hold the literals. */
uint64_t gram_query_run(struct gram_query *query, uint64_t blocks, size_t salt,
                        gram_row_fn *read_row, void *arg);

#endif
