/*
 * What env_files and env add to an environment: their values, with references
 * such as ${NAME} and ${api.port} replaced and with ports shifted.
 */
#ifndef ATLAS_CONFIG_VARIABLES_H
#define ATLAS_CONFIG_VARIABLES_H

#include "atlas/base/json.h"
#include "atlas/config/dotenv.h"

#define VARIABLES_MAX_DEPTH 64         /* of references within references */
#define VARIABLES_MAX_BYTES (16 << 20) /* of all values together */

/* An environment is a JSON object of strings, which need not be UTF-8. */
json_t *variables_inherited(void);
void variables_set(json_t *environment, const char *name, const char *value);

/*
 * Lays the files, and then the service's env and PORT, over an environment.
 * service is NULL for an action. It fails on a cycle or past a limit, and the
 * values concerned are then incomplete.
 */
bool variables_apply(json_t *environment, const struct config *config,
                     const struct service_config *service,
                     const struct dotenv *files, struct error *err);

/*
 * Tries that for every service, over this process's environment. Each warning
 * becomes a key of warnings, which may be NULL. No message quotes a value.
 */
bool variables_check(const struct project *project, const struct config *config,
                     const struct dotenv *files, json_t *warnings,
                     struct error *err);

#endif
