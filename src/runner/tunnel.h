/* The project's SSH tunnel. */
#ifndef ATLAS_RUNNER_TUNNEL_H
#define ATLAS_RUNNER_TUNNEL_H

#include "runner/revision.h"
#include "runner/runtime.h"

#define TUNNEL_WAIT_MS 15000

enum tunnel_state {
	TUNNEL_CLOSED,
	TUNNEL_STARTING,
	TUNNEL_RUNNING,
	TUNNEL_FAILED,
};

struct tunnel {
	struct runtime *runtime;
	struct config_revision *revision;
	const struct tunnel_config *config;
	enum tunnel_state state;
	int64_t dialled_ms; /* on clock_steady_ms(); 0 before this attempt's */
	unsigned failures;
	struct callback timer;
	struct job job;
};

/* NULL if the project has none. */
struct tunnel *tunnel_new(struct runtime *runtime,
                          struct config_revision *revision);
void tunnel_free(struct tunnel *tunnel);

/* Opens or closes it. */
void tunnel_advance(struct tunnel *tunnel, bool wanted);
void tunnel_tick(struct tunnel *tunnel);

/* Starts the ssh of a remote service. */
void tunnel_dial_remote(struct job *job, const struct service_config *service,
                        json_t *environment);

#endif
