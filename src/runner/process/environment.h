/* The environment of what the runner starts: a JSON object of any bytes. */
#ifndef ATLAS_RUNNER_ENVIRONMENT_H
#define ATLAS_RUNNER_ENVIRONMENT_H

#include "runner/revision.h"

/* The runner's own, and over it the env files unless revision is NULL. */
json_t *environment_new(const struct config_revision *revision);

json_t *environment_of_service(const struct config_revision *revision,
                               const struct service_config *service,
                               const char *session);
json_t *environment_of_action(const struct config_revision *revision,
                              const struct action_config *action);

/*
 * Appends every NAME=value that may hold a secret, each with its NUL. One set
 * serves all logs, since a service can learn another's secrets, or read a
 * dotenv file by itself.
 */
void environment_secrets(const struct config_revision *revision,
                         struct buf *out);

#endif
