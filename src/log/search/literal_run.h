/* Clues in the making: characters of a regex that must follow each other. */
#ifndef ATLAS_LOG_LITERAL_RUN_H
#define ATLAS_LOG_LITERAL_RUN_H

#include "log/search/casefold.h"
#include "log/search/regex_literals.h"

/* The most forms that a run has. With its strays, one sweep finds them. */
#define RUN_FORMS_MAX 6

/* {0} is an empty one. */
struct run {
	struct needles needles; /* its forms, which grow, and strays */
	bool ended;             /* some earlier run was ended in its place */
};

struct repeat {
	size_t least;
	bool exact;
};

/* Takes the set, and keeps it if it is among the rarest. */
void clues_offer(struct clues *clues, struct needles *set);

/* The needles of a set that are not strays. */
size_t run_count_forms(const struct needles *set);

/* Offers the run as a clue, and starts another. */
void run_end(struct run *run, struct clues *clues);

/* Goes on with any one of some needles, in a new run if this one is full. */
void run_extend(struct run *run, struct clues *clues,
                const struct needles *next);

void run_add_atom(struct run *run, struct clues *clues,
                  const struct spelling *atom, struct repeat repeat);

#endif
