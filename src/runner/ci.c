#include "runner/ci.h"
#include "atlas/base/clock.h"
#include "runner/runner.h"
#include "runner/status_file.h"

#include <stdio.h>

static bool
is_pending(const struct service *service)
{
	return service->life.phase == PHASE_GATED ||
	       strcmp(phase_state(service->life.phase), "starting") == 0 ||
	       (service->life.phase == PHASE_UP && service->config->oneshot);
}

static json_t *
describe(const struct service *service)
{
	uint16_t port = service->config->port;
	auto_buf struct buf note = {0};

	if (is_pending(service) || phase_has_failed(service->life.phase))
		report_note(service, &note);
	return json_pack(
		"{s:s, s:s, s:o, s:o*, s:o*, s:o*, s:o*, s:o*}", "name",
		service->config->name, "state",
		phase_state(service->life.phase), "port",
		report_number(port != 0, port), "off",
		service->life.deselected ? json_true() : NULL, "completed",
		service->life.phase == PHASE_DONE ? json_true() : NULL,
		"exit_code",
		service->life.exit_code >= 0
			? json_integer(service->life.exit_code)
			: NULL,
		"restarts",
		service->life.restarts > 0
			? json_integer(service->life.restarts)
			: NULL,
		"reason",
		note.len > 0 ? json_from_bytes(buf_span(&note)) : NULL);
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
