/* The errors that a service's ignore_errors sets aside. */
#ifndef ATLAS_LOG_QUERY_ERROR_NOISE_H
#define ATLAS_LOG_QUERY_ERROR_NOISE_H

#include "log/query/error_facts.h"
#include "log/query/failures.h"

/* Set query, which has its facts, and zero the rest. */
struct error_noise {
	const struct log_query *query;
	const struct service_config *service; /* whose queries are compiled */
	struct noise_query {
		struct pattern *pattern;
		struct pattern_matcher *matcher;
	} * queries;
	size_t count;
};

#define auto_error_noise CLEANUP(error_noise_free)

void error_noise_free(struct error_noise *noise);

/* Whether a query matches each of a failure's errors, its summaries aside. */
bool error_noise_covers(struct error_noise *noise,
                        const struct log_failure *failure);

/* Whether any service has ignore_errors. */
bool error_noise_exists(const struct error_facts *facts);

/* Whether its service's ignore_errors match this one occurrence. */
bool error_noise_matches(struct error_noise *noise, const struct scan_hit *hit);

#endif
