/*
 * The configuration and the env files as they were read at one moment. Whatever
 * runs by a revision holds a reference, so a newer one can be read at any time.
 */
#ifndef ATLAS_RUNNER_REVISION_H
#define ATLAS_RUNNER_REVISION_H

#include "atlas/config/variables.h"
#include "atlas/confine/confine.h"
#include "runner/logdir.h"

struct config_revision {
	size_t references;
	struct config *config;
	struct dotenv dotenv;
	json_t *warnings;      /* about variables, as keys */
	uint64_t compose_hash; /* of infra's files and their variables */
	struct config_revision
		*approved; /* that it borrows guarded keys from */
};

#define auto_revision CLEANUP(revision_drop)

/*
 * A new reference, or NULL. The root must be the working directory. Only the
 * first of a runner may move an automatic port. The other files that it reads
 * are appended to paths, unless that is NULL.
 */
struct config_revision *revision_load(const struct project *project, bool first,
                                      json_t *paths, struct error *err);

/* Call when it takes effect, so that the tools show the same ports. */
void revision_save_ports(const struct config_revision *revision,
                         struct logdir *dir, bool running);

struct config_revision *revision_hold(struct config_revision *revision);
void revision_drop(struct config_revision **reference); /* accepts NULL */

/* For a service, an action, or with neither the setup step. */
struct confine_subject revision_subject(const struct config_revision *revision,
                                        const struct project *project,
                                        const struct service_config *service,
                                        const struct action_config *action);

#endif
