/* Which lines of a log a scan is after. */
#ifndef ATLAS_LOG_FILTER_H
#define ATLAS_LOG_FILTER_H

#include "atlas/log/log_file.h"
#include "atlas/log/pattern.h"
#include "atlas/log/trace.h"

/* With neither a level nor a query, every line. */
struct filter_terms {
	enum level level;  /* traces of this level and above */
	const char *query; /* lines that match, or traces with one that does */
	bool unmasked;     /* else the query sees lines only as masked */
	const atomic_bool *cancelled;
};

/* A call's search has this long, from filter_new(). */
#define FILTER_SECONDS 8

/* Threads may share a filter; each needs a filter_state of its own. */
struct filter;
struct filter_state;

struct filter *filter_new(const struct filter_terms *terms, struct error *err);
void filter_free(struct filter *filter);

/* The same for filters that take the same lines; empty if that is all. */
struct span filter_key(const struct filter *filter);

/* Fails if the call is cancelled or its time is up. */
bool filter_in_time(const struct filter *filter, struct error *err);

struct filter_state *filter_state_new(const struct filter *filter);
void filter_state_free(struct filter_state *state);

/* Drops the first of some whole lines, up to one that the filter may take. */
struct span filter_skip(struct filter_state *state, struct span lines);

/* Return false to stop. A line that is no trace is one with only a head. */
typedef bool filter_found_fn(const struct trace *trace, void *arg);

/*
 * Reports in order what the filter takes of the lines that start in a range,
 * which is a block at most. Offsets are the log's.
 */
bool filter_each(struct filter_state *state, struct log_file *log, size_t from,
                 size_t to, filter_found_fn *found, void *arg,
                 struct error *err);

/*
 * Whether the filter may take anything in the range from a line that skipping
 * stopped at. No later line can turn a "no" into a "yes".
 */
bool filter_may_take(struct filter_state *state, struct log_file *log,
                     size_t from, size_t to, struct error *err);

#endif
