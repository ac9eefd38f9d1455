#include "runner/ci.h"
#include "atlas/base/clock.h"
#include "runner/runner.h"
#include "runner/status_file.h"

#include <stdio.h>

static bool
is_pending(const struct service *service)
{
	enum phase phase = service->life.phase;

	return phase == PHASE_GATED ||
	       (phase == PHASE_UP
	                ? service->config->oneshot
	                : phase_is_active(phase) && !phase_has_failed(phase));
}

static json_t *
describe(const struct service *service)
{
	json_auto_t *owner = json_array();
	struct service_status row = report_service(service, owner);
	bool unwell = is_pending(service) || phase_has_failed(row.phase);

	return json_pack(
		"{s:s, s:s, s:o, s:o*, s:o*, s:o*, s:o*, s:s*}", "name",
		row.name, "state", status_state(&row), "port",
		report_number(row.port >= 0, row.port), "off",
		row.deselected ? json_true() : NULL, "completed",
		row.phase == PHASE_DONE ? json_true() : NULL, "exit_code",
		row.exit_code >= 0 ? json_integer(row.exit_code) : NULL,
		"restarts",
		row.restarts > 0 ? json_integer(row.restarts) : NULL, "reason",
		unwell ? row.note : NULL);
}

static void
conclude(struct runner *runner, bool ok, json_t *reason, json_t *services)
{
	json_auto_t *verdict = json_pack("{s:b, s:o*, s:o}", "ok", ok, "reason",
	                                 reason, "services", services);

	json_dumpf(verdict, stdout, JSON_COMPACT);
	putchar('\n');
	fflush(stdout);
	runner_shutdown(runner, ok ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* The clock starts once the services are queued: installs take what they do. */
void
ci_judge(struct runner *runner)
{
	const struct prepare *prepare = &runner->prepare;
	int64_t waited_s = (clock_steady_ms() - prepare->entered_ms) / 1000;
	bool pending = false, failed = false;

	if (prepare->setup_failure != NULL)
		conclude(runner, false,
		         json_sprintf("pre_command failed: %s",
		                      prepare->setup_failure),
		         json_array());
	if (prepare->stage != STAGE_DONE)
		return;
	for (size_t i = 0; i < runner->service_count; i++) {
		pending |= is_pending(runner->services[i]);
		failed |= phase_has_failed(runner->services[i]->life.phase);
	}
	if (waited_s < runner->options->ci_timeout_s &&
	    (pending || waited_s < runner->options->ci_min_wait_s))
		return;

	json_t *services = json_array();

	for (size_t i = 0; i < runner->service_count; i++)
		json_array_append_new(services, describe(runner->services[i]));
	conclude(runner, !pending && !failed, NULL, services);
}
