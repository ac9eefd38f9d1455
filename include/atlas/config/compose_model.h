/* What atlas needs to know of a Compose file, or of "compose config". */
#ifndef ATLAS_CONFIG_COMPOSE_MODEL_H
#define ATLAS_CONFIG_COMPOSE_MODEL_H

#include "atlas/base/error.h"
#include "atlas/base/span.h"

/* In short syntax: before, the published port or range, and after. */
struct compose_port {
	const char *before; /* "127.0.0.1:", or "" */
	uint16_t first;     /* 0 if the engine chooses */
	uint16_t last;
	const char *after; /* ":5432/tcp"; all of it if first is 0 */
};

struct compose_service {
	const char *name;
	const char *container_name; /* or NULL */
	struct compose_port *ports;
	size_t port_count;
};

/* A volume or a network that has a name of its own and is not external. */
struct compose_resource {
	const char *section; /* "volumes" or "networks" */
	const char *key;
	const char *name;
};

struct compose_model {
	const char *name; /* of the project, or NULL */
	struct compose_service *services;
	size_t service_count;
	struct compose_resource *resources;
	size_t resource_count;
	struct arena *arena;
};

#define auto_compose_model CLEANUP(compose_model_free)

bool compose_model_parse(struct compose_model *model, struct span yaml,
                         struct error *err);
void compose_model_free(struct compose_model *model);

#endif
