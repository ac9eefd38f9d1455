#include "log/query/error_facts.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/config/config.h"
#include "log/store/store_session.h"

struct error_facts *
error_facts_read(const struct project *project)
{
	static const enum project_file files[] = {
		FILE_SESSION, FILE_STATUS, FILE_CONFIG, FILE_LOCAL_CONFIG};
	struct error_facts *facts = xcalloc(1, sizeof(*facts));
	auto_error struct error absent = {0};
	auto_expecting size_t expecting = project_expect_begin();

	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		project_expect(project, files[i], NULL);
	facts->session_us = store_session_read(project);
	if (status_read(project, &facts->status, &absent) &&
	    facts->status.started_at > facts->session_us / US_PER_S &&
	    facts->status.started_at <= clock_wall_us() / US_PER_S)
		facts->session_us = facts->status.started_at * US_PER_S;
	error_clear(&absent);
	facts->config = config_load(project, &absent);
	return facts;
}

void
error_facts_free(struct error_facts **facts)
{
	if (*facts == NULL)
		return;
	status_free(&(*facts)->status);
	config_free(&(*facts)->config);
	free(steal(facts));
}
