/* Which lines of a log a scan is after. */
#ifndef ATLAS_LOG_FILTER_H
#define ATLAS_LOG_FILTER_H

#include "atlas/log/log_file.h"
#include "atlas/log/pattern.h"
#include "atlas/log/trace.h"

/* With none of the first four, every line. */
struct filter_terms {
	enum level level;  /* traces of this level and above */
	const char *query; /* lines that match, or traces with one that does */
	const char *where; /* and whose fields meet these conditions */
	const char *exclude; /* a query that no line of a hit may match */
	bool unmasked;       /* else the query sees lines only as masked */
	const atomic_bool *cancelled;
	int64_t began_ms; /* on the steady clock; if 0, each step counts anew */

	/* Each trace comes with its trace_signature(). */
	bool signatures;

	/*
	 * With signatures, and only a level: one hit may stand for several
	 * traces of a signature. The newest is always whole. The oldest is
	 * always a hit, but perhaps with only its head.
	 */
	bool merged;
};

/* A call has this long to open its logs and search them. */
#define FILTER_SECONDS 8

struct deadline filter_deadline(const struct filter_terms *terms);

struct filter;

struct filter *filter_new(const struct filter_terms *terms, struct error *err);
void filter_free(struct filter *filter);

#endif
