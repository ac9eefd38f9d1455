#include "atlas/status/service_status.h"

static const struct {
	const char *state;
	bool probed;
	bool active;
	bool failed;
} phases[] = {
	[PHASE_IDLE] = {.state = "stopped"},
	[PHASE_GATED] = {.state = "stopped"},
	[PHASE_BLOCKED] = {.state = "failed", .failed = true},
	[PHASE_CLEARING] = {.state = "starting", .active = true},
	[PHASE_BOOTING] = {.state = "starting", .probed = true, .active = true},
	[PHASE_UP] = {.state = "running", .probed = true, .active = true},
	[PHASE_LOST] = {.state = "failed",
                        .probed = true,
                        .active = true,
                        .failed = true},
	[PHASE_BACKOFF] = {.state = "starting", .active = true},
	[PHASE_DONE] = {.state = "stopped"},
	[PHASE_FAILED] = {.state = "failed", .failed = true},
	[PHASE_DISABLED] = {.state = "disabled"},
	[PHASE_SUSPENDED] = {.state = "suspended"},
	[PHASE_RELOADING] = {.state = "starting",
                             .probed = true,
                             .active = true},
	[PHASE_CRASHED] = {.state = "failed",
                           .probed = true,
                           .active = true,
                           .failed = true},
	[PHASE_DEGRADED] = {.state = "degraded", .active = true},
	[PHASE_UNHEALTHY] = {.state = "unhealthy", .active = true},
	[PHASE_UNKNOWN] = {.state = ""},
};

const char *
phase_state(enum phase phase)
{
	return phases[phase].state;
}

bool
phase_is_active(enum phase phase)
{
	return phases[phase].active;
}

bool
phase_is_probed(enum phase phase)
{
	return phases[phase].probed;
}

bool
phase_has_failed(enum phase phase)
{
	return phases[phase].failed;
}

const char *
status_state(const struct service_status *service)
{
	if (service->phase == PHASE_UNKNOWN)
		return json_get_text(service->source, "state");
	if (service->phase == PHASE_DONE && service->kind == STATUS_OF_ACTION)
		return "ok";
	return phase_state(service->phase);
}

bool
status_is_ready(const struct service_status *service)
{
	/* A one-shot is up while it works, and may yet fail. */
	return !service->pending &&
	       (service->phase == PHASE_DONE ||
	        (service->phase == PHASE_UP && !service->oneshot));
}

/* Only our runner promises that a suspended service comes back. */
bool
status_is_wanted(const struct service_status *service)
{
	return service->phase != PHASE_DISABLED &&
	       !(service->phase == PHASE_SUSPENDED &&
	         json_object_get(service->source, "phase") == NULL) &&
	       !(service->phase == PHASE_IDLE && service->lazy);
}

bool
status_has_failed(const struct service_status *service)
{
	return !service->pending &&
	       (phase_has_failed(service->phase) || service->port_taken);
}

bool
status_has_crashed(const struct service_status *service)
{
	return status_has_failed(service) ||
	       (!service->pending && service->phase == PHASE_BACKOFF);
}

bool
status_may_have_errors(const struct service_status *service)
{
	return service->error_lines != 0 || !status_has_run(service) ||
	       service->restarts != 0 ||
	       !(service->phase == PHASE_UP || service->phase == PHASE_DONE) ||
	       json_object_get(service->source, "last_crash") != NULL;
}

bool
status_is_at_rest(const struct service_status *service)
{
	return !phase_is_active(service->phase) &&
	       !phase_has_failed(service->phase) &&
	       service->phase != PHASE_SUSPENDED && !service->stopping;
}

bool
status_has_run(const struct service_status *service)
{
	return service->started_at >= 0 || service->exit_code >= 0;
}
