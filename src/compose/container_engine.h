/* Docker or podman, and the Compose that goes with it. */
#ifndef ATLAS_COMPOSE_CONTAINER_ENGINE_H
#define ATLAS_COMPOSE_CONTAINER_ENGINE_H

#include "atlas/base/json.h"

#define CONTAINER_ANSWER_S 15 /* for any command but "up" and "logs" */

struct container_engine {
	const char *program;
	json_t *compose; /* the words that start each Compose command */
};

/* Finds the programs, and waits a while for the engine. wanted may be NULL. */
bool container_engine_open(struct container_engine *engine, const char *wanted,
                           struct error *err);

/* What "inspect" says of each container of the project; NULL on failure. */
json_t *container_engine_inspect(const struct container_engine *engine,
                                 struct error *err);

/* These take an element of that array. */

/* The value of com.docker.compose.NAME, or "". */
const char *container_label(const json_t *container, const char *name);

/* Whether its health check has yet to decide. */
bool container_is_starting(const json_t *container);

/* Why it cannot serve, or NULL. The caller frees it. */
char *container_problem(const json_t *container);

/* Now, as container_follow() takes it. The caller frees it. */
char *container_time_now(void);

/* Prints a container's output from a time on, and if it fails, exits as it did.
 */
_Noreturn void container_follow(const char *program, const char *id,
                                const char *since);

/* Returns once it runs, and is healthy if it has a health check. */
void container_await(const char *program, const char *id);

#endif
