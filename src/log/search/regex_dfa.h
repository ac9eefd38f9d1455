/*
 * A lazy DFA that rules lines out for a regex that has no useful literal. It
 * errs on the side of a match: it ignores lookarounds and word boundaries, and
 * takes any character outside ASCII to match any class.
 */
#ifndef ATLAS_LOG_REGEX_DFA_H
#define ATLAS_LOG_REGEX_DFA_H

#include "atlas/base/span.h"

/* For one thread. Free it with free(). */
struct regex_dfa;

/*
 * For a regex that PCRE2 accepts, matched in any case as Unicode. NULL if it is
 * too long, or has syntax that is not known here.
 */
struct regex_dfa *regex_dfa_new(struct span regex);

/* Drops the first of some whole lines, up to one that the regex may match. */
struct span regex_dfa_skip(struct regex_dfa *dfa, struct span lines);

#endif
