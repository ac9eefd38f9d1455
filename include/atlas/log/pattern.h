/* Regular expressions, matched against lines with a bound on the work. */
#ifndef ATLAS_LOG_PATTERN_H
#define ATLAS_LOG_PATTERN_H

#include "atlas/base/span.h"
#include "atlas/log/deadline.h"

#define PATTERN_MAX_BYTES 4096

/* Threads may share a pattern; each needs a matcher of its own. */
struct pattern;
struct pattern_matcher;

/* A search query, in any case: text, or a regex between slashes. */
struct pattern *pattern_new(struct span query, struct error *err);

/*
 * A regex in which case counts. It takes little memory and none that is
 * executable. An error gives no offset.
 */
struct pattern *pattern_new_interpreted(struct span regex, struct error *err);

void pattern_free(struct pattern *pattern);

/* The query as a regular expression, whichever kind it is. */
struct span pattern_regex(const struct pattern *pattern);

/*
 * Without a deadline the work is bounded instead, in proportion to the length
 * of all lines so far. The result then does not depend on the machine's load.
 */
struct pattern_matcher *pattern_matcher_new(const struct pattern *pattern,
                                            const struct deadline *deadline);
void pattern_matcher_free(struct pattern_matcher *matcher);

/*
 * Whether one line matches, with U+FFFD for each invalid byte.
 * Also false, with err set, if the pattern cannot be decided within the bound.
 */
bool pattern_matches(struct pattern_matcher *matcher, struct span line,
                     struct error *err);

/*
 * The first match from an offset on that is not empty, in valid UTF-8; or else
 * the line's empty end. It fails as pattern_matches() does.
 */
struct span pattern_find(struct pattern_matcher *matcher, struct span line,
                         size_t from, struct error *err);

/*
 * After a match in valid UTF-8: the offset up to which the line has to be shown
 * for a reader to see why it matches.
 */
size_t pattern_match_focus(const struct pattern_matcher *matcher);

#endif
