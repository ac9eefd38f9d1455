/* The runner reads no output, so whoever shows a status counts the errors. */
#include "atlas/log/errors.h"
#include "atlas/status/status.h"

int64_t
status_count_errors(const struct project *project,
                    const struct service_status *service)
{
	struct log_query query = {.project = project,
	                          .service = service->name,
	                          .current_only = true,
	                          .unnumbered = true};
	auto_error_report struct error_report report = {0};
	auto_error struct error err = {0};

	if (service->error_lines < 0)
		return -1;
	if (!status_may_have_errors(service))
		return 0;
	if (!log_query_errors(&query, &report, &err))
		return err.code == ENOENT ? 0 : -1;
	return (int64_t)report.current.distinct;
}

void
status_add_error_counts(const struct project *project,
                        struct stack_status *status)
{
	for (size_t i = 0; i < status->service_count; i++)
		status->rows[i].errors =
			status_count_errors(project, &status->rows[i]);
}
