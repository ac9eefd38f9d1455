/* The environment of what the runner starts: a JSON object of any bytes. */
#ifndef ATLAS_RUNNER_ENVIRONMENT_H
#define ATLAS_RUNNER_ENVIRONMENT_H

#include "atlas/base/json.h"
#include "atlas/config/dotenv.h"
#include "atlas/log/mask_by_value.h"

/* The runner's own, and over it files unless that is NULL. */
json_t *environment_new(const struct dotenv *files);

void environment_set(json_t *environment, const char *name, const char *value);

json_t *environment_of_service(const struct dotenv *files,
                               const struct service_config *service,
                               const char *session);

/*
 * Every secret that the runner knows. One set serves all logs, since a service
 * can learn another's secrets, or read a dotenv file by itself.
 */
struct secret_set *environment_secrets(const struct dotenv *files,
                                       const struct config *config);

#endif
