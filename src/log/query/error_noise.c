#include "log/query/error_noise.h"
#include "atlas/base/alloc.h"
#include "atlas/config/config.h"
#include "log/query/log_record.h"

void
error_noise_free(struct error_noise *noise)
{
	while (noise->count > 0) {
		pattern_matcher_free(noise->queries[--noise->count].matcher);
		pattern_free(noise->queries[noise->count].pattern);
	}
	free(steal(&noise->queries));
}

bool
error_noise_exists(const struct error_facts *facts)
{
	const struct config *config = facts->config;

	for (size_t i = 0; config != NULL && i < config->service_count; i++)
		if (config->services[i].ignore_errors.count > 0)
			return true;
	return false;
}

/* False if the service ignores nothing. */
static bool
compile_for(struct error_noise *noise, const char *name)
{
	auto_error struct error err = {0};
	const struct config *config = noise->query->facts->config;
	const struct service_config *service =
		config != NULL ? config_service(config, name) : NULL;

	if (service == NULL || service->ignore_errors.count == 0)
		return false;
	if (service == noise->service)
		return true;
	error_noise_free(noise);
	noise->service = service;
	for (size_t i = 0; i < service->ignore_errors.count; i++) {
		struct pattern *pattern = pattern_new(
			span_of(service->ignore_errors.items[i]), &err);

		if (pattern != NULL)
			*array_push(noise->queries,
			            noise->count) = (struct noise_query){
				pattern, pattern_matcher_new(pattern, NULL)};
	}
	return true;
}

/* The lines are masked whatever the query says, as a search sees them. */
static bool
matches(const struct error_noise *noise, const struct scan_hit *hit)
{
	const struct log_query plain = {.project = noise->query->project,
	                                .unnumbered = true};
	auto_log_records struct log_records lines = {0};
	auto_error struct error err = {0};
	size_t count;
	auto_free struct log_place *places = log_places_of(hit, &count);

	for (size_t i = 0; i < count; i++) {
		struct span text =
			log_records_add(&lines, &plain, places[i], NULL)->text;

		for (size_t j = 0; j < noise->count; j++)
			if (pattern_matches(noise->queries[j].matcher, text,
			                    &err))
				return true;
	}
	return false;
}

bool
error_noise_matches(struct error_noise *noise, const struct scan_hit *hit)
{
	return compile_for(noise, hit->log->stem) && matches(noise, hit);
}

bool
error_noise_covers(struct error_noise *noise, const struct log_failure *failure)
{
	for (const struct failure_part *part = failure->first; part != NULL;
	     part = part->next)
		if ((part == failure->best || part->detail != DETAIL_SUMMARY) &&
		    !error_noise_matches(noise, &part->group->newest))
			return false;
	return true;
}
