/* What the "agents:" block of atlas.yaml lets an agent do. */
#ifndef ATLAS_CONFIG_AGENTS_H
#define ATLAS_CONFIG_AGENTS_H

#include "atlas/config/model.h"

/* target is a service's name, or what config_action() takes. */
bool agents_allow(const struct config *config, enum agent_request request,
                  const char *target);

#endif
