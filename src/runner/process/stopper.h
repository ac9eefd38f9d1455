/* Stops one copy of a service: by its stop_command, or else by its signal. */
#ifndef ATLAS_RUNNER_STOPPER_H
#define ATLAS_RUNNER_STOPPER_H

#include "runner/revision.h"
#include "runner/runtime.h"

/* Times are on clock_steady_ms(). */
struct stopper {
	struct runtime *runtime;
	struct job *target;
	/* What the copy runs by, which the service may have replaced since. */
	struct config_revision *revision;
	const struct service_config *config;
	struct job command;
	struct callback timer;
	uint32_t timeout_s;
	int64_t kill_ms;
	bool by_signal;
	bool had_leader;
};

void stopper_init(struct stopper *stopper, struct runtime *runtime,
                  struct job *target);
void stopper_free(struct stopper *stopper);

void stopper_define(struct stopper *stopper, struct config_revision *revision,
                    const struct service_config *config);

/* A copy that has ended by itself gets no stop_command. */
void stopper_begin(struct stopper *stopper, bool ended, uint32_t timeout_s);

/* Call whenever the runner settles, until it is true: nothing is left. */
bool stopper_advance(struct stopper *stopper);

#endif
