/*
 * Which stretches of the logs hold current errors, which hold earlier ones, and
 * where their processes crashed. The journals tell.
 */
#ifndef ATLAS_LOG_QUERY_ERROR_SCOPE_H
#define ATLAS_LOG_QUERY_ERROR_SCOPE_H

#include "log/query/error_facts.h"
#include "log/query/log_set.h"

struct crash {
	struct journal_event exit;
	struct log_file *log; /* this and the next: where its output ends */
	size_t offset;
};

struct error_period {
	/* Borrows its logs. What was printed while stopping is in neither. */
	struct log_set stretches;
	struct crash *crashes;
	size_t crash_count;
};

/* Set the query, which has its facts, and zero the rest. */
struct error_scope {
	const struct log_query *query;
	struct log_set logs;
	struct error_period current, earlier;
	const char *unsure; /* a log whose journal is incomplete */
	const char *pruned; /* one whose current errors may be gone */
};

#define auto_error_scope CLEANUP(error_scope_free)

bool error_scope_open(struct error_scope *scope, struct error *err);
void error_scope_free(struct error_scope *scope);

#endif
