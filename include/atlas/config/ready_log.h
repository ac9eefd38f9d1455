/* A service's ready_log: a regular expression in the syntax of Rust's regex. */
#ifndef ATLAS_CONFIG_READY_LOG_H
#define ATLAS_CONFIG_READY_LOG_H

#include "atlas/base/error.h"
#include "atlas/base/span.h"

#define READY_LOG_MAX_BYTES 4096
#define READY_LOG_MAX_WIDE_RANGES 128 /* in a whole configuration */

struct ready_log;

#define auto_ready_log CLEANUP(ready_log_free)

/*
 * To ignore case in a range, PCRE2 visits each of its characters, which takes
 * milliseconds for all of Unicode. This counts the ranges that could be slow.
 */
size_t ready_log_wide_ranges(const char *pattern);

/* The error does not quote the pattern. A loaded config's always compile. */
struct ready_log *ready_log_compile(const char *pattern, struct error *err);

void ready_log_free(struct ready_log **ready);

/*
 * Whether it matches within a line. The work is linear in the output, so a line
 * on which the regex backtracks too much does not match. For one thread only.
 */
bool ready_log_matches(struct ready_log *ready, struct span line);

#endif
