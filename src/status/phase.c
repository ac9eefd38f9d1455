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
