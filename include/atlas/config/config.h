/* Loading atlas.yaml with atlas.local.yaml, and finding things in the result.
 */
#ifndef ATLAS_CONFIG_CONFIG_H
#define ATLAS_CONFIG_CONFIG_H

#include "atlas/base/json.h"
#include "atlas/config/ports.h"
#include "atlas/project/project.h"

#define CONFIG_MAX_BYTES (1 << 20) /* of each file */
#define CONFIG_MAX_ENTRIES 1000    /* of any list or map, services included */

/* An action with one of these keys earns a warning. */
#define CONFIG_DASHBOARD_KEYS "0123456789/:?DEGLMNSW[]fgjkmnqrstvz{}"

#define auto_config CLEANUP(config_free)

/*
 * Reads the project's two files through project_open(). Fails with every
 * problem in err, a line each. Without an atlas.yaml, it takes what a runner
 * has last inferred; without that, err->code is ENOENT.
 */
struct config *config_load(const struct project *project, struct error *err);

/*
 * The same, but it infers by itself, which no confined process can. With ports
 * NULL, it too gives the ports that are in use.
 */
struct config *config_load_afresh(const struct project *project,
                                  const struct port_plan *ports,
                                  struct error *err);

/* Whether it has an atlas.yaml, valid or not, or can do without. */
bool config_exists(const struct project *project);

/* From bytes. local is empty if there is no such file; ports may be NULL. */
struct config *config_parse(struct span base, struct span local,
                            const struct port_plan *ports, struct error *err);

void config_free(struct config **config);

/* Each returns NULL if there is none. */
const struct service_config *config_service(const struct config *config,
                                            const char *name);
const struct profile_config *config_profile(const struct config *config,
                                            const char *name);

/* By exact key, else by label ignoring ASCII case. */
const struct action_config *config_action(const struct config *config,
                                          const char *key_or_label);

/* The signal that "TERM", "sigterm" or "15" names, or 0. */
int config_signal(const char *name);

/* The word that atlas.yaml uses, such as "log_ready". */
const char *config_condition_name(enum condition condition);

/* A draft-07 JSON Schema of atlas.yaml, as a new reference. */
json_t *config_schema(void);

#endif
