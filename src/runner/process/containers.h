/* The containers of infra, as the runner sees them through atlas-compose. */
#ifndef ATLAS_RUNNER_CONTAINERS_H
#define ATLAS_RUNNER_CONTAINERS_H

#include "runner/revision.h"
#include "runner/runtime.h"

struct containers {
	struct runtime *runtime;
	json_t *report; /* NAME_INFRA, or NULL */
	struct container *items;
	size_t count;
	int64_t mended_us;
};

/* Starts the helper that brings them up, as a job of the caller's. */
void containers_bring_up(struct containers *containers, struct job *job,
                         const struct config_revision *revision);

/* Call when it has exited. Begins to log their output; returns its error. */
const char *containers_adopt(struct containers *containers,
                             const struct config *config);

/* Why a service's container cannot serve, or NULL; and whether it does again.
 */
const char *containers_problem(const struct containers *containers,
                               const char *service, bool *recovered);

/*
 * A container does not reload, and most of its errors are its clients' doing.
 * So while it runs, they become earlier ones when a service is mended.
 */
void containers_mend(struct containers *containers, int64_t time_us);

/* The names of the logs of those that no service stands for. */
json_t *containers_unnamed(const struct containers *containers);

/* Stops watching them. True once that is done. They are never taken down. */
bool containers_stop(struct containers *containers);
void containers_free(struct containers *containers);

#endif
