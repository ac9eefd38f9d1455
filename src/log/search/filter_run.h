/* Running a filter over blocks of a log. */
#ifndef ATLAS_LOG_FILTER_RUN_H
#define ATLAS_LOG_FILTER_RUN_H

#include "atlas/log/filter.h"
#include "log/search/findings.h"

/* Threads may share a filter; each needs a filter_state of its own. */
struct filter_state;

/* Its query is not kept. */
const struct filter_terms *filter_terms_of(const struct filter *filter);

/* Whether it asks for nothing but a level. */
bool filter_is_plain(const struct filter *filter);

/* What a block must hold for the query to match; NULL without a query. */
struct gram_query *filter_grams(const struct filter *filter);

/* Fails if the call is cancelled or its time is up. */
bool filter_in_time(const struct filter *filter, struct error *err);

struct filter_state *filter_state_new(const struct filter *filter);
void filter_state_free(struct filter_state *state);

/*
 * Drops the first of some whole lines, up to one that the filter may take. It
 * is safe on memory that changes.
 */
struct span filter_skip(struct filter_state *state, struct span lines);

/* The lines that start in a range, which is a block at most. */
struct filter_input {
	struct log_file *log;
	struct log_view *view;
	size_t from, to;
	size_t floor;    /* the lines before it are no part of any trace */
	bool no_secrets; /* masking is known to change none of them */
};

/* Adds what the filter takes of them, oldest first. */
bool filter_run(struct filter_state *state, const struct filter_input *input,
                struct findings *found, struct error *err);

#endif
