/* A search query: text, or a regular expression between slashes. */
#ifndef ATLAS_LOG_PATTERN_H
#define ATLAS_LOG_PATTERN_H

#include "atlas/base/span.h"
#include "atlas/log/deadline.h"

#define PATTERN_MAX_BYTES 4096

/* Threads may share a pattern; each needs a matcher of its own. */
struct pattern;
struct pattern_matcher;

struct pattern *pattern_new(struct span query, struct error *err);
void pattern_free(struct pattern *pattern);

/* The query as a regular expression, whichever kind it is. */
struct span pattern_regex(const struct pattern *pattern);

struct pattern_matcher *pattern_matcher_new(const struct pattern *pattern,
                                            const struct deadline *deadline);
void pattern_matcher_free(struct pattern_matcher *matcher);

/*
 * Whether one line matches, in any case, with U+FFFD for each invalid byte.
 * Also false, with err set, if the pattern cannot be decided in time.
 */
bool pattern_matches(struct pattern_matcher *matcher, struct span line,
                     struct error *err);

#endif
