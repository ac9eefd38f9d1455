/* Decides from a service's checks whether it is ready, and whether it stays. */
#ifndef ATLAS_RUNNER_PROBE_H
#define ATLAS_RUNNER_PROBE_H

#include "atlas/config/ready_log.h"
#include "runner/health/check.h"
#include "runner/health/port_claim.h"

struct service;

struct probe {
	struct check *live;  /* health or port; or NULL */
	struct check *ready; /* or NULL */
	struct ready_log *pattern;
	struct callback next;
	bool log_matched;
	bool verified; /* the listener is the service's own */
	bool launched; /* the command has exited 0, and left the rest to this */
	bool was_ready; /* since the spawn */
	bool ready_passed;
	bool exit_in_doubt; /* exit 0 after readiness: an end, or a handover? */
	int64_t begun_ms;   /* on clock_steady_ms(), as the next */
	int64_t answered_ms; /* when an attempt first cost the service work */
	int64_t hurry_until_ms;
	uint32_t misses;
	uint32_t ready_misses;
	char *error; /* of the last miss */
	struct claim claim;
};

void probe_init(struct service *service);
void probe_free(struct probe *probe);

/* Call just before the spawn, when nothing of the service's is listening. */
void probe_begin(struct service *service);
void probe_end(struct service *service);

/* The command has exited 0, and left the rest to the probe. */
void probe_launched(struct service *service);

/* Somebody has asked for the service, and may be waiting for the verdict. */
void probe_hurry(struct probe *probe);

void probe_output(struct service *service, struct span lines);
void probe_tick(struct service *service);

/* Appends what a starting service waits for, such as ":3001". */
void probe_awaited(const struct service *service, struct buf *out);

#endif
