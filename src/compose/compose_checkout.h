/* Keeps the containers of one checkout apart from those of another. */
#ifndef ATLAS_COMPOSE_COMPOSE_CHECKOUT_H
#define ATLAS_COMPOSE_COMPOSE_CHECKOUT_H

#include "atlas/config/compose_model.h"
#include "atlas/project/project.h"
#include "compose/container_engine.h"

/*
 * Where the order shifts ports, adds to engine->compose a file that publishes
 * them, and in a linked worktree a project name of its own.
 */
bool compose_checkout_separate(struct container_engine *engine,
                               const struct project *project,
                               const json_t *order,
                               const struct compose_model *model,
                               struct error *err);

/* Whether a Compose service is what a service of the order stands for. */
bool compose_checkout_serves(const struct compose_model *model,
                             const struct compose_service *container,
                             const json_t *service);

#endif
