/* How two configurations differ, and what a difference takes to apply. */
#ifndef ATLAS_CONFIG_DIFF_H
#define ATLAS_CONFIG_DIFF_H

#include "atlas/base/json.h"
#include "atlas/config/model.h"

struct config_diff {
	json_t *keys; /* an array of the names of those that differ */
	bool restart; /* a running program cannot take one of them */
	bool guarded; /* one of them changes only at a person's word */
};

#define auto_config_diff CLEANUP(config_diff_free)

void config_diff_free(struct config_diff *diff);

/* In these two, NULL stands for one with no key at all. */
struct config_diff config_diff_service(const struct service_config *a,
                                       const struct service_config *b);
struct config_diff config_diff_action(const struct action_config *a,
                                      const struct action_config *b);

/* The keys at the top, other than services, actions and profiles. */
struct config_diff config_diff_top(const struct config *a,
                                   const struct config *b);

/*
 * Gives the guarded keys at the top their approved values, which must outlast
 * config. Returns a new object that has those that differed as its keys.
 */
json_t *config_keep_guarded(struct config *config,
                            const struct config *approved);

#endif
