/* Finds the known name that an unknown one was meant to be. */
#ifndef ATLAS_CONFIG_GUESS_H
#define ATLAS_CONFIG_GUESS_H

#include "config/config_report.h"

struct guess {
	const char *unknown;
	const char *best;
	size_t distance;
};

void guess_consider(struct guess *guess, const char *known);

/* The unknown name, if it is safe to show. */
const char *guess_name(const struct guess *guess);

/* " (did you mean 'x'?)" or "". */
const char *guess_hint(struct report *report, const struct guess *guess);

#endif
